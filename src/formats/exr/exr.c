/* Reading OpenEXR. Each layer is one of the file's arrays. */
#include "src/formats/exr/internal.h"

#include "src/formats/channels.h"

#include <stdlib.h>

typedef struct opened {
    gp_span bytes;
    exr_context_t exr;
    gp_exr_layer *layers;
} opened;

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "v/1\1");
}

static int64_t read_bytes(exr_const_context_t exr, void *stream, void *out, uint64_t size,
                          uint64_t offset, exr_stream_error_func_ptr_t report) {
    gp_span rest = ((const opened *)stream)->bytes;
    gp_take(&rest, offset);
    size = size < rest.size ? size : rest.size;
    memcpy(out, rest.at, size);
    return (int64_t)size;
}

static int64_t count_bytes(exr_const_context_t exr, void *stream) {
    return (int64_t)((const opened *)stream)->bytes.size;
}

static void close_file(void *opaque) {
    opened *file = opaque;
    gp_exr.exr_finish(&file->exr);
    free(file->layers);
    free(file);
}

static int check_part(exr_const_context_t exr, int part, const exr_attr_chlist_t *list,
                      const gp_source *source, gp_error *err) {
    exr_storage_t storage = EXR_STORAGE_SCANLINE;
    exr_tile_level_mode_t levels = EXR_TILE_ONE_LEVEL;
    gp_exr.exr_get_storage(exr, part, &storage);
    if (storage != EXR_STORAGE_SCANLINE && storage != EXR_STORAGE_TILED)
        return GP_FAIL(err, GP_EDATA, "deep OpenEXR is not supported; flatten it first");
    for (int i = 0; i < list->num_channels; i++) {
        if (list->entries[i].x_sampling != 1 || list->entries[i].y_sampling != 1)
            return GP_FAIL(err, GP_EDATA,
                           "OpenEXR with subsampled channels is not supported; save it as RGB");
    }
    if (storage == EXR_STORAGE_TILED)
        gp_exr.exr_get_tile_descriptor(exr, part, NULL, NULL, &levels, NULL);
    if (levels != EXR_TILE_ONE_LEVEL)
        gp_omit(source->omissions, GP_OMITS_DATA, "its smaller levels");
    return GP_OK;
}

static gp_desc desc_of(const gp_exr_layer *layer, const exr_attr_chlist_t *list,
                       exr_attr_box2i_t window) {
    gp_dtype dtype = GP_F16;
    for (int i = 0; i < layer->count; i++) {
        const exr_pixel_type_t type = list->entries[layer->channels[i]].pixel_type;
        dtype = type == EXR_PIXEL_HALF ? dtype : type == EXR_PIXEL_UINT ? GP_U32 : GP_F32;
    }
    gp_desc desc = gp_desc_image(dtype, (int64_t)window.max.y - window.min.y + 1,
                                 (int64_t)window.max.x - window.min.x + 1, layer->count);
    desc.meaning.image = layer->picture;
    desc.meaning.alpha &= layer->picture;
    return desc;
}

/* The picture is the display window. A renderer may store less than that, or more. */
static int describe(exr_const_context_t exr, const gp_exr_layer *layer,
                    const exr_attr_chlist_t *list, const gp_source *source, gp_desc *desc,
                    gp_error *err) {
    exr_attr_box2i_t data;
    exr_attr_box2i_t display;
    if (gp_exr.exr_get_data_window(exr, layer->part, &data) ||
        gp_exr.exr_get_display_window(exr, layer->part, &display))
        return GP_FAIL(err, GP_EDATA, "the OpenEXR header has no windows");
    if (data.min.x < display.min.x || data.min.y < display.min.y || data.max.x > display.max.x ||
        data.max.y > display.max.y)
        gp_omit(source->omissions, GP_OMITS_DATA, "its pixels outside the display window");
    if (display.min.x || display.min.y)
        gp_omit(source->omissions, GP_OMITS_METADATA, "the origin of its display window");
    const gp_desc stored = desc_of(layer, list, data);
    *desc = desc_of(layer, list, display);
    const int rc = gp_source_check_limits(source, &stored, 0, err);
    return rc < 0 ? rc : gp_source_check_limits(source, desc, 0, err);
}

