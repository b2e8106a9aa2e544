// A WASI command: `search WORD FILE` prints the lines of FILE that contain WORD, in any case.
// It exits with 0 if there were some, 1 if there were none and 2 if FILE cannot be read.
//
// It uses no C library, so search.wasm holds only this code. To build it:
//   clang --target=wasm32 -O2 -nostdlib -ffreestanding -Wl,--strip-debug -o search.wasm search.c

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bytes {
    char *start;
    size_t length;
};

#define WASI(name) __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) name
int WASI(args_sizes_get)(size_t *count, size_t *size);
int WASI(args_get)(char **arguments, char *text);
int WASI(path_open)(int directory, int lookup, const char *path, size_t length, int flags,
                    uint64_t rights, uint64_t inherited_rights, int fd_flags, int *fd);
int WASI(fd_read)(int fd, const struct bytes *buffers, size_t count, size_t *done);
int WASI(fd_write)(int fd, const struct bytes *buffers, size_t count, size_t *done);
_Noreturn void WASI(proc_exit)(int status);

enum { STDOUT = 1, FIRST_DIRECTORY = 3, FOLLOW_LINKS = 1, RIGHT_TO_READ = 2, PAGE = 65536 };
enum { FOUND, NOT_FOUND, FAILED };

static void require(bool condition) {
    if (!condition) proc_exit(FAILED);
}

// Each result follows the one before it.
static char *add_pages(size_t count) {
    size_t old = __builtin_wasm_memory_grow(0, count);
    require(old != SIZE_MAX);
    return (char *)(old * PAGE);
}

static struct bytes from_c_string(char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return (struct bytes){text, length};
}

static struct bytes read_file(struct bytes path) {
    int fd;
    require(!path_open(FIRST_DIRECTORY, FOLLOW_LINKS, path.start, path.length, 0, RIGHT_TO_READ,
                       0, 0, &fd));
    struct bytes file = {add_pages(0), 0};
    for (size_t done = 1; done; file.length += done) {
        if (file.length % PAGE == 0) add_pages(1);
        struct bytes room = {file.start + file.length, PAGE - file.length % PAGE};
        require(!fd_read(fd, &room, 1, &done));
    }
    return file;
}

static void print(struct bytes text) {
    for (size_t done; text.length; text.start += done, text.length -= done)
        require(!fd_write(STDOUT, &text, 1, &done));
}

static char lower(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

static bool contains(struct bytes line, struct bytes word) {
    for (size_t start = 0; start + word.length <= line.length; start++) {
        size_t same = 0;
        while (same < word.length && lower(line.start[start + same]) == lower(word.start[same]))
            same++;
        if (same == word.length) return true;
    }
    return false;
}

void _start(void) {
    size_t count, size;
    char *arguments[3];
    require(!args_sizes_get(&count, &size) && count == 3);
    require(!args_get(arguments, add_pages(size / PAGE + 1)));

    struct bytes word = from_c_string(arguments[1]), file = read_file(from_c_string(arguments[2]));
    int status = NOT_FOUND;
    for (size_t start = 0, end = 0; start < file.length; start = ++end) {
        while (end < file.length && file.start[end] != '\n') end++;
        struct bytes line = {file.start + start, end - start};
        if (contains(line, word)) {
            print(line);
            print(from_c_string("\n"));
            status = FOUND;
        }
    }
    proc_exit(status);
}
