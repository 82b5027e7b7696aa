#include "src/formats/deflate.h"

#include "src/formats/raw.h"

#include <libdeflate.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    EITHER_HEADER = 32,
    PIECE = 1 << 30, /* zlib counts in 32 bits */
    DISCARDED = 4096,
    GZIP_FLAGS_AT = 3,
    GZIP_HAS_COMMENT = 16,
};

typedef struct inflater {
    z_stream z;
    const uint8_t *end;
    int status;
} inflater;

static void open_stream(inflater *s, const uint8_t *stream, size_t size) {
    *s = (inflater){.z = {.next_in = stream}, .end = stream + size};
    s->status = inflateInit2(&s->z, MAX_WBITS + EITHER_HEADER);
}

/* Returns how many bytes it decoded. They go nowhere if `to` is NULL. */
static size_t take(inflater *s, uint8_t *to, size_t count) {
    uint8_t discarded[DISCARDED];
    size_t done = 0;
    while (done < count && s->status == Z_OK) {
        const uInt room = (uInt)gp_min((int64_t)(count - done), to ? PIECE : DISCARDED);
        s->z.next_out = to ? to + done : discarded;
        s->z.avail_out = room;
        s->z.avail_in = (uInt)gp_min(s->end - s->z.next_in, PIECE);
        s->status = inflate(&s->z, Z_NO_FLUSH);
        done += room - s->z.avail_out;
        /* Parallel compressors write several members. */
        if (s->status == Z_STREAM_END &&
            GP_STARTS_WITH(s->z.next_in, (size_t)(s->end - s->z.next_in), GP_GZIP_MAGIC))
            s->status = inflateReset(&s->z);
    }
    return done;
}

/* Takes up to `count` bytes, but stops early if they are not all padding. */
static bool take_padding(inflater *s, size_t count) {
    uint8_t chunk[DISCARDED];
    for (size_t taken; count > 0 && s->status == Z_OK; count -= taken) {
        taken = take(s, chunk, count < sizeof chunk ? count : sizeof chunk);
        if (!gp_is_padding(chunk, taken))
            return false;
    }
    return true;
}

size_t gp_inflate_start(const uint8_t *stream, size_t size, uint8_t *to, size_t room) {
    inflater s;
    open_stream(&s, stream, size);
    const size_t count = take(&s, to, room);
    inflateEnd(&s.z);
    return count;
}

int gp_inflate_samples(const gp_source *stream, size_t offset, const gp_desc *desc, bool big_endian,
                       gp_tensor *tensor, gp_error *err) {
    int rc = gp_desc_check(desc, err);
    if (rc < 0)
        return rc;
    const size_t bytes = (size_t)gp_desc_bytes(desc);
    if ((bytes + offset) / GP_DEFLATE_GROWTH > stream->size)
        return GP_FAIL(
            err, GP_EDATA, "%s of shape %s takes %zu bytes, which %zu compressed ones cannot hold",
            gp_dtype_names[desc->dtype], gp_desc_shape_text(desc).text, bytes, stream->size);
    if ((rc = gp_source_check_limits(stream, desc, 0, err)) < 0 ||
        (rc = gp_source_allocate(stream, desc, tensor, err)) < 0 || stream->header_only)
        return rc;
    inflater s;
    open_stream(&s, stream->bytes, stream->size);
    take(&s, NULL, offset);
    const size_t found = take(&s, stream->samples->data, bytes);
    if (stream->omissions && !take_padding(&s, SIZE_MAX))
        gp_omit(stream->omissions, GP_OMITS_DATA, "the data after its samples");
    take(&s, NULL, INT64_MAX);
    gp_omit_trailing(stream, s.z.next_in - stream->bytes);
    if (s.status == Z_STREAM_END && GP_STARTS_WITH(stream->bytes, stream->size, GP_GZIP_MAGIC) &&
        (stream->bytes[GZIP_FLAGS_AT] & GZIP_HAS_COMMENT))
        gp_omit(stream->omissions, GP_OMITS_METADATA, "its gzip comment");
    if (s.status == Z_MEM_ERROR)
        rc = GP_FAIL_MEMORY(err);
    else if (s.status != Z_STREAM_END)
        rc = GP_FAIL(err, GP_EDATA, "the compressed data is %s%s",
                     s.z.msg ? "damaged: " : "cut short", s.z.msg ? s.z.msg : "");
    else if (found < bytes)
        rc = GP_FAIL(err, GP_EDATA,
                     "%s of shape %s takes %zu bytes, but the compressed data has %zu",
                     gp_dtype_names[desc->dtype], gp_desc_shape_text(desc).text, bytes, found);
    else if (big_endian)
        gp_swap_bytes(stream->samples->data, gp_desc_count(desc), gp_dtype_size(desc->dtype));
    inflateEnd(&s.z);
    return rc;
}

/* The stream is measured first, so that only the room that it needs is taken. */
int gp_inflate_whole(const void *stream, size_t *size, int64_t *allowance, gp_buffer *out,
                     gp_error *err) {
    inflater s;
    open_stream(&s, stream, *size);
    const size_t length = take(&s, NULL, (size_t)*allowance);
    inflateEnd(&s.z);
    *allowance -= (int64_t)length;
    if (s.status != Z_STREAM_END)
        return GP_FAIL(err, GP_EDATA, "the compressed data is damaged or too long");
    const int rc = gp_buffer_reserve(out, (int64_t)length, err);
    if (rc == GP_OK)
        *size = gp_inflate_start(stream, *size, out->data, length);
    return rc;
}

int gp_deflate(const void *data, size_t *size, bool gzip, int level, gp_buffer *out,
               gp_error *err) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    if (!compressor)
        return GP_FAIL_MEMORY(err);
    const size_t room = libdeflate_gzip_compress_bound(compressor, *size); /* more than zlib's */
    const int rc = gp_buffer_reserve(out, (int64_t)room, err);
    if (rc == GP_OK)
        *size = (gzip ? libdeflate_gzip_compress
                      : libdeflate_zlib_compress)(compressor, data, *size, out->data, room);
    libdeflate_free_compressor(compressor);
    return rc;
}
