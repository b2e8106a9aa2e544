#ifdef __cplusplus
extern "C" {
#endif

typedef struct Words Words;

Words *words_new(void);
unsigned words_add(Words *words, const char *word);
void words_free(Words *words);

#ifdef __cplusplus
}

enum class Order : short { rising = -1, falling };
constexpr int MOST_WORDS = 6 * 7;

// What a class or an `enum class` holds takes no name from the rest.
struct Tally {
    enum Kind { NONE = 1 } kind;
    int total();
};
enum class Step { is_rising };
constexpr int NONE = 0;

struct Empty {};
struct Lean {
    int value;
    [[no_unique_address]] Empty empty;
};
typedef float Corner __attribute__((ext_vector_type(3)));
enum class Huge : __int128 { one = 1 };
struct Mesh {
    Corner corners[2];
    Huge huge;
};

constexpr char HIGH = '\xc8';
int widened(char letter, const char *text);
int value_of(Lean lean);

/// Has a mangled name.
bool is_rising(Order order);
int total(const int &first, int &second);
int overloaded(int);
int overloaded(double);
#endif
