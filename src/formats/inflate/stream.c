/* The wrappers are those of RFC 1950 and RFC 1952. */
#include "src/formats/inflate/stream.h"

#include "kernels/base/size.h"
#include "src/formats/inflate/ahead.h"

#include <libdeflate.h>
#include <stddef.h>
#include <stdlib.h>

enum {
    HISTORY = GP_DEFLATE_WINDOW,
    WINDOW = HISTORY + (192 << 10), /* which stays in a core's cache */
    SUPPLIED = 64 << 10,
    PART_BYTES = 256 << 10,
    WORTH_THREADS = 2 << 20,
    DEFLATE_METHOD = 8,
};

struct gp_inflater {
    gp_inflate_supply *supply;
    void *supplier;
    gp_buffer supplied;
    int64_t least_input; /* It is supplied with more once less than this is left. */
    gp_ahead *ahead;
    bool gzip, ended;
    uint32_t sum;
    int64_t total; /* of the member's bytes so far */
    int64_t at;    /* in the window, which holds the last of them */
    gp_span ready; /* decoded, but not yet read */

    gp_blocks blocks;
    uint8_t window[WINDOW];
};

static void top_up(gp_inflater *s) {
    gp_inflate_input *in = &s->blocks.in;
    const int64_t used = in->position / 8;
    const int64_t left = in->size - used;
    if (!s->blocks.more_input || left >= s->least_input)
        return;
    uint8_t *bytes = memmove(s->supplied.data, in->bytes + used, (size_t)left);
    in->position %= 8;
    in->size = left + s->supply(s->supplier, bytes + left, s->supplied.capacity - left);
    s->blocks.more_input = in->size == s->supplied.capacity;
    if (s->ahead)
        gp_ahead_shift(s->ahead, 8 * used);
}

static bool gzip_follows(const gp_inflater *s) {
    return !s->supply && (gp_inflate_peek(&s->blocks.in) & UINT16_MAX) ==
                             gp_little((const uint8_t *)GP_GZIP_MAGIC, 2);
}

static bool read_gzip_header(gp_inflate_input *in) {
    enum { HAS_SUM = 2, HAS_EXTRA = 4, HAS_NAME = 8, HAS_COMMENT = 16, RESERVED = 0xe0 };
    const int64_t start = in->position / 8;
    in->position += 16;
    const uint32_t method = gp_inflate_take(in, 8);
    const uint32_t flags = gp_inflate_take(in, 8);
    if (method != DEFLATE_METHOD || flags & RESERVED)
        return false;
    in->position += 48; /* the time, the level and the system */
    const int64_t extra = flags & HAS_EXTRA ? gp_inflate_take(in, 16) : 0;
    in->position += 8 * extra;
    for (uint32_t text = HAS_NAME; text <= HAS_COMMENT; text *= 2) {
        while (flags & text && gp_inflate_take(in, 8)) {
        }
    }
    if (!(flags & HAS_SUM) || gp_inflate_overran(in))
        return true;
    const uint32_t sum = libdeflate_crc32(0, in->bytes + start, (size_t)(in->position / 8 - start));
    return gp_inflate_take(in, 16) == (sum & UINT16_MAX);
}

static bool read_zlib_header(gp_inflate_input *in) {
    enum { LARGEST_WINDOW = 7, HAS_DICTIONARY = 32 };
    const uint32_t method = gp_inflate_take(in, 8);
    const uint32_t flags = gp_inflate_take(in, 8);
    return (method << 8 | flags) % 31 == 0 && (method & 15) == DEFLATE_METHOD &&
           method >> 4 <= LARGEST_WINDOW && !(flags & HAS_DICTIONARY);
}

static void start_member(gp_inflater *s) {
    gp_inflate_input *in = &s->blocks.in;
    s->gzip = gzip_follows(s);
    s->sum = s->gzip ? 0 : 1;
    s->total = s->at = 0;
    s->blocks.state = GP_BETWEEN_BLOCKS;
    if (!(s->gzip ? read_gzip_header : read_zlib_header)(in) || gp_inflate_overran(in))
        gp_blocks_fail(&s->blocks, "incorrect header check");
}

static void end_member(gp_inflater *s) {
    gp_inflate_input *in = &s->blocks.in;
    in->position = gp_round_up(in->position, 8);
    if (gp_inflate_take(in, 32) != (s->gzip ? s->sum : __builtin_bswap32(s->sum)) ||
        gp_inflate_overran(in))
        gp_blocks_fail(&s->blocks, "incorrect data check");
    else if (s->gzip && (gp_inflate_take(in, 32) != (uint32_t)s->total || gp_inflate_overran(in)))
        gp_blocks_fail(&s->blocks, "incorrect length check");
    else if (gzip_follows(s)) /* Parallel compressors write several members. */
        start_member(s);
    else
        s->ended = true;
}

static gp_inflater *open_stream(gp_span stream, gp_inflate_supply *supply, void *supplier,
                                int64_t part_bytes) {
    gp_inflater *s = malloc(sizeof *s);
    if (!s)
        return NULL;
    memset(s, 0, offsetof(gp_inflater, blocks));
    s->supply = supply;
    s->supplier = supplier;
    s->ahead = part_bytes ? gp_ahead_create(part_bytes) : NULL;
    s->least_input = gp_max(s->ahead ? gp_ahead_round_bytes(s->ahead) : 0, GP_BLOCKS_LEAST_INPUT);
    if (supply && gp_buffer_reserve(&s->supplied, s->ahead ? 2 * s->least_input : SUPPLIED,
                                    &(gp_error){0}) < 0) {
        gp_inflater_close(s);
        return NULL;
    }
    gp_blocks_start(&s->blocks, (gp_inflate_input){supply ? s->supplied.data : stream.at,
                                                   (int64_t)stream.size, 0});
    s->blocks.more_input = supply;
    top_up(s);
    start_member(s);
    return s;
}

