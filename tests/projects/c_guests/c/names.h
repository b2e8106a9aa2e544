// Names that mean something to Rust or to a binding, and macros that are no expressions.
#include <stdarg.h>
#include <time.h>

#define None 0
#define cx_ 4
#define INFINITE (1.0 / 0.0)
#define BYTES "a\0b\xff"
#define BRACE {
#define OPEN (
#define AFTER_THEM 77

enum { anonymous = 1u << 31 };
enum wide { WIDE = 1ll << 40 };
typedef int T, Box, Context, Trap;
typedef struct { int size; unsigned default_ : 1; } Options;
typedef struct { int self, type, new, x : 3; } Result;
typedef struct { int w; } *handle;
struct env { struct tm when; va_list more; long double wide; int (*grid)[4]; char tail[]; };

int type(int self, int call, int v0, int type, int);
int each(int cx, int (*closures)(int), int call);
int find(int (*test)(int));
int find_with(void);
Options options(int is_default);
Result imported(int cx, const char *arg0);
__attribute__((export_name("two-words"))) int exported(void);
