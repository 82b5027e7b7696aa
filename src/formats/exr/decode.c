/* The chunks of one layer, decoded side by side. */
#include "src/formats/exr/internal.h"

#include "kernels/base/pool.h"
#include "kernels/math/sample.h"

#include <stdlib.h>

typedef struct decoder {
    exr_const_context_t exr;
    const gp_exr_layer *layer;
    const gp_desc *desc;
    char *samples;
    exr_attr_box2i_t data, display;
    bool tiled;
    int64_t chunk_width, chunk_height, across;
    exr_decode_pipeline_t *pipelines; /* one for each worker */
    atomic_int status;
} decoder;

static void copy_row(const decoder *d, char *to, const uint8_t *from, int size, int64_t count) {
    const int64_t stride = d->layer->count;
    if (size < gp_dtype_size(d->desc->dtype)) {
        for (int64_t x = 0; x < count; x++)
            ((float *)to)[x * stride] = gp_from_f16((uint16_t)gp_little(from + 2 * x, 2));
    } else if (size == 2) {
        for (int64_t x = 0; x < count; x++)
            memcpy(to + 2 * x * stride, from + 2 * x, 2);
    } else {
        for (int64_t x = 0; x < count; x++)
            memcpy(to + 4 * x * stride, from + 4 * x, 4);
    }
}

/* A chunk has a row of each channel in turn. `left` and `top` are its place in the picture, and
 * may lie outside that. */
static void place_chunk(const decoder *d, const exr_decode_pipeline_t *chunk, int64_t left,
                        int64_t top) {
    const gp_desc *desc = d->desc;
    const int64_t width = chunk->chunk.width;
    const gp_range shown = {gp_max(-left, 0), gp_min(width, desc->shape[1] - left)};
    const int64_t pitch = (int64_t)chunk->chunk.unpacked_size / chunk->chunk.height;
    for (int c = 0; c < d->layer->count && gp_length(shown) > 0; c++) {
        const int size = (uint8_t)chunk->channels[d->layer->channels[c]].bytes_per_element;
        const uint8_t *from = (const uint8_t *)chunk->unpacked_buffer + shown.begin * size;
        for (int before = 0; before < d->layer->channels[c]; before++)
            from += width * chunk->channels[before].bytes_per_element;
        for (int64_t y = gp_max(-top, 0); y < gp_min(chunk->chunk.height, desc->shape[0] - top);
             y++) {
            const int64_t pixel = (top + y) * desc->shape[1] + left + shown.begin;
            copy_row(d, d->samples + (pixel * d->layer->count + c) * gp_dtype_size(desc->dtype),
                     from + y * pitch, size, gp_length(shown));
        }
    }
}

/* The library's own unpacking cannot leave out part of a chunk. */
static exr_result_t leave_planar(exr_decode_pipeline_t *pipeline) {
    return EXR_ERR_SUCCESS;
}

static exr_result_t unpack_chunk(const decoder *d, const exr_chunk_info_t *info,
                                 exr_decode_pipeline_t *pipeline) {
    const int part = d->layer->part;
    exr_result_t status =
        (pipeline->channels ? gp_exr.exr_decoding_update
                            : gp_exr.exr_decoding_initialize)(d->exr, part, info, pipeline);
    if (status || (status = gp_exr.exr_decoding_choose_default_routines(d->exr, part, pipeline)))
        return status;
    if (info->height < 1 || !info->packed_size ||
        (info->compression == EXR_COMPRESSION_NONE && info->packed_size != info->unpacked_size))
        return EXR_ERR_CORRUPT_CHUNK;
    if (info->packed_size == info->unpacked_size) /* Version 3.1 would still decode it as B44. */
        pipeline->decompress_fn = NULL;
    pipeline->unpack_and_convert_fn = leave_planar;
    return gp_exr.exr_decoding_run(d->exr, part, pipeline);
}

static void decode_chunk(void *context, int64_t index, int worker) {
    decoder *d = context;
    const int column = (int)(index % d->across);
    const int row = (int)(index / d->across);
    const int64_t y = d->data.min.y + row * d->chunk_height;
    exr_chunk_info_t info;
    exr_result_t status = d->status;
    if (!status)
        status =
            d->tiled
                ? gp_exr.exr_read_tile_chunk_info(d->exr, d->layer->part, column, row, 0, 0, &info)
                : gp_exr.exr_read_scanline_chunk_info(d->exr, d->layer->part, (int)y, &info);
    if (status || (status = unpack_chunk(d, &info, &d->pipelines[worker])))
        d->status = status;
    else
        place_chunk(d, &d->pipelines[worker],
                    d->data.min.x + column * d->chunk_width - d->display.min.x,
                    y - d->display.min.y);
}

