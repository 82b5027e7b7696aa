#include "src/formats/raw.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files are written in the host's order");

void gp_swap_bytes(void *data, int64_t count, int size) {
    uint8_t *samples = data;
    for (int64_t i = 0; i < count; i++, samples += size) {
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            const uint8_t byte = samples[low];
            samples[low] = samples[high];
            samples[high] = byte;
        }
    }
}

int gp_raw_check_size(const gp_desc *desc, int64_t size, gp_error *err) {
    if (gp_desc_bytes(desc) == size)
        return GP_OK;
    return GP_FAIL(
        err, GP_EDATA, "%s of shape %s takes %" PRId64 " bytes, but the file has %" PRId64,
        gp_dtype_names[desc->dtype], gp_desc_shape_text(desc).text, gp_desc_bytes(desc), size);
}

int gp_raw_read_from(const gp_source *source, size_t offset, const gp_desc *desc, bool big_endian,
                     gp_tensor *tensor, gp_error *err) {
    int rc = gp_tensor_describe(tensor, desc, err);
    if (rc < 0)
        return rc;
    const int size = gp_dtype_size(desc->dtype);
    const int64_t bytes = gp_desc_bytes(desc);
    if ((rc = gp_raw_check_size(desc, gp_clamp((int64_t)source->size - (int64_t)offset, 0, bytes),
                                err)) < 0)
        return rc;
    if (source->left && gp_memory_is_crowded_by(bytes)) {
        *source->left = (gp_stored){(int64_t)offset, .big_endian = big_endian};
        return GP_OK;
    }
    tensor->data = source->bytes + offset;
    if (source->header_only || (!big_endian && offset % (size_t)size == 0))
        return GP_OK;
    if ((rc = gp_source_allocate(source, desc, tensor, err)) < 0)
        return rc;
    memcpy(source->samples->data, source->bytes + offset, (size_t)bytes);
    if (big_endian)
        gp_swap_bytes(source->samples->data, gp_desc_count(desc), size);
    return GP_OK;
}

int gp_raw_read_last(const gp_source *source, size_t offset, const gp_desc *desc, bool big_endian,
                     gp_tensor *tensor, gp_error *err) {
    const int rc = gp_raw_read_from(source, offset, desc, big_endian, tensor, err);
    if (rc == GP_OK)
        gp_omit_trailing(source, (int64_t)offset + gp_desc_bytes(desc));
    return rc;
}

static bool has_nan(gp_dtype dtype, const void *samples, int64_t count) {
    int found = 0;
    for (int64_t i = 0; dtype == GP_F32 && i < count; i++)
        found |= isnan(((const float *)samples)[i]);
    for (int64_t i = 0; dtype == GP_F64 && i < count; i++)
        found |= isnan(((const double *)samples)[i]);
    return found;
}

/* The same for samples that stay in the file. */
static bool file_has_nan(const gp_source *source, const gp_desc *desc) {
    double part[1 << 12];
    const int size = gp_dtype_size(desc->dtype);
    const int64_t end = source->left->offset + gp_desc_bytes(desc);
    bool found = false;
    for (gp_range bytes = {0, source->left->offset}; bytes.end < end && !found;) {
        bytes = (gp_range){bytes.end, gp_min(bytes.end + (int64_t)sizeof part, end)};
        memcpy(part, source->bytes + bytes.begin, (size_t)gp_length(bytes));
        if (source->left->big_endian)
            gp_swap_bytes(part, gp_length(bytes) / size, size);
        found = has_nan(desc->dtype, part, gp_length(bytes) / size);
        gp_source_pass(source, bytes);
    }
    return found;
}

void gp_raw_declare_nan(const gp_source *source, gp_tensor *tensor) {
    gp_desc *desc = &tensor->desc;
    if (source->header_only || gp_dtype_kind(desc->dtype) != 'f')
        return;
    desc->meaning.has_missing = tensor->data
                                    ? has_nan(desc->dtype, tensor->data, gp_desc_count(desc))
                                    : source->left && file_has_nan(source, desc);
    desc->meaning.missing = desc->meaning.has_missing ? NAN : 0;
}

int gp_raw_check_unsigned(const void *samples, int64_t count, gp_error *err) {
    for (int64_t i = 0; i < count; i++) {
        if (((const int64_t *)samples)[i] < 0)
            return GP_FAIL(err, GP_EDATA, "uint64 is read as int64, which cannot hold %" PRIu64,
                           ((const uint64_t *)samples)[i]);
    }
    return GP_OK;
}

int gp_raw_take_unsigned(const gp_source *source, const gp_tensor *tensor, gp_error *err) {
    gp_omit(source->omissions, GP_OMITS_ENCODING, "its dtype uint64");
    if (source->left)
        source->left->unsigned_i64 = true;
    return source->header_only || !tensor->data
               ? GP_OK
               : gp_raw_check_unsigned(tensor->data, gp_desc_count(&tensor->desc), err);
}

int64_t gp_plain_bytes(const gp_format *format, const gp_desc *desc) {
    const int64_t leads = format->leads_rows ? gp_desc_count(desc) / gp_desc_width(desc) : 0;
    return gp_desc_bytes(desc) + leads * GP_ROW_LEAD;
}

void gp_plain_write(const gp_format *format, FILE *file, const gp_desc *desc, const void *samples,
                    gp_range range) {
    const size_t size = (size_t)gp_dtype_size(desc->dtype);
    const int64_t width = format->leads_rows ? gp_desc_width(desc) : INT64_MAX;
    const char *next = samples;
    for (int64_t i = range.begin, column = i % width; i < range.end; column = 0) {
        const size_t count = (size_t)gp_min(width - column, range.end - i);
        if (format->leads_rows && column == 0)
            fwrite(&(int32_t){(int32_t)width}, GP_ROW_LEAD, 1, file);
        fwrite(next, size, count, file);
        next += count * size;
        i += (int64_t)count;
    }
}

typedef struct raw_writer {
    gp_rows base;
    FILE *file;
} raw_writer;

static int write_bytes(gp_rows *rows, char *bytes, int64_t count, gp_error *err) {
    fwrite(bytes, 1, (size_t)count, ((raw_writer *)rows)->file);
    return GP_OK;
}

static void destroy_writer(gp_rows *rows) {
    free(rows);
}

int gp_raw_write_rows(FILE *file, gp_rows **rows, gp_error *err) {
    raw_writer *writer = malloc(sizeof *writer);
    if (!writer)
        return GP_FAIL_MEMORY(err);
    *writer = (raw_writer){{write_bytes, destroy_writer, .row_bytes = 1}, file};
    *rows = &writer->base;
    return GP_OK;
}

bool gp_raw_is_written_whole(const gp_tensor *tensor, const gp_write_options *options) {
    return !gp_memory_cap() || gp_compression(options, 0) > 0;
}

static int read_header(const gp_format *format, const gp_source *source, gp_tensor *tensor,
                       gp_stored *stored, gp_error *err) {
    if (!source->raw)
        return GP_FAIL(err, GP_EDATA, "data with no header needs --raw DTYPE:SHAPE");
    return gp_tensor_describe(tensor, source->raw, err);
}

static int write_header(const gp_format *format, FILE *file, const gp_desc *desc, gp_error *err) {
    return GP_OK;
}

const gp_format gp_format_raw = {.name = "raw",
                                 .extensions = "raw bin",
                                 .read_header = read_header,
                                 .write_header = write_header};
