#include "names.h"

int type(int a, int b, int c, int d, int e) { return e; }
int each(int first, int (*step)(int), int second) { return step(first) + second; }
int find(int (*test)(int)) { return 0; }
int find_with(void) { return 1; }
int exported(void) { return imported(2, "").x; }
Options options(int is_default) { return (Options){4, is_default}; }
