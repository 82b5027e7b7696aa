#include "src/io/fetch.h"

#include "src/formats/raw.h"

#include <inttypes.h>

enum { CHUNK = 128 << 10, COUNTED_EXCESS = 64 << 20 /* a pipe may have no end */ };

/* `offset` counts from the end of the header. */
static int read_stored(gp_reader *input, int64_t offset, void *out, int64_t bytes, gp_error *err) {
    const int64_t count =
        gp_file_read(gp_reader_sample_file(input), input->stored.offset + offset, out, bytes, err);
    return count < 0 ? (int)count : count < bytes ? gp_reader_check_size(input, err) : GP_OK;
}

/* Leaves out the width that leads each row, and checks it. */
static int fetch_led_rows(gp_reader *input, gp_range samples, char *out, gp_error *err) {
    const int64_t size = gp_dtype_size(input->tensor.desc.dtype);
    const int64_t width = gp_desc_width(&input->tensor.desc);
    const int64_t pitch = GP_ROW_LEAD + width * size;
    char chunk[CHUNK];
    gp_range held = {0, 0};
    for (int64_t i = samples.begin; i < samples.end;) {
        const int64_t row = i / width;
        const int64_t column = i % width;
        const int64_t lead = column == 0 ? GP_ROW_LEAD : 0;
        const int64_t count =
            gp_min(gp_min(width - column, samples.end - i), (CHUNK - GP_ROW_LEAD) / size);
        const int64_t at = row * pitch + GP_ROW_LEAD + column * size;
        if (at + count * size > held.end) {
            held.begin = at - lead;
            held.end = gp_min(held.begin + CHUNK, gp_ceil_div(samples.end, width) * pitch);
            const int rc = read_stored(input, held.begin, chunk, gp_length(held), err);
            if (rc < 0)
                return rc;
        }
        int32_t stated = (int32_t)width;
        memcpy(&stated, chunk + (at - lead - held.begin), (size_t)lead);
        if (stated != width)
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has width %" PRId32 ", but the first has %" PRId64, row,
                           stated, width);
        memcpy(out + (i - samples.begin) * size, chunk + (at - held.begin), (size_t)(count * size));
        i += count;
    }
    return GP_OK;
}

int gp_reader_fetch(gp_reader *input, gp_range samples, void *out, gp_error *err) {
    if (input->generator.make) {
        input->generator.make(input->generator.params, samples, out);
        return GP_OK;
    }
    if (input->format->leads_rows)
        return fetch_led_rows(input, samples, out, err);
    const int size = gp_dtype_size(input->tensor.desc.dtype);
    if (input->rows)
        return gp_rows_read(input->rows, (gp_range){samples.begin * size, samples.end * size}, out,
                            err);
    /* Only the file's size tells whether another member follows this one. */
    int rc;
    if (input->members && input->file.size < 0 &&
        ((rc = gp_file_spool(&input->file, err)) < 0 ||
         (rc = gp_reader_check_size(input, err)) < 0))
        return rc;
    rc = read_stored(input, samples.begin * size, out, gp_length(samples) * size, err);
    if (rc == GP_OK && input->stored.big_endian)
        gp_swap_bytes(out, gp_length(samples), size);
    return rc == GP_OK && input->stored.unsigned_i64
               ? gp_raw_check_unsigned(out, gp_length(samples), err)
               : rc;
}

static bool is_sequential(const gp_reader *input) {
    return input->rows || (!input->tensor.data && input->file.open && !input->file.seekable);
}

int gp_reader_finish(gp_reader *input, gp_error *err) {
    const gp_desc *desc = &input->tensor.desc;
    if (input->rows)
        return gp_rows_read(input->rows, (gp_range){gp_desc_bytes(desc), gp_desc_bytes(desc)}, NULL,
                            err);
    if (!is_sequential(input) || !input->format->read_header || input->members)
        return GP_OK;
    const int64_t end = input->stored.offset + gp_desc_bytes(desc) + input->stored.appendix;
    const int rc = gp_file_skip(&input->file, end + COUNTED_EXCESS, err);
    if (rc == GP_OK && input->file.size < 0)
        return GP_FAIL(
            err, GP_EDATA, "%s of shape %s takes %" PRId64 " bytes, but many more follow",
            gp_dtype_names[desc->dtype], gp_desc_shape_text(desc).text, gp_desc_bytes(desc));
    return rc < 0 ? rc : gp_reader_check_size(input, err);
}

int gp_reader_fetch_all(gp_reader *input, gp_error *err) {
    gp_tensor *tensor = &input->tensor;
    if (tensor->data)
        return GP_OK;
    int rc = gp_buffer_reserve(&input->samples, gp_desc_bytes(&tensor->desc), err);
    if (rc < 0 ||
        (rc = gp_reader_fetch(input, (gp_range){0, gp_desc_count(&tensor->desc)},
                              input->samples.data, err)) < 0 ||
        (rc = gp_reader_finish(input, err)) < 0)
        return rc;
    tensor->data = input->samples.data;
    return GP_OK;
}

static int fetch(gp_tensor_source *source, gp_range samples, void *out, gp_error *err) {
    return gp_reader_fetch((gp_reader *)source, samples, out, err);
}

static int finish(gp_tensor_source *source, gp_error *err) {
    return gp_reader_finish((gp_reader *)source, err);
}

gp_tensor_source *gp_reader_source(gp_reader *input) {
    input->source = (gp_tensor_source){.data = input->tensor.data,
                                       .sequential = is_sequential(input),
                                       .coded = input->rows,
                                       .decoders = input->rows ? input->rows->threads : 0,
                                       .held = gp_reader_bytes(input),
                                       .fetch = fetch,
                                       .finish = finish};
    return &input->source;
}
