// ggml's kernels on a matrix of weights and one vector. DOT names a dot product of blocks of the
// types WEIGHTS and INPUTS; without it, rows of halves are converted to floats.
#include "driver.h"
#include "ggml-cpu.h"
#include "ggml-impl.h"
#include "quants.h"
#include "vec.h"

enum { ROWS = 64, COLUMNS = 4096 };

// `ggml_cpu_init` fills the table of halves, and asks this much of the rest of the library.
struct ggml_context *ggml_init(struct ggml_init_params params) { return NULL; }
void ggml_free(struct ggml_context *context) {}
int64_t ggml_time_us(void) { return 0; }
void ggml_critical_section_start(void) {}
void ggml_critical_section_end(void) {}
void ggml_abort(const char *file, int line, const char *format, ...) { __builtin_trap(); }

static inline void fill_bytes(void *bytes, size_t size) {
    // Quantising never gives -128, and some kernels rely on that.
    for (size_t i = 0; i < size; i++) ((int8_t *)bytes)[i] = (int)(next_random() % 255) - 127;
}

static inline ggml_fp16_t random_scale(void) { return GGML_FP32_TO_FP16(random_float() / 64); }

static inline void fill_ggml_fp16_t(ggml_fp16_t *half) {
    *half = GGML_FP32_TO_FP16(random_float());
}

static inline void fill_block_q4_0(block_q4_0 *block) {
    fill_bytes(block, sizeof *block);
    block->d = random_scale();
}

static inline void fill_block_q8_0(block_q8_0 *block) {
    fill_bytes(block, sizeof *block);
    block->d = random_scale();
}

static inline void fill_block_q4_K(block_q4_K *block) {
    fill_bytes(block, sizeof *block);
    block->d = random_scale();
    block->dmin = random_scale();
}

static inline void fill_block_q6_K(block_q6_K *block) {
    fill_bytes(block, sizeof *block);
    block->d = random_scale();
}

static inline void fill_block_q8_K(block_q8_K *block) {
    *block = (block_q8_K){.d = random_float() / 64};
    fill_bytes(block->qs, sizeof block->qs);
    for (int i = 0; i < QK_K; i++) block->bsums[i / 16] += block->qs[i];
}

#define JOIN(a, b) a##b
#define FILL(type) JOIN(fill_, type)

enum { BLOCKS = COLUMNS / BLOCK };
static WEIGHTS weights[ROWS][BLOCKS];
static INPUTS inputs[BLOCKS];
static float results[COLUMNS];

void prepare(uint32_t seed) {
    ggml_cpu_init();
    seed_random(seed);
    for (int i = 0; i < BLOCKS; i++) {
        FILL(INPUTS)(&inputs[i]);
        for (int row = 0; row < ROWS; row++) FILL(WEIGHTS)(&weights[row][i]);
    }
}

void run(void) {
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (int row = 0; row < ROWS; row++) {
#ifdef DOT
            DOT(COLUMNS, &results[row], 0, weights[row], 0, inputs, 0, 1);
#else
            ggml_cpu_fp16_to_fp32(weights[row], results, COLUMNS);
#endif
        }
    }
}

// The bits of a double, so that a native kernel that adds in another order can be near enough.
uint64_t checksum(void) {
    double sum = 0;
    for (int i = 0; i < COLUMNS; i++) sum += fabs(results[i]) * (1 + i % 7);
    uint64_t bits;
    memcpy(&bits, &sum, sizeof bits);
    return bits;
}
