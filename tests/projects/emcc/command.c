// A command with stack checks that ends through exit(). It is given /home/data and nothing else.

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static void goodbye(void) { printf("handler ran, and this has no newline"); }

static void resolve(const char *path) {
    char resolved[PATH_MAX];
    puts(realpath(path, resolved) ? resolved : strerror(errno));
}

int main(int argc, char **argv) {
    atexit(goodbye);
    for (int i = 1; i < argc; i++) puts(argv[i]);
    struct stat stream;
    printf("stdout is a device: %d\n", fstat(1, &stream) == 0 && S_ISCHR(stream.st_mode));
    printf("/home exists: %d\n", mkdir("/home", 0777) < 0 && errno == EEXIST);
    // Left open, so only exiting writes it.
    fputs("unflushed", fopen("/home/data/../data/file", "w"));
    resolve("/home/../home/data/./file");
    resolve("/home/none");
    if (argc > 2) exit(7);
    return 3;
}
