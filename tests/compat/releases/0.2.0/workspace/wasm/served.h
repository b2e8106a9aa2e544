int lookup(KEY key);
int handle(KEY key);
int apply(int (*step)(int), int value);
int first(const char *text);
