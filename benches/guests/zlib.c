// zlib at its default level. COMPRESS chooses the direction. Needs no C library, because there
// is none for wasm64.
#include "driver.h"
#include "zlib.h"

enum { SIZE = 1 << 18 };

static unsigned char text[SIZE], packed[2 * SIZE];
static size_t packed_size;
static _Alignas(16) unsigned char arena[1 << 19];
static size_t arena_used;

static void *allocate(void *opaque, unsigned count, unsigned size) {
    void *block = arena + arena_used;
    arena_used += ((size_t)count * size + 15) & ~(size_t)15;
    REQUIRE(arena_used <= sizeof arena);
    return block;
}

static void release(void *opaque, void *block) {}

static z_stream new_stream(unsigned char *in, size_t in_size, unsigned char *out, size_t room) {
    arena_used = 0;
    return (z_stream){.next_in = in, .avail_in = in_size, .next_out = out, .avail_out = room,
                      .zalloc = allocate, .zfree = release};
}

static void pack(void) {
    z_stream stream = new_stream(text, SIZE, packed, sizeof packed);
    REQUIRE(deflateInit(&stream, Z_DEFAULT_COMPRESSION) == Z_OK);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    packed_size = stream.total_out;
}

void prepare(uint32_t seed) {
    seed_random(seed);
    fill_text(text, SIZE);
    pack();
}

#ifdef COMPRESS
void run(void) { pack(); }

uint64_t checksum(void) { return hash_buffer(packed, packed_size); }
#else
static unsigned char unpacked[SIZE];

void run(void) {
    for (int i = 0; i < 8; i++) {
        z_stream stream = new_stream(packed, packed_size, unpacked, SIZE);
        REQUIRE(inflateInit(&stream) == Z_OK);
        REQUIRE(inflate(&stream, Z_FINISH) == Z_STREAM_END);
    }
}

uint64_t checksum(void) { return hash_buffer(unpacked, SIZE); }
#endif
