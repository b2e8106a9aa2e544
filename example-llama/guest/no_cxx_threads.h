// Zig's C++ library for WASI has no threads. llama.cpp names these while it loads a model, on one thread.
namespace std {
struct mutex {
    void lock() {}
    void unlock() {}
};

template <class T> struct future {
    T value;
    T get() { return value; }
};

enum class launch { async };

template <class F> auto async(launch, F work) { return future<decltype(work())>{work()}; }
}
