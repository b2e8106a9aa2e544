#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPES_UNIT UNIT
#define MOST_SIDES (SCALE * 4)
#define ALL_BITS (~0ull)
#define HALF 0.5f
#define lower_case (-2)
#define NOWHERE ((point *)0)
#define SQUARE(x) ((x) * (x))

typedef struct { int x, y; } point;
typedef struct { double metres; } length;
typedef enum { STATUS_OK, STATUS_LARGE, STATUS_NEGATIVE = -1 } status;
typedef int (*visitor)(int value);
typedef struct canvas canvas;
typedef unsigned long tally;

typedef struct shape {
    char name[6];
    bool is_filled;
    unsigned sides : 5;
    union {
        float radius;
        uint32_t bits;
    };
    point corners[2];
    struct shape *next;
    visitor visit;
} shape;

/* A binding has these names already. */
struct error { int type; };
struct field { int code; };
#define Instance 1

extern int made;

point addPoints(point a, point b);
length doubled(length it);
void move_all(point *points, size_t count, point by);
bool first_corner(const shape *it, point *corner);
tally copy(void *to, const void *from, size_t count);
static inline int triple(int value) { return SCALE * value; }
int sum_of(int count, ...);

const char *status_name(status it);
status check_side(int side);
status check_loosely(int side);
int parse_digit(char c);

canvas *canvas_new(const char *title);
const char *canvas_title(const canvas *it);

int pick(int (*choose)(const point *, bool), int x);
void remember(visitor visit);
int recall(int value);

point on_point(const char *label, point at);
int on_fill(uint8_t *room, size_t size);
int ask_host(void);
void insist(int value);
