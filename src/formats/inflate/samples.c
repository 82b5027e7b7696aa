#include "src/formats/inflate/samples.h"

#include "src/formats/inflate/stream.h"
#include "src/formats/raw.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEAST_ROW_BYTES = 4096,
    STEP_BYTES = 4 << 20, /* between two looks at the pages that can be dropped */
    GZIP_FLAGS_AT = 3,
    GZIP_HAS_COMMENT = 16,
};

typedef struct reader {
    gp_rows base;
    gp_source source;
    gp_inflater *inflater;
    gp_desc desc;
    bool big_endian;
    int64_t found; /* bytes of samples so far */
} reader;

/* Stops early if the rest is not all padding. */
static bool only_padding_follows(gp_inflater *inflater) {
    uint8_t chunk[4096];
    for (int64_t taken; (taken = gp_inflater_read(inflater, chunk, sizeof chunk)) > 0;) {
        if (!gp_is_padding(chunk, (size_t)taken))
            return false;
    }
    return true;
}

static int finish(reader *r, gp_error *err) {
    const gp_source *stream = &r->source;
    if (stream->omissions && !only_padding_follows(r->inflater))
        gp_omit(stream->omissions, GP_OMITS_DATA, "the data after its samples");
    gp_inflater_read(r->inflater, NULL, INT64_MAX);
    const int rc = gp_inflater_check(r->inflater, err);
    if (rc < 0)
        return rc;
    gp_omit_trailing(stream, gp_inflater_used(r->inflater));
    if (GP_STARTS_WITH(stream->bytes, stream->size, GP_GZIP_MAGIC) &&
        (stream->bytes[GZIP_FLAGS_AT] & GZIP_HAS_COMMENT))
        gp_omit(stream->omissions, GP_OMITS_METADATA, "its gzip comment");
    if (r->found == gp_desc_bytes(&r->desc))
        return GP_OK;
    return GP_FAIL(err, GP_EDATA,
                   "%s of shape %s takes %" PRId64 " bytes, but the compressed data has %" PRId64,
                   gp_dtype_names[r->desc.dtype], gp_desc_shape_text(&r->desc).text,
                   gp_desc_bytes(&r->desc), r->found);
}

static int read_rows(gp_rows *rows, char *samples, int64_t count, gp_error *err) {
    reader *r = (reader *)rows;
    const int size = gp_dtype_size(r->desc.dtype);
    for (int64_t done = 0, bytes = count * rows->row_bytes; done < bytes; done += STEP_BYTES) {
        const int64_t wanted = gp_min(bytes - done, STEP_BYTES);
        const int64_t used = gp_inflater_used(r->inflater);
        const int64_t taken = gp_inflater_read(r->inflater, samples + done, wanted);
        gp_source_pass(&r->source, (gp_range){used, gp_inflater_used(r->inflater)});
        r->found += taken;
        if (taken < wanted)
            return finish(r, err);
        if (r->big_endian)
            gp_swap_bytes(samples + done, taken / size, size);
    }
    return r->found == gp_desc_bytes(&r->desc) ? finish(r, err) : GP_OK;
}

static void destroy(gp_rows *rows) {
    gp_inflater_close(((reader *)rows)->inflater);
    free(rows);
}

static int64_t row_bytes_of(const gp_desc *desc) {
    int64_t bytes = gp_dtype_size(desc->dtype);
    for (int axis = desc->rank - 1; axis >= 0 && bytes < LEAST_ROW_BYTES; axis--)
        bytes *= desc->shape[axis];
    return bytes;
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
        (rc = gp_tensor_describe(tensor, desc, err)) < 0 || stream->header_only)
        return rc;
    reader *r = malloc(sizeof *r);
    if (!r)
        return GP_FAIL_MEMORY(err);
    *r = (reader){.base = {read_rows, destroy, .row_bytes = row_bytes_of(desc)},
                  .source = *stream,
                  .inflater = gp_inflater_open((gp_span){stream->bytes, stream->size},
                                               gp_inflate_part_bytes(stream->size)),
                  .desc = *desc,
                  .big_endian = big_endian};
    if (!r->inflater) {
        free(r);
        return GP_FAIL_MEMORY(err);
    }
    if (gp_inflater_read(r->inflater, NULL, (int64_t)offset) < (int64_t)offset) {
        rc = finish(r, err);
        gp_rows_close(&r->base);
        return rc;
    }
    /* What a stream leaves out is known only at its end. */
    gp_source source = *stream;
    source.rows = stream->omissions ? NULL : stream->rows;
    return gp_source_offer_rows(&source, &r->base, tensor, err);
}
