/* Writing OpenEXR: one part of scan lines, with ZIP compression. The library goes back to fill in
 * its table of chunks, so the file is made in memory. */
#include "src/formats/exr/internal.h"

#include "kernels/base/pool.h"
#include "kernels/math/sample.h"
#include "src/formats/metadata/texts.h"

#include <stdlib.h>

enum { DEFAULT_LEVEL = 4, CHUNKS_FOR_EACH_THREAD = 4 };

typedef struct encoder {
    const gp_tensor *tensor;
    int channels;
    const char *names[4];
    exr_context_t exr;
    char *bytes;
    size_t size, capacity;
    exr_encode_pipeline_t *pipelines; /* one for each chunk that is packed at a time */
    atomic_int status;
} encoder;

static int64_t write_bytes(exr_const_context_t exr, void *stream, const void *bytes, uint64_t size,
                           uint64_t offset, exr_stream_error_func_ptr_t report) {
    encoder *e = stream;
    if (offset + size > e->capacity) {
        char *larger = realloc(e->bytes, 2 * (offset + size));
        if (!larger)
            return -1;
        e->bytes = larger;
        e->capacity = 2 * (offset + size);
    }
    memcpy(e->bytes + offset, bytes, size);
    e->size = offset + size > e->size ? offset + size : e->size;
    return (int64_t)size;
}

/* A tensor's samples are stored as they are. */
static void pack_row(const encoder *e, uint8_t *to, int64_t y, int channel) {
    const gp_desc *desc = &e->tensor->desc;
    const int size = gp_dtype_size(desc->dtype);
    const int64_t first = y * desc->shape[1] * e->channels;
    const bool multiplies = desc->meaning.image && desc->meaning.alpha && !desc->meaning.labels &&
                            gp_dtype_kind(desc->dtype) == 'f' && channel < e->channels - 1;
    const char *samples = e->tensor->data;
    for (int64_t x = 0, i = first; x < desc->shape[1]; x++, i += e->channels) {
        if (multiplies)
            gp_sample_store(desc->dtype, to, x,
                            gp_sample_load(desc->dtype, samples, i + channel) *
                                gp_sample_load(desc->dtype, samples, i + e->channels - 1));
        else if (size == 2)
            memcpy(to + 2 * x, samples + 2 * (i + channel), 2);
        else
            memcpy(to + 4 * x, samples + 4 * (i + channel), 4);
    }
}

/* The library has put the channels in the order of their names. */
static exr_result_t pack_chunk(exr_encode_pipeline_t *pipeline) {
    const encoder *e = pipeline->encoding_user_data;
    const int64_t pitch = e->tensor->desc.shape[1] * gp_dtype_size(e->tensor->desc.dtype);
    pipeline->packed_bytes = (uint64_t)(pitch * e->channels * pipeline->chunk.height);
    for (int place = 0; place < e->channels; place++) {
        int channel = 0;
        while (strcmp(e->names[channel], pipeline->channels[place].channel_name) != 0)
            channel++;
        for (int64_t y = 0; y < pipeline->chunk.height; y++)
            pack_row(e, (uint8_t *)pipeline->packed_buffer + (y * e->channels + place) * pitch,
                     pipeline->chunk.start_y + y, channel);
    }
    return EXR_ERR_SUCCESS;
}

static exr_result_t prepare_chunk(encoder *e, int y, exr_encode_pipeline_t *pipeline) {
    exr_chunk_info_t info;
    exr_result_t status = gp_exr.exr_write_scanline_chunk_info(e->exr, 0, y, &info);
    if (status ||
        (status =
             (pipeline->channels ? gp_exr.exr_encoding_update
                                 : gp_exr.exr_encoding_initialize)(e->exr, 0, &info, pipeline)) ||
        (status = gp_exr.exr_encoding_choose_default_routines(e->exr, 0, pipeline)))
        return status;
    for (int c = 0; c < e->channels; c++) /* The library only checks that there is one. */
        pipeline->channels[c].encode_from_ptr = e->tensor->data;
    pipeline->encoding_user_data = e;
    pipeline->convert_and_pack_fn = pack_chunk;
    pipeline->yield_until_ready_fn = pipeline->write_fn = NULL;
    return status;
}

static void compress_chunk(void *context, int64_t index, int worker) {
    encoder *e = context;
    const exr_result_t status = gp_exr.exr_encoding_run(e->exr, 0, &e->pipelines[index]);
    if (status)
        e->status = status;
}

