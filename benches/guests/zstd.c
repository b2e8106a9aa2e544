// Zstandard at its default level. COMPRESS chooses the direction.
#include "driver.h"
#include "zstd.h"

enum { SIZE = 1 << 20, LEVEL = 3 };

static unsigned char text[SIZE], packed[ZSTD_COMPRESSBOUND(SIZE)];
static size_t packed_size;
static ZSTD_CCtx *compressor;

static void compress(void) {
    packed_size = ZSTD_compressCCtx(compressor, packed, sizeof packed, text, SIZE, LEVEL);
    REQUIRE(!ZSTD_isError(packed_size));
}

void prepare(uint32_t seed) {
    seed_random(seed);
    fill_text(text, SIZE);
    compressor = ZSTD_createCCtx();
    compress();
}

#ifdef COMPRESS
void run(void) { compress(); }

uint64_t checksum(void) { return hash_buffer(packed, packed_size); }
#else
static unsigned char unpacked[SIZE];

void run(void) {
    static ZSTD_DCtx *context;
    if (!context) context = ZSTD_createDCtx();
    for (int i = 0; i < 4; i++) {
        REQUIRE(ZSTD_decompressDCtx(context, unpacked, SIZE, packed, packed_size) == SIZE);
    }
}

uint64_t checksum(void) { return hash_buffer(unpacked, SIZE); }
#endif
