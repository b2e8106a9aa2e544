#include "words.h"

#include <map>
#include <string>

struct Words {
    std::map<std::string, unsigned> counts;
};

static const std::string prefix = std::string("made by a constructor, ") + "before any call: ";

Words *words_new() { return new Words; }
unsigned words_add(Words *words, const char *word) { return ++words->counts[prefix + word]; }
void words_free(Words *words) { delete words; }

bool is_rising(Order order) { return order == Order::rising; }
int total(const int &first, int &second) { return second += first; }
int overloaded(int) { return 1; }
int overloaded(double) { return 2; }
int widened(char letter, const char *text) { return letter + text[0]; }
int value_of(Lean lean) { return lean.value; }
