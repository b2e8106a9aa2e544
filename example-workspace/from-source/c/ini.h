#include <stddef.h>

/// A piece of the text that is being parsed.
typedef struct {
    const char *start;
    size_t length;
} Span;

typedef struct {
    Span section;
    Span key;
    Span value;
} Entry;

/// Calls `found` for each `key=value`. Returns the number of the first bad line, or else 0.
int ini_parse(const char *text, void (*found)(const Entry *entry));
