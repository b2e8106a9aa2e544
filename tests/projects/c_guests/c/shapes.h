#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPES_VERSION "1.\"2\""
#define MOST_SIDES (SCALE * 4) /* Of any shape. */
#define ALL_BITS (~0ull)
#define HALF 0.5f
#define lower_case (-2)
#define NOWHERE ((Point *)0)
#define SQUARE(x) ((x) * (x))
#define NO_CONSTANT made

/** A place on the [plane]. */
typedef struct {
    int x; ///< To the right.
    int y;
} Point;

typedef struct {
    double metres;
} Length;

typedef enum { STATUS_OK, STATUS_LARGE, STATUS_NEGATIVE = -1 } Status;

typedef struct shape {
    char name[6];
    bool is_filled;
    unsigned sides : 5;
    int lean : 3;
    union {
        float radius;
        uint32_t bits;
    };
    Point corners[2];
    struct shape *next;
    int (*weigh)(const struct shape *);
} Shape;

typedef struct canvas canvas;
typedef int (*visitor)(int value);

extern int made;

/// Adds two points.
Point add_points(Point a, Point b);
Length doubled(Length length);
void move_all(Point *points, size_t count, Point by);
bool first_corner(const Shape *shape, Point *corner);
int weigh_all(const Shape *first);
const char *status_name(Status status);
Status check_side(int side);
Status check_loosely(int side);
typedef char digit;
int parse_digit(digit c);
static inline int triple(int value) { return SCALE * value; }

canvas *canvas_new(const char *title);
const char *canvas_title(const canvas *canvas);
void canvas_free(canvas *canvas);

int sum_of(int count, ...);
long double widest(void);
typedef union {
    int *number;
    char *text;
} either __attribute__((transparent_union));
int first_of(either it);
void never_defined(void);

void sort(int *values, size_t count, int (*compare)(const void *, const void *));
void remember(visitor visit);
int recall(int value);
visitor own_visitor(void);

/// The host hears of a point.
Point on_point(const char *label, Point point);
int on_fill(uint8_t *room, size_t size);
int ask_host(void);

int jump_back(int value);
void overrun(size_t count);
int follow(const Point *wild);
int descend(int depth);
void insist(int value);
