// What Clang 19 and later call in place of setjmp and longjmp. A jump is an exception, which each
// function with a setjmp catches and then asks whether it is meant.

enum { LONGJMP_TAG = 1 };

struct jump {
    // The exception points to these two.
    struct jump *target;
    int value;
    // Which call of which function has set it, and at which of its setjmps.
    void *frame;
    unsigned site;
};

void __wasm_setjmp(struct jump *jump, unsigned site, void *frame) {
    jump->frame = frame;
    jump->site = site;
}

unsigned __wasm_setjmp_test(struct jump *jump, void *frame) {
    return jump->frame == frame ? jump->site : 0;
}

void __wasm_longjmp(struct jump *jump, int value) {
    jump->target = jump;
    jump->value = value ? value : 1;
    __builtin_wasm_throw(LONGJMP_TAG, jump);
}
