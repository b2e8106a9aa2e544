#include <string.h>

static int hidden(int value) { return value + 1; }

unsigned length(const char *text) { return strlen(text); }

int next(int value) { return hidden(value); }
