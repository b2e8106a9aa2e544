#include "shapes.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

int made = 7;

Point add_points(Point a, Point b) { return (Point){a.x + b.x, a.y + b.y}; }
Length doubled(Length length) { return (Length){2 * length.metres}; }

void move_all(Point *points, size_t count, Point by) {
    while (count--) points[count] = add_points(points[count], by);
}

bool first_corner(const Shape *shape, Point *corner) {
    if (corner) *corner = (Point){shape->corners[0].x + shape->sides, shape->lean};
    return shape->is_filled;
}

int weigh_all(const Shape *first) { return first ? first->weigh(first) + weigh_all(first->next) : 0; }
const char *status_name(Status status) { return status == STATUS_OK ? "fine" : NULL; }
Status check_side(int side) { return side < 0 ? STATUS_NEGATIVE : side > 9 ? STATUS_LARGE : STATUS_OK; }
Status check_loosely(int side) { return check_side(side); }
int parse_digit(char c) { return c >= '0' && c <= '9' ? c - '0' : -22; }

struct canvas {
    char *title;
};

canvas *canvas_new(const char *title) {
    canvas *new = malloc(sizeof *new);
    new->title = strdup(title);
    made++;
    return new;
}

const char *canvas_title(const canvas *canvas) { return canvas->title; }

void canvas_free(canvas *canvas) {
    free(canvas->title);
    free(canvas);
}

int sum_of(int count, ...) { return count; }
long double widest(void) { return 1; }
int first_of(either it) { return *it.number; }

void sort(int *values, size_t count, int (*compare)(const void *, const void *)) {
    qsort(values, count, sizeof *values, compare);
}

static visitor remembered;
static int negate(int value) { return -value; }

void remember(visitor visit) { remembered = visit; }
int recall(int value) { return remembered(value); }
visitor own_visitor(void) { return negate; }

int ask_host(void) {
    uint8_t room[4] = {1, 2, 3, 4};
    Point point = on_point("here", (Point){1, 2});
    return point.x * 1000 + on_fill(room, 3) * 100 + room[0] + room[3] + on_fill(room, 0);
}

static jmp_buf way_back;

__attribute__((noinline)) static void leap(int value) { longjmp(way_back, value); }

int jump_back(int value) {
    switch (setjmp(way_back)) {
    case 0: leap(value);
    case 1: return 100;
    default: return 200;
    }
}
