#include "src/io/writer.h"

#include "src/formats/raw.h"

static int open_files(gp_writer *writer, gp_error *err) {
    int rc = writer->output.file ? GP_OK : gp_atomic_file_open(&writer->output, writer->path, err);
    if (rc < 0 || !writer->companion_path)
        return rc;
    rc = gp_atomic_file_open(&writer->companion, writer->companion_path, err);
    writer->options.companion = writer->companion.file;
    writer->options.companion_name = gp_path_name(writer->companion_path);
    return gp_error_context(err, rc, "its data file", writer->companion_path);
}

/* Returns `status`, unless writing has failed. */
static int flush_files(gp_writer *writer, int status, gp_error *err) {
    if (writer->companion.file && gp_atomic_file_flush(&writer->companion, GP_OK, err) < 0)
        return gp_error_context(err, GP_ESYSTEM, "its data file", writer->companion_path);
    return writer->output.file ? gp_atomic_file_flush(&writer->output, status, err) : status;
}

static int put_plain(gp_writer *writer, const void *samples, gp_range range, gp_error *err) {
    const gp_desc *desc = &writer->tensor.desc;
    int rc = writer->output.file ? GP_OK : gp_atomic_file_open(&writer->output, writer->path, err);
    if (rc == GP_OK && range.begin == 0)
        rc = writer->format->write_header(writer->format, writer->output.file, desc, err);
    if (rc < 0)
        return rc;
    gp_plain_write(writer->format, writer->output.file, desc, samples, range);
    return gp_atomic_file_flush(&writer->output, GP_OK, err);
}

static int put_rows(gp_writer *writer, const void *samples, gp_range range, gp_error *err) {
    int rc = GP_OK;
    if (!writer->rows && (rc = open_files(writer, err)) == GP_OK)
        rc = writer->format->write_rows(writer->output.file, &writer->tensor, &writer->options,
                                        &writer->rows, err);
    if (rc == GP_OK && !writer->options.coded)
        rc = gp_rows_write(writer->rows, samples,
                           gp_length(range) * gp_dtype_size(writer->tensor.desc.dtype), err);
    return flush_files(writer, rc, err);
}

static int put_frame(gp_writer *writer, gp_error *err) {
    const gp_tensor *frame = &writer->tensor;
    const bool animated = frame->timing.known;
    const bool last = animated ? writer->given == gp_desc_count(&frame->desc) * frame->timing.frames
                               : !frame->later_pages;
    int rc = GP_OK;
    if (!writer->frames && (rc = open_files(writer, err)) == GP_OK)
        rc = (animated ? writer->format->write_frames : writer->format->write_pages)(
            writer->output.file, frame, &writer->options, &writer->frames, err);
    if (rc == GP_OK)
        rc = writer->frames->add(writer->frames, frame, err);
    if (rc == GP_OK && last)
        rc = writer->frames->finish(writer->frames, err);
    return flush_files(writer, rc, err);
}

static int put_encoded(gp_writer *writer, const void *samples, gp_range range, gp_error *err) {
    gp_tensor *tensor = &writer->tensor;
    const int64_t count = gp_desc_count(&tensor->desc);
    const int64_t size = gp_dtype_size(tensor->desc.dtype);
    int rc;
    tensor->data = samples;
    if (gp_length(range) < count) {
        if ((rc = gp_buffer_reserve(&writer->collected, count * size, err)) < 0)
            return rc;
        memcpy((char *)writer->collected.data + range.begin * size, samples,
               (size_t)(gp_length(range) * size));
        tensor->data = writer->collected.data;
    }
    if (range.end < count)
        return GP_OK;
    if (tensor->timing.known || tensor->later_pages || writer->frames)
        return put_frame(writer, err);
    if ((rc = open_files(writer, err)) < 0)
        return rc;
    return flush_files(
        writer, writer->format->write(writer->output.file, tensor, &writer->options, err), err);
}

static bool goes_by_rows(const gp_writer *writer) {
    const gp_format *format = writer->format;
    return format->write_rows &&
           !(format->needs_whole && format->needs_whole(&writer->tensor, &writer->options));
}

int gp_writer_check_room(const gp_writer *writer, gp_error *err) {
    if (!writer->format->write_header || writer->output.file)
        return GP_OK;
    const int64_t bytes = gp_plain_bytes(writer->format, &writer->tensor.desc);
    return gp_error_context(err, gp_check_room(writer->path, bytes, err), "cannot write",
                            writer->path);
}

int gp_writer_put(gp_writer *writer, const void *samples, int64_t count, gp_error *err) {
    const int64_t begin = writer->given % gp_max(gp_desc_count(&writer->tensor.desc), 1);
    const gp_range range = {begin, begin + count};
    writer->given += count;
    writer->output.replacing = writer->companion.replacing = writer->replacing;
    const gp_format *format = writer->format;
    const int rc = (format->write_header   ? put_plain
                    : goes_by_rows(writer) ? put_rows
                                           : put_encoded)(writer, samples, range, err);
    return gp_error_context(err, rc, "cannot write", writer->path);
}

void gp_writer_turn_page(gp_writer *writer, const gp_desc *desc) {
    writer->tensor =
        (gp_tensor){*desc, gp_view_dense(desc), .later_pages = writer->tensor.later_pages - 1};
    writer->given = 0;
}

static int put(gp_tensor_sink *sink, const void *samples, int64_t count, gp_error *err) {
    return gp_writer_put((gp_writer *)sink, samples, count, err);
}

static void queue_encoding(gp_tensor_sink *sink, const void *samples) {
    gp_writer *writer = (gp_writer *)sink;
    writer->picture = gp_encoder_add(writer->encoder, writer->format, samples, &writer->tensor.desc,
                                     writer->options.quality);
}

static bool finish_encoding(gp_tensor_sink *sink, gp_device *device) {
    gp_writer *writer = (gp_writer *)sink;
    if (gp_encoder_finish(writer->encoder, device, writer->format, writer->picture, &writer->coded))
        writer->options.coded = &writer->coded;
    return writer->options.coded;
}

gp_tensor_sink *gp_writer_sink(gp_writer *writer) {
    const gp_format *format = writer->format;
    const bool encodes =
        writer->encoder && gp_encoder_takes(&writer->tensor, format, &writer->options);
    if (!writer->options.quality)
        writer->options.quality = GP_DEFAULT_QUALITY;
    writer->sink = (gp_tensor_sink){.collects = !format->write_header && !goes_by_rows(writer),
                                    .coded = goes_by_rows(writer),
                                    .put = put,
                                    .queue_encoding = encodes ? queue_encoding : NULL,
                                    .finish_encoding = finish_encoding};
    return &writer->sink;
}

int gp_writer_close(gp_writer *writer, gp_commit *commit, int status, gp_error *err) {
    gp_rows_close(writer->rows);
    writer->rows = NULL;
    if (writer->frames)
        writer->frames->destroy(writer->frames);
    writer->frames = NULL;
    gp_blob_buffers_free(&writer->blobs);
    gp_buffer_free(&writer->collected);
    if (writer->companion.file)
        return gp_commit_add_pair(commit, &writer->output, writer->path, &writer->companion,
                                  writer->companion_path, status, err);
    return gp_commit_add(commit, &writer->output, writer->path, status, err);
}
