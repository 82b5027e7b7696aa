/* The target for the inflater, which must agree with zlib however it is driven. */
#include "tests/fuzz/fuzz.h"

#include "kernels/base/size.h"
#include "src/formats/inflate/stream.h"
#include "tests/simulated/simulated.h"

#define ZLIB_CONST
#include <zlib.h>

enum { MOST_BYTES = 1 << 20, EITHER_HEADER = 32 };

typedef struct outcome {
    uint8_t *bytes;
    int64_t size, used;
    bool sound;
} outcome;

static outcome ask_zlib(gp_span stream, bool members) {
    outcome said = {.bytes = malloc(MOST_BYTES)};
    z_stream z = {.next_in = stream.at,
                  .avail_in = (uInt)stream.size,
                  .next_out = said.bytes,
                  .avail_out = MOST_BYTES};
    REQUIRE(said.bytes && inflateInit2(&z, MAX_WBITS + (members ? EITHER_HEADER : 0)) == Z_OK);
    int status = inflate(&z, Z_NO_FLUSH);
    while (members && status == Z_STREAM_END && z.avail_in >= 2 &&
           memcmp(z.next_in, GP_GZIP_MAGIC, 2) == 0 && inflateReset(&z) == Z_OK)
        status = inflate(&z, Z_NO_FLUSH);
    said.size = z.next_out - said.bytes;
    said.used = z.next_in - stream.at;
    said.sound = status == Z_STREAM_END;
    inflateEnd(&z);
    return said;
}

/* Both must give the same bytes before any damage too. */
static void check(gp_inflater *inflater, const outcome *expected, int64_t step) {
    uint8_t *bytes = malloc(MOST_BYTES);
    REQUIRE(inflater && bytes);
    int64_t size = 0;
    for (int64_t taken = step; taken == step && size < MOST_BYTES; size += taken)
        taken = gp_inflater_read(inflater, bytes + size, gp_min(step, MOST_BYTES - size));
    REQUIRE(size == expected->size && memcmp(bytes, expected->bytes, (size_t)size) == 0);
    REQUIRE(size == MOST_BYTES ||
            (gp_inflater_check(inflater, &(gp_error){0}) == GP_OK) == expected->sound);
    free(bytes);
}

static int64_t supply(void *supplier, uint8_t *to, int64_t room) {
    gp_span *rest = supplier;
    const gp_span part = gp_take(rest, (size_t)gp_min((int64_t)rest->size, room));
    if (part.size)
        memcpy(to, part.at, part.size);
    return (int64_t)part.size;
}

/* A GPU is told the size, and checks the checksum apart. */
static void check_gpu(gp_span stream) {
    uint8_t *theirs = malloc(MOST_BYTES);
    z_stream z = {.next_in = stream.at,
                  .avail_in = (uInt)stream.size,
                  .next_out = theirs,
                  .avail_out = MOST_BYTES};
    REQUIRE(theirs && inflateInit2(&z, -MAX_WBITS) == Z_OK);
    const bool sound = inflate(&z, Z_NO_FLUSH) == Z_STREAM_END && !z.avail_in;
    const size_t size = z.total_out;
    inflateEnd(&z);
    uint8_t *ours = malloc(size + !size);
    uint8_t *copy = malloc(stream.size + 4);
    REQUIRE(ours && copy);
    stream.at = memcpy(copy, stream.at, stream.size + 4);
    const bool taken = simulated_inflate(stream.at, (int)stream.size, ours, (int)size);
    REQUIRE(size == MOST_BYTES || (taken == sound && (!sound || memcmp(ours, theirs, size) == 0)));
    REQUIRE(!size || !sound ||
            !simulated_inflate(stream.at, (int)stream.size, ours, (int)size - 1));
    free(copy);
    free(ours);
    free(theirs);
}

void fuzz_inflate(const fuzz_target *target, const uint8_t *bytes, size_t size) {
    gp_span stream = {bytes, size};
    gp_span blocks = stream;
    if (gp_zlib_unwrap(&blocks, &(uint32_t){0}))
        check_gpu(blocks);
    outcome expected = ask_zlib(stream, true);
    const gp_limits *const usual = gp_limits_current();
    static const gp_limits three_threads = {.threads = 3};
    gp_limits_bind(&three_threads);
    outcome alone = ask_zlib(stream, false);
    for (int threaded = 0; threaded < 2; threaded++) {
        const int64_t part_bytes = threaded ? 64 + (int64_t)size / 16 : 0;
        gp_inflater *inflater = gp_inflater_open(stream, part_bytes);
        check(inflater, &expected, MOST_BYTES);
        REQUIRE(!expected.sound || expected.size == MOST_BYTES ||
                gp_inflater_used(inflater) == expected.used);
        gp_inflater_close(inflater);

        gp_span rest = stream;
        inflater = gp_inflater_open_supplied(supply, &rest, part_bytes);
        check(inflater, &alone, 1 + (int64_t)size % 500);
        gp_inflater_close(inflater);
    }
    gp_limits_bind(usual);
    free(expected.bytes);
    free(alone.bytes);
}