static int keep_names(const gp_exr_layer *layer, const exr_attr_chlist_t *list,
                      const gp_source *source, gp_tensor *tensor, gp_error *err) {
    int rc = GP_OK;
    if (layer->picture && layer->named)
        gp_omit(source->omissions, GP_OMITS_METADATA, "the name of its layer");
    for (int i = 0; i < layer->count && !layer->picture && rc == GP_OK; i++) {
        const char *name = list->entries[layer->channels[i]].name.str;
        rc = gp_blob_append(source->blobs, GP_BLOB_CHANNELS, name, strlen(name) + 1, tensor, err);
    }
    return rc;
}

static void settle_alpha(const gp_source *source, gp_desc *desc) {
    const int channels = (int)gp_desc_length(desc, 'c');
    if (source->picture.premultiplied) {
        desc->meaning.premultiplied = true;
        desc->meaning.alpha = false;
        return;
    }
    gp_omit(source->omissions, GP_OMITS_ENCODING, "its premultiplied alpha");
    if (!source->header_only)
        gp_divide_by_alpha((gp_premultiplied){desc->dtype, channels, channels - 1, channels - 1},
                           source->samples->data, desc->shape[0] * desc->shape[1]);
}

static int read_layer(void *opaque, const gp_array *array, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    const opened *file = opaque;
    const gp_exr_layer *layer = &file->layers[array->index];
    const exr_attr_chlist_t *list = NULL;
    exr_compression_t compression = EXR_COMPRESSION_NONE;
    gp_exr.exr_get_channels(file->exr, layer->part, &list);
    gp_exr.exr_get_compression(file->exr, layer->part, &compression);
    tensor->lossy = compression > EXR_COMPRESSION_PXR24;
    gp_desc desc;
    int rc = check_part(file->exr, layer->part, list, source, err);
    if (rc < 0 || (rc = describe(file->exr, layer, list, source, &desc, err)) < 0 ||
        (rc = gp_source_allocate(source, &desc, tensor, err)) < 0 ||
        (rc = keep_names(layer, list, source, tensor, err)) < 0 ||
        (rc = gp_exr_read_attributes(file->exr, layer->part, source, tensor, err)) < 0)
        return rc;
    if (!source->header_only)
        rc = gp_exr_decode(file->exr, layer, &desc, source->samples->data, err);
    if (rc == GP_OK && desc.meaning.alpha)
        settle_alpha(source, &tensor->desc);
    return rc;
}

static int list_layers(const gp_source *source, gp_arrays *arrays, gp_error *err) {
    int rc = gp_exr_load(err);
    if (rc < 0)
        return rc;
    opened *file = arrays->file = malloc(sizeof *file);
    if (!file)
        return GP_FAIL_MEMORY(err);
    *file = (opened){.bytes = {source->bytes, source->size}};
    exr_context_initializer_t settings = gp_exr_settings(file);
    settings.read_fn = read_bytes;
    settings.size_fn = count_bytes;
    settings.flags = EXR_CONTEXT_FLAG_DISABLE_CHUNK_RECONSTRUCTION;
    int parts = 0;
    exr_result_t status = gp_exr.exr_start_read(&file->exr, "input", &settings);
    if (status || (status = gp_exr.exr_get_count(file->exr, &parts)))
        return GP_FAIL(err, GP_EDATA,
                       "the OpenEXR header is cut short, damaged, or names a compression that this "
                       "version of the library lacks: %s",
                       gp_exr.exr_get_default_error_message(status));
    for (int part = 0; part < parts && rc == GP_OK; part++)
        rc = gp_exr_list_layers(file->exr, part, &file->layers, arrays, err);
    return rc;
}

static int read_exr(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_arrays arrays = {.noun = "layer", .read = read_layer, .close = close_file};
    return gp_arrays_read(&arrays, list_layers(source, &arrays, err), source, tensor, err);
}

const gp_format gp_format_exr = {.name = "exr",
                                 .extensions = "exr",
                                 .takes = GP_TAKES_COMPRESSION,
                                 .sniff = sniff,
                                 .read = read_exr,
                                 .write = gp_exr_write,
                                 .holds = {.image_bits = 32,
                                           .floats = true,
                                           .light = true,
                                           .max_side = INT32_MAX / 16,
                                           .resolution = true,
                                           .blobs = GP_BLOB_BIT(GP_BLOB_TEXT) |
                                                    GP_BLOB_BIT(GP_BLOB_CHANNELS) |
                                                    GP_BLOB_BIT(GP_BLOB_NATIVE)},
                                 .has_arrays = true};
