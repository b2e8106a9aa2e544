// Evaluates a formula such as `2 * (price + 1) ^ 3`, asking the host for variables and powers.
//
// It uses no C library, so formula.wasm holds only this code. To build it:
//   clang --target=wasm32 -O2 -nostdlib -ffreestanding -Wl,--no-entry,--stack-first,--strip-debug \
//     -o formula.wasm formula.c

#include <stdbool.h>
#include <stddef.h>

#define IMPORT(name) __attribute__((import_module("env"), import_name(#name))) name
#define EXPORT(name) __attribute__((export_name(#name))) name

double IMPORT(variable)(const char *name, size_t length);
double IMPORT(power)(double base, double exponent);
_Noreturn void IMPORT(syntax_error)(size_t offset);

// The binding copies the formula in with these. There is only ever one.
void *EXPORT(malloc)(size_t size) {
    static char formula[1 << 16];
    return size <= sizeof formula ? formula : NULL;
}

void EXPORT(free)(void *address) { (void)address; }

static const char *start, *next, *end;

static char current(void) { return next < end ? *next : 0; }
static bool at_digit(void) { return current() >= '0' && current() <= '9'; }
static bool at_letter(void) { return (current() | 32) >= 'a' && (current() | 32) <= 'z'; }

static bool skip(char wanted) {
    while (current() == ' ') next++;
    return current() == wanted && ++next;
}

static double number(void) {
    double digits = 0, scale = 1;
    if (!at_digit()) syntax_error(next - start);
    while (at_digit()) digits = digits * 10 + (*next++ - '0');
    if (current() == '.')
        for (next++; at_digit(); scale *= 10) digits = digits * 10 + (*next++ - '0');
    return digits / scale;
}

static double sum(void);

static double operand(void) {
    if (skip('(')) {
        double value = sum();
        if (!skip(')')) syntax_error(next - start);
        return value;
    }
    if (!at_letter()) return number();
    const char *name = next;
    while (at_letter() || at_digit() || current() == '_') next++;
    return variable(name, next - name);
}

static double factor(void) {
    if (skip('-')) return -factor();
    double base = operand();
    return skip('^') ? power(base, factor()) : base;
}

static double product(void) {
    for (double value = factor();;) {
        if (skip('*')) value *= factor();
        else if (skip('/')) value /= factor();
        else return value;
    }
}

static double sum(void) {
    for (double value = product();;) {
        if (skip('+')) value += product();
        else if (skip('-')) value -= product();
        else return value;
    }
}

double EXPORT(evaluate)(const char *formula, size_t length) {
    start = next = formula;
    end = formula + length;
    double value = sum();
    if (next != end) syntax_error(next - start);
    return value;
}