gp_inflater *gp_inflater_open(gp_span stream, int64_t part_bytes) {
    return open_stream(stream, NULL, NULL, part_bytes);
}

gp_inflater *gp_inflater_open_supplied(gp_inflate_supply *supply, void *supplier,
                                       int64_t part_bytes) {
    return open_stream((gp_span){0}, supply, supplier, part_bytes);
}

int64_t gp_inflate_part_bytes(size_t stream_size) {
    return stream_size >= WORTH_THREADS ? PART_BYTES : 0;
}

bool gp_inflater_has_threads(const gp_inflater *inflater) {
    return inflater->ahead;
}

void gp_inflater_close(gp_inflater *inflater) {
    if (inflater) {
        gp_ahead_destroy(inflater->ahead);
        gp_buffer_free(&inflater->supplied);
    }
    free(inflater);
}

/* Only with a whole history is every distance known to be valid. */
static bool take_from_threads(gp_inflater *s) {
    if (!s->ahead || s->blocks.state != GP_BETWEEN_BLOCKS || s->at < HISTORY)
        return false;
    s->ready = gp_ahead_take(s->ahead, &s->blocks.in, s->window + s->at - HISTORY);
    const size_t fresh = (size_t)gp_min((int64_t)s->ready.size, HISTORY);
    if (!fresh)
        return false;
    memmove(s->window, s->window + s->at - (HISTORY - fresh), HISTORY - fresh);
    memcpy(s->window + HISTORY - fresh, s->ready.at + s->ready.size - fresh, fresh);
    s->at = HISTORY;
    return true;
}

/* It decodes little more than is wanted at first, since only a header may be. */
static void decode_more(gp_inflater *s, int64_t wanted) {
    if (s->at == WINDOW) {
        memcpy(s->window, s->window + WINDOW - HISTORY, HISTORY);
        s->at = HISTORY;
    }
    const int64_t start = s->at;
    const int64_t end = start + gp_min(gp_max(wanted, s->total), WINDOW - start);
    s->at = gp_blocks_decode(&s->blocks, s->window, start, end);
    s->ready = (gp_span){s->window + start, (size_t)(s->at - start)};
}

/* False if nothing more will come. */
static bool advance(gp_inflater *s, int64_t wanted) {
    if (s->ended || s->blocks.state == GP_BLOCKS_FAILED)
        return false;
    top_up(s);
    if (s->blocks.state == GP_BLOCKS_ENDED) {
        end_member(s);
        return true;
    }
    if (!take_from_threads(s))
        decode_more(s, wanted);
    s->sum = (s->gzip ? libdeflate_crc32 : libdeflate_adler32)(s->sum, s->ready.at, s->ready.size);
    s->total += (int64_t)s->ready.size;
    return true;
}

int64_t gp_inflater_read(gp_inflater *inflater, void *to, int64_t count) {
    int64_t done = 0;
    while (done < count && (inflater->ready.size || advance(inflater, count - done))) {
        const int64_t size = gp_min((int64_t)inflater->ready.size, count - done);
        if (size == 0)
            continue;
        const gp_span part = gp_take(&inflater->ready, (size_t)size);
        if (to)
            memcpy((char *)to + done, part.at, part.size);
        done += size;
    }
    return done;
}

int gp_inflater_check(const gp_inflater *inflater, gp_error *err) {
    const char *damage = inflater->blocks.damage;
    return inflater->ended ? GP_OK
                           : GP_FAIL(err, GP_EDATA, "the compressed data is %s%s",
                                     damage ? "damaged: " : "cut short", damage ? damage : "");
}

int64_t gp_inflater_used(const gp_inflater *inflater) {
    return gp_min(inflater->blocks.in.position / 8, inflater->blocks.in.size);
}

bool gp_zlib_unwrap(gp_span *stream, uint32_t *checksum) {
    enum { HEADER = 2, TRAILER = 4 };
    if (stream->size < HEADER + TRAILER ||
        !read_zlib_header(&(gp_inflate_input){stream->at, HEADER, 0}))
        return false;
    *stream = (gp_span){stream->at + HEADER, stream->size - HEADER - TRAILER};
    *checksum = gp_big(stream->at + stream->size, TRAILER);
    return true;
}

size_t gp_inflate_start(const uint8_t *stream, size_t size, uint8_t *to, size_t room) {
    gp_inflater *s = gp_inflater_open((gp_span){stream, size}, 0);
    const int64_t count = s ? gp_inflater_read(s, to, (int64_t)room) : 0;
    gp_inflater_close(s);
    return (size_t)count;
}

/* The stream is measured first, so that only the room that it needs is taken. */
int gp_inflate_whole(const void *stream, size_t *size, int64_t *allowance, gp_buffer *out,
                     gp_error *err) {
    gp_inflater *s = gp_inflater_open((gp_span){stream, *size}, 0);
    if (!s)
        return GP_FAIL_MEMORY(err);
    const int64_t length = gp_inflater_read(s, NULL, *allowance);
    const bool ended = s->ended;
    gp_inflater_close(s);
    *allowance -= length;
    if (!ended)
        return GP_FAIL(err, GP_EDATA, "the compressed data is damaged or too long");
    const int rc = gp_buffer_reserve(out, length, err);
    if (rc == GP_OK)
        *size = gp_inflate_start(stream, *size, out->data, (size_t)length);
    return rc;
}
