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

/// Has a mangled name.
bool is_rising(Order order);
int total(const int &first, int &second);
int overloaded(int);
int overloaded(double);
#endif
