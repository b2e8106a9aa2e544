// A guest that never allocates by itself, so only its host can damage wasi-libc's heap.

#include <stdlib.h>

#define EXPORT(name) __attribute__((export_name(#name))) name

// The first word holds the number of bytes that follow.
unsigned EXPORT(sum)(const unsigned *block) {
    const unsigned char *bytes = (const unsigned char *)(block + 1);
    unsigned sum = 0;
    for (unsigned at = 0; at < *block; at++) sum += bytes[at];
    return sum;
}

// The largest block that the heap gives while the memory cannot grow.
unsigned EXPORT(largest)(unsigned below) {
    unsigned fits = 0;
    while (below - fits > 1) {
        unsigned size = fits + (below - fits) / 2;
        void *volatile block = malloc(size);
        if (block) fits = size; else below = size;
        free(block);
    }
    return fits;
}
