#include <assert.h>
#include <stdlib.h>

#include "shapes.h"

void overrun(size_t count) {
    volatile char *buffer = malloc(16);
    for (size_t at = 0; at < count; at++)
        buffer[at] = 'x'; // overruns
}

static int second(const Point *point) {
    return point->y; // strays
}

int follow(const Point *wild) {
    return second(wild) * 3; // calls
}

int descend(int depth) {
    volatile char room[4096];
    room[depth] = depth;
    return depth ? descend(depth - 1) + room[depth] : 0;
}

void insist(int value) { assert(value > 0); }
