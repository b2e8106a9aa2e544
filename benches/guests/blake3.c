// BLAKE3's portable implementation.
#include "blake3.h"
#include "driver.h"

static unsigned char text[1 << 18], digest[BLAKE3_OUT_LEN];

void prepare(uint32_t seed) {
    seed_random(seed);
    fill_text(text, sizeof text);
}

void run(void) {
    blake3_hasher hasher;
    blake3_hasher_init(&hasher);
    for (int i = 0; i < 16; i++) blake3_hasher_update(&hasher, text, sizeof text);
    blake3_hasher_finalize(&hasher, digest, sizeof digest);
}

uint64_t checksum(void) { return hash_buffer(digest, sizeof digest); }