/* A chunk that would not shrink is stored as it is. */
static exr_result_t write_chunk(const encoder *e, const exr_encode_pipeline_t *chunk) {
    const bool shrank = chunk->compress_fn && chunk->compressed_bytes < chunk->packed_bytes;
    return gp_exr.exr_write_scanline_chunk(e->exr, 0, chunk->chunk.start_y,
                                           shrank ? chunk->compressed_buffer : chunk->packed_buffer,
                                           shrank ? chunk->compressed_bytes : chunk->packed_bytes);
}

static exr_result_t write_chunks(encoder *e, const gp_write_options *options) {
    const gp_desc *desc = &e->tensor->desc;
    int32_t lines = 1;
    gp_exr.exr_get_scanlines_per_chunk(e->exr, 0, &lines);
    const int threads = gp_write_threads(options, gp_desc_bytes(desc) / desc->shape[0] * lines * 3 *
                                                      CHUNKS_FOR_EACH_THREAD);
    const int room = threads * CHUNKS_FOR_EACH_THREAD;
    if (!(e->pipelines = calloc((size_t)room, sizeof *e->pipelines)))
        return EXR_ERR_OUT_OF_MEMORY;
    for (int y = 0, count; y < desc->shape[0] && !e->status;) {
        for (count = 0; count < room && y < desc->shape[0] && !e->status; count++, y += lines)
            e->status = prepare_chunk(e, y, &e->pipelines[count]);
        if (!e->status)
            gp_run_tasks(threads, count, compress_chunk, e);
        for (int i = 0; i < count && !e->status; i++)
            e->status = write_chunk(e, &e->pipelines[i]);
    }
    for (int i = 0; i < room; i++)
        gp_exr.exr_encoding_destroy(e->exr, &e->pipelines[i]);
    free(e->pipelines);
    return e->status;
}

static exr_result_t write_header(encoder *e, int level) {
    const gp_desc *desc = &e->tensor->desc;
    const exr_pixel_type_t type = desc->dtype == GP_F16   ? EXR_PIXEL_HALF
                                  : desc->dtype == GP_F32 ? EXR_PIXEL_FLOAT
                                                          : EXR_PIXEL_UINT;
    exr_result_t status = gp_exr.exr_set_longname_support(e->exr, 1);
    if (status || (status = gp_exr.exr_add_part(e->exr, NULL, EXR_STORAGE_SCANLINE, &(int){0})) ||
        (status = gp_exr.exr_initialize_required_attr_simple(
             e->exr, 0, (int32_t)desc->shape[1], (int32_t)desc->shape[0],
             level ? EXR_COMPRESSION_ZIP : EXR_COMPRESSION_NONE)) ||
        (level && (status = gp_exr.exr_set_zip_compression_level(e->exr, 0, level))))
        return status;
    static const char *const colours[2][4] = {{"Y", "A"}, {"R", "G", "B", "A"}};
    gp_span names = gp_blob_span(e->tensor, GP_BLOB_CHANNELS);
    for (int c = 0; c < e->channels && !status; c++) {
        e->names[c] =
            names.size ? (const char *)gp_take_string(&names).at : colours[e->channels > 2][c];
        status = gp_exr.exr_add_channel(e->exr, 0, e->names[c], type, EXR_PERCEPTUALLY_LOGARITHMIC,
                                        1, 1);
    }
    return status || (status = gp_exr_write_attributes(e->exr, e->tensor))
               ? status
               : gp_exr.exr_write_header(e->exr);
}

int gp_exr_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err) {
    const int rc = gp_exr_load(err);
    if (rc < 0)
        return rc;
    encoder e = {tensor, .channels = (int)gp_desc_length(&tensor->desc, 'c')};
    exr_context_initializer_t settings = gp_exr_settings(&e);
    settings.write_fn = write_bytes;
    exr_result_t status =
        gp_exr.exr_start_write(&e.exr, "output", EXR_WRITE_FILE_DIRECTLY, &settings);
    if (!status && !(status = write_header(&e, gp_compression(options, DEFAULT_LEVEL))))
        status = write_chunks(&e, options);
    const exr_result_t finished = gp_exr.exr_finish(&e.exr);
    status = status ? status : finished;
    if (!status)
        fwrite(e.bytes, 1, e.size, file);
    free(e.bytes);
    if (status == EXR_ERR_OUT_OF_MEMORY || status == EXR_ERR_WRITE_IO)
        return GP_FAIL_MEMORY(err);
    return status ? GP_FAIL(err, GP_EDATA, "OpenEXR cannot hold it: %s",
                            gp_exr.exr_get_default_error_message(status))
                  : GP_OK;
}
