// A failed assertion leaves its message where the runtime looks after a trap. So it needs neither
// stdio nor WASI.

static volatile struct {
    char mark[24];
    const char *text;
    unsigned long length;
} last_words = {"wasm-native:last-words:\1", 0, 0};

static char message[1024];

static unsigned long append(unsigned long end, const char *text) {
    while (*text && end < sizeof message) message[end++] = *text++;
    return end;
}

__attribute__((weak)) _Noreturn void __assert_fail(const char *test, const char *file, int line,
                                                   const char *function) {
    char digits[11] = {0}, *number = &digits[10];
    for (unsigned rest = line; rest > 0; rest /= 10) *--number = '0' + rest % 10;
    const char *parts[] = {"assertion failed: ", test, " (", file, ":", number, ", in ", function, ")"};
    unsigned long end = 0;
    for (unsigned at = 0; at < sizeof parts / sizeof *parts; at++) end = append(end, parts[at]);
    last_words.text = message;
    last_words.length = end;
    __builtin_trap();
}
