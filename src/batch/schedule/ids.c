#include "src/batch/schedule/ids.h"

#include "kernels/math/sample.h"
#include "src/io/fetch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { CHUNK = 8192 };

const gp_format *gp_ids_format(const char *path) {
    const gp_format *format = gp_format_by_name(path);
    if (!format)
        return gp_path_extension(path) && !gp_output_is_direct(path) ? NULL : &gp_format_npy;
    return format->write_header && (!format->holds_vectors || format->dtype == GP_I32) ? format
                                                                                       : NULL;
}

static int open_given(gp_ids *ids, gp_error *err) {
    gp_desc raw = {0};
    char *path = gp_split_raw_argument(ids->files.given, &raw);
    if (!path)
        return GP_FAIL_MEMORY(err);
    const gp_reader_options hint = {&raw,
                                    .format = gp_format_by_name(path) ? NULL : &gp_format_csv};
    const int rc = gp_reader_open(&ids->given, path, hint, err);
    free(path);
    if (rc < 0)
        return rc;
    const gp_desc *desc = &ids->given.tensor.desc;
    if (gp_dtype_kind(desc->dtype) == 'f' && ids->given.format != &gp_format_csv)
        return GP_FAIL(err, GP_EDATA, "ids are integers, such as i32 or i64, not %s",
                       gp_dtype_names[desc->dtype]);
    if (gp_desc_count(desc) != ids->rows)
        return GP_FAIL(err, GP_EDATA,
                       "there are %" PRId64 " ids (shape %s) for %" PRId64 " vectors",
                       gp_desc_count(desc), gp_desc_shape_text(desc).text, ids->rows);
    return gp_tensor_is_dense(&ids->given.tensor) ? GP_OK : gp_reader_fetch_all(&ids->given, err);
}

/* The vectors' shape without its last axis; in a vector file, rows of one. */
static gp_writer sink_for(const char *path, const gp_desc *vectors) {
    const gp_format *format = gp_ids_format(path);
    gp_desc desc = {.dtype = format->holds_vectors ? format->dtype : GP_I64, .rank = vectors->rank};
    memcpy(desc.shape, vectors->shape, sizeof desc.shape);
    desc.shape[desc.rank - 1] = 1;
    desc.rank -= desc.rank > 1 && !format->holds_vectors;
    return (gp_writer){.path = path, .format = format, .tensor = {.desc = desc}};
}

int gp_ids_open(gp_ids *ids, const gp_link *link, const gp_step *step, gp_error *err) {
    ids->files = link->id_files;
    ids->rows = gp_desc_count(&link->plan.out) / gp_desc_width(&link->plan.out);
    ids->centroids = step->residual.book.count;
    if (ids->files.found)
        ids->found = sink_for(ids->files.found, &link->plan.out);
    const int rc = ids->files.given ? open_given(ids, err) : GP_OK;
    return gp_error_context(err, rc, "--ids", ids->files.given);
}

static int read_chunk(gp_ids *ids, gp_range rows, int32_t *out, gp_error *err) {
    const gp_tensor *tensor = &ids->given.tensor;
    const gp_dtype dtype = tensor->desc.dtype;
    int64_t fetched[CHUNK];
    const int rc = tensor->data ? GP_OK : gp_reader_fetch(&ids->given, rows, fetched, err);
    const void *samples = tensor->data ? tensor->data : fetched;
    for (int64_t row = rows.begin; rc == GP_OK && row < rows.end; row++) {
        const int64_t i = tensor->data ? gp_tensor_index(tensor, row) : row - rows.begin;
        const double value = gp_sample_load_wide(dtype, samples, i);
        /* Text is read as float64, which holds whole numbers exactly below 2^53. */
        if (dtype == GP_F64 && !(value == floor(value) && fabs(value) < 0x1p53))
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has %.15g, but ids are whole numbers up to %" PRId64,
                           row, value, ids->centroids - 1);
        const int64_t id = dtype == GP_I64 ? ((const int64_t *)samples)[i] : (int64_t)value;
        if (id < -1 || id >= ids->centroids)
            return GP_FAIL(err, GP_EDATA,
                           "row %" PRId64 " has id %" PRId64 ", but the %" PRId64
                           " centroids have ids 0 to %" PRId64 ", and -1 stands for none",
                           row, id, ids->centroids, ids->centroids - 1);
        *out++ = (int32_t)id;
    }
    return rc;
}

int gp_ids_read(gp_ids *ids, gp_range rows, int32_t *out, gp_error *err) {
    int rc = GP_OK;
    for (int64_t row = rows.begin; row < rows.end && rc == GP_OK; row += CHUNK, out += CHUNK)
        rc = read_chunk(ids, (gp_range){row, gp_min(row + CHUNK, rows.end)}, out, err);
    return gp_error_context(err, rc, "--ids", ids->files.given);
}

int gp_ids_finish(gp_ids *ids, gp_error *err) {
    return gp_error_context(err, gp_reader_finish(&ids->given, err), "--ids", ids->files.given);
}

int gp_ids_write(gp_ids *ids, gp_range rows, const int32_t *found, gp_error *err) {
    gp_writer *sink = &ids->found;
    int64_t converted[CHUNK];
    int rc = GP_OK;
    while (sink->path && sink->given < rows.end && rc == GP_OK) {
        const int32_t *next = found + (sink->given - rows.begin);
        const int64_t count = gp_min(CHUNK, rows.end - sink->given);
        for (int64_t i = 0; i < count; i++)
            converted[i] = next[i];
        rc = gp_writer_put(sink, sink->tensor.desc.dtype == GP_I32 ? (const void *)next : converted,
                           count, err);
    }
    return rc;
}

int gp_ids_close(gp_ids *ids, gp_commit *commit, int status, gp_error *err) {
    if (status == GP_OK)
        status = gp_error_context(err, gp_reader_check_unchanged(&ids->given, status, err), "--ids",
                                  ids->files.given);
    gp_reader_free(&ids->given);
    return gp_writer_close(&ids->found, commit, status, err);
}
