#include <assert.h>
#include <shapes.h>

void *malloc(size_t size);

int made = FLAGGED;

point addPoints(point a, point b) { return (point){a.x + b.x, a.y + b.y}; }
length doubled(length it) { return (length){2 * it.metres}; }

void move_all(point *points, size_t count, point by) {
    while (count--) points[count] = addPoints(points[count], by);
}

bool first_corner(const shape *it, point *corner) {
    if (corner) *corner = (point){it->corners[0].x + it->sides, it->name[0]};
    return it->is_filled;
}

tally copy(void *to, const void *from, size_t count) {
    __builtin_memcpy(to, from, count);
    return count;
}

int sum_of(int count, ...) { return count; }

const char *status_name(status it) { return it == STATUS_OK ? "fine" : NULL; }
status check_side(int side) { return side < 0 ? STATUS_NEGATIVE : side > 9 ? STATUS_LARGE : STATUS_OK; }
status check_loosely(int side) { return check_side(side); }
int parse_digit(char c) { return c >= '0' && c <= '9' ? c - '0' : -22; }

struct canvas { char title[8]; };

canvas *canvas_new(const char *title) {
    canvas *new = malloc(sizeof *new);
    for (int at = 0; (new->title[at] = title[at]); at++) {}
    made++;
    return new;
}

const char *canvas_title(const canvas *it) { return it->title; }

static visitor remembered;

int pick(int (*choose)(const point *, bool), int x) { return choose(&(point){x, 2}, true); }
void remember(visitor visit) { remembered = visit; }
int recall(int value) { return remembered(value); }

int ask_host(void) {
    uint8_t room[2] = {1, 2};
    int x = on_point("here", (point){1, 2}).x, filled = on_fill(room, 2);
    return x * 1000 + filled * 100 + room[1] + on_fill(room, 0);
}

#ifdef CHECKED
void insist(int value) { assert(value > 0); }
#endif
