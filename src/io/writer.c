#include "src/io/writer.h"

#include "src/formats/raw.h"

static int open_files(gp_writer *sink, gp_error *err) {
    int rc = gp_atomic_file_open(&sink->output, sink->path, err);
    if (rc < 0 || !sink->companion_path)
        return rc;
    rc = gp_atomic_file_open(&sink->companion, sink->companion_path, err);
    sink->options.companion = sink->companion.file;
    sink->options.companion_name = gp_path_name(sink->companion_path);
    return gp_error_context(err, rc, "its data file", sink->companion_path);
}

static int put_plain(gp_writer *sink, const void *samples, gp_range range, gp_error *err) {
    const gp_desc *desc = &sink->tensor.desc;
    int rc = GP_OK;
    if (!sink->output.file &&
        ((rc = gp_atomic_file_open_sized(&sink->output, sink->path,
                                         gp_plain_bytes(sink->format, desc), err)) < 0 ||
         (rc = sink->format->write_header(sink->format, sink->output.file, desc, err)) < 0))
        return rc;
    gp_plain_write(sink->format, sink->output.file, desc, samples, range);
    return gp_atomic_file_flush(&sink->output, GP_OK, err);
}

static int put_rows(gp_writer *sink, const void *samples, gp_range range, gp_error *err) {
    int rc = GP_OK;
    if (!sink->rows && (rc = open_files(sink, err)) == GP_OK)
        rc = sink->format->write_rows(sink->output.file, &sink->tensor, &sink->options, &sink->rows,
                                      err);
    if (rc == GP_OK && !sink->options.coded)
        rc = gp_rows_write(sink->rows, samples,
                           gp_length(range) * gp_dtype_size(sink->tensor.desc.dtype), err);
    return sink->output.file ? gp_atomic_file_flush(&sink->output, rc, err) : rc;
}

static int put_encoded(gp_writer *sink, const void *samples, gp_range range, gp_error *err) {
    gp_tensor *tensor = &sink->tensor;
    const int64_t count = gp_desc_count(&tensor->desc);
    const int64_t size = gp_dtype_size(tensor->desc.dtype);
    int rc;
    tensor->data = samples;
    if (gp_length(range) < count) {
        if ((rc = gp_buffer_reserve(&sink->collected, count * size, err)) < 0)
            return rc;
        memcpy((char *)sink->collected.data + range.begin * size, samples,
               (size_t)(gp_length(range) * size));
        tensor->data = sink->collected.data;
    }
    if (range.end < count)
        return GP_OK;
    if ((rc = open_files(sink, err)) < 0)
        return rc;
    rc = sink->format->write(sink->output.file, tensor, &sink->options, err);
    if (sink->companion.file && gp_atomic_file_flush(&sink->companion, GP_OK, err) < 0)
        return gp_error_context(err, GP_EDATA, "its data file", sink->companion_path);
    return gp_atomic_file_flush(&sink->output, rc, err);
}

int gp_writer_put(gp_writer *sink, const void *samples, int64_t count, gp_error *err) {
    const gp_range range = {sink->given, sink->given + count};
    sink->given += count;
    sink->output.replacing = sink->companion.replacing = sink->replacing;
    if (sink->stack)
        return gp_stack_put(sink->stack, sink->slot, &sink->tensor.desc, samples, range, err);
    const gp_format *format = sink->format;
    const int rc = (format->write_header ? put_plain
                    : format->write_rows ? put_rows
                                         : put_encoded)(sink, samples, range, err);
    return gp_error_context(err, rc, "cannot write", sink->path);
}

int gp_writer_close(gp_writer *sink, gp_commit *commit, int status, gp_error *err) {
    gp_rows_close(sink->rows);
    sink->rows = NULL;
    gp_buffer_free(&sink->collected);
    if (sink->companion.file)
        return gp_commit_add_pair(commit, &sink->output, sink->path, &sink->companion,
                                  sink->companion_path, status, err);
    return gp_commit_add(commit, &sink->output, sink->path, status, err);
}
