// What llama.cpp links to and WASI lacks.
#include <cstdio>
#include <cstdlib>
#include <exception>

extern "C" void *__cxa_allocate_exception(size_t size) noexcept { return malloc(size); }

// Nothing can unwind, so this gives the reason and traps. llama.cpp throws only standard exceptions.
extern "C" void __cxa_throw(void *exception, void *, void (*)(void *)) {
    fprintf(stderr, "%s\n", static_cast<std::exception *>(exception)->what());
    abort();
}

// There are no plug-ins to load. The CPU backend is linked in.
extern "C" void ggml_backend_load_all() {}