/* Returns how many chunks there are, or 0 if the header is damaged. */
static int64_t find_chunks(decoder *d) {
    const int part = d->layer->part;
    exr_storage_t storage = EXR_STORAGE_SCANLINE;
    uint32_t tile[2] = {1, 1};
    int32_t lines = 1;
    gp_exr.exr_get_data_window(d->exr, part, &d->data);
    gp_exr.exr_get_display_window(d->exr, part, &d->display);
    gp_exr.exr_get_storage(d->exr, part, &storage);
    if ((d->tiled = storage == EXR_STORAGE_TILED))
        gp_exr.exr_get_tile_descriptor(d->exr, part, &tile[0], &tile[1], NULL, NULL);
    else
        gp_exr.exr_get_scanlines_per_chunk(d->exr, part, &lines);
    const int64_t width = (int64_t)d->data.max.x - d->data.min.x + 1;
    d->chunk_width = d->tiled ? tile[0] : width;
    d->chunk_height = d->tiled ? tile[1] : (int64_t)lines;
    if (d->chunk_width < 1 || d->chunk_height < 1)
        return 0;
    d->across = gp_ceil_div(width, d->chunk_width);
    return d->across * gp_ceil_div((int64_t)d->data.max.y - d->data.min.y + 1, d->chunk_height);
}

static int fail_decoding(const decoder *d, gp_error *err) {
    exr_compression_t compression = EXR_COMPRESSION_NONE;
    gp_exr.exr_get_compression(d->exr, d->layer->part, &compression);
    if (d->status ==
        EXR_ERR_OUT_OF_MEMORY) /* OpenEXR 3.3 also says so of a chunk that is too long. */
        return GP_FAIL(err, GP_EMEMORY, "the OpenEXR is damaged, or memory ran out");
    if (compression >= EXR_COMPRESSION_DWAA &&
        OPENEXR_VERSION_MAJOR * 100 + OPENEXR_VERSION_MINOR < 302)
        return GP_FAIL(
            err, GP_EDATA,
            "this version of OpenEXRCore cannot decode its DWA compression; save it with "
            "ZIP or PIZ, or build gpuproc with OpenEXR 3.2 or later");
    return GP_FAIL(err, GP_EDATA, "the OpenEXR is cut short or damaged: %s",
                   gp_exr.exr_get_default_error_message(d->status));
}

int gp_exr_decode(exr_const_context_t exr, const gp_exr_layer *layer, const gp_desc *desc,
                  void *samples, gp_error *err) {
    enum { BUFFERS = 3 }; /* that a worker keeps, each of a chunk's size */
    decoder d = {exr, layer, desc, .samples = samples};
    const int64_t chunks = find_chunks(&d);
    if (chunks < 1)
        return GP_FAIL(err, GP_EDATA, "the OpenEXR is damaged: its chunks have no size");
    uint64_t chunk_bytes = 0;
    gp_exr.exr_get_chunk_unpacked_size(exr, layer->part, &chunk_bytes);
    const int threads = gp_memory_cap() ? 1 : (int)gp_clamp(chunks, 1, gp_limits_own_threads());
    const int rc =
        gp_memory_check(chunk_bytes > INT32_MAX ? INT64_MAX : (int64_t)chunk_bytes * BUFFERS, err);
    if (rc < 0)
        return rc;
    if (!(d.pipelines = calloc((size_t)threads, sizeof *d.pipelines)))
        return GP_FAIL_MEMORY(err);
    if (memcmp(&d.data, &d.display, sizeof d.data) != 0)
        memset(samples, 0, (size_t)gp_desc_bytes(desc));
    gp_run_tasks(threads, chunks, decode_chunk, &d);
    for (int i = 0; i < threads; i++)
        gp_exr.exr_decoding_destroy(exr, &d.pipelines[i]);
    free(d.pipelines);
    return d.status ? fail_decoding(&d, err) : GP_OK;
}
