/* Far smaller than the C library's. */
#include <stddef.h>

static _Alignas(16) char heap[1 << 14];
static size_t used;

void *malloc(size_t size) {
    if (size > sizeof heap - used) return NULL;
    void *block = heap + used;
    used += (size + 15) & ~15;
    return block;
}

void free(void *block) {}
