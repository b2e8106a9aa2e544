// A product of f64 matrices, row by row, whose size the compiler does not know.
#include <stdlib.h>

#include "driver.h"

static volatile int order = 232;
static double *left, *right, *product;

__attribute__((noinline)) static void multiply(int n, const double *restrict a,
                                               const double *restrict b, double *restrict c) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) c[i * n + j] = 0;
        for (int k = 0; k < n; k++) {
            for (int j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
    }
}

static double *random_matrix(int n) {
    double *matrix = malloc(sizeof(double) * n * n);
    for (int i = 0; i < n * n; i++) matrix[i] = random_float();
    return matrix;
}

void prepare(uint32_t seed) {
    seed_random(seed);
    left = random_matrix(order);
    right = random_matrix(order);
    product = random_matrix(order);
}

void run(void) { multiply(order, left, right, product); }

uint64_t checksum(void) { return hash_buffer(product, sizeof(double) * order * order); }
