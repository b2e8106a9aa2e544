// What every driver exports, and the seeded inputs that they share.
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __wasm__
#define EXPORT(name) __attribute__((export_name(#name))) name
#else
#define EXPORT(name) name
#endif

// Makes the input. Different seeds give different inputs of the same kind and size.
void EXPORT(prepare)(uint32_t seed);
// The part that is timed. Every call does the same work.
void EXPORT(run)(void);
// Sums up what the last `run` produced.
uint64_t EXPORT(checksum)(void);

#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

static uint64_t random_state;

static inline void seed_random(uint32_t seed) { random_state = seed * 0x9e3779b97f4a7c15ull + 1; }

static inline uint32_t next_random(void) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return (uint32_t)(random_state >> 33);
}

// Uniform in [-1, 1).
static inline float random_float(void) { return (float)(next_random() % 65536) / 32768.0f - 1.0f; }

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3ull;
    }
    return hash;
}

// The same for large outputs, eight bytes at a step.
static inline uint64_t hash_buffer(const void *bytes, size_t size) {
    uint64_t hash = size;
    size_t i = 0;
    for (; i + 8 <= size; i += 8) {
        uint64_t word;
        __builtin_memcpy(&word, (const char *)bytes + i, 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15ull;
        hash ^= hash >> 32;
    }
    return hash_bytes(hash, (const char *)bytes + i, size - i);
}

// Text that compresses about as well as prose: a skewed choice among invented words, some
// numbers, and now and then a phrase from earlier on.
static inline void fill_text(unsigned char *text, size_t size) {
    enum { WORDS = 4096, LONGEST = 11 };
    static unsigned char words[WORDS][LONGEST + 1];
    static const char letters[] = "eeeetttaaaooiinnsshhrrdlcumwfgypbvk";
    for (int word = 0; word < WORDS; word++) {
        uint32_t length = 2 + next_random() % (LONGEST - 1);
        for (uint32_t i = 0; i < length; i++) {
            words[word][i] = letters[next_random() % (sizeof letters - 1)];
        }
    }
    size_t at = 0;
    while (at < size) {
        uint32_t choice = next_random() % 32;
        if (choice == 0) {
            for (uint32_t n = next_random() % 100000; n && at < size; n /= 10) {
                text[at++] = '0' + n % 10;
            }
        } else if (choice < 4 && at > 20000) {
            size_t distance = 1 + next_random() % 20000;
            for (uint32_t n = 8 + next_random() % 56; n && at < size; n--, at++) {
                text[at] = text[at - distance];
            }
        } else {
            uint32_t vocabulary = WORDS >> next_random() % 9;
            for (unsigned char *c = words[next_random() % vocabulary]; *c && at < size; c++) {
                text[at++] = *c;
            }
        }
        if (at < size) text[at++] = next_random() % 12 ? ' ' : '\n';
    }
}
