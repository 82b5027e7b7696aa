/* Reading HEIC, through the system's libheif. It may link an encoder under the GPL, so it is never
 * linked or passed on. */
#include "src/core/library.h"
#include "src/formats/channels.h"
#include "src/formats/exif.h"
#include "src/formats/format.h"
#include "src/formats/heif/container.h"
#include "src/formats/sequence.h"

#include <libheif/heif.h>
#include <pthread.h>
#include <stdlib.h>

/* clang-format off */
#define CALLS(X) \
    X(heif_init) X(heif_get_version) X(heif_context_alloc) X(heif_context_free) \
    X(heif_context_set_max_decoding_threads) X(heif_context_read_from_memory_without_copy) \
    X(heif_context_get_number_of_top_level_images) X(heif_context_get_primary_image_ID) \
    X(heif_context_get_list_of_top_level_image_IDs) X(heif_context_get_image_handle) \
    X(heif_image_handle_release) X(heif_image_handle_get_width) X(heif_image_handle_get_height) \
    X(heif_image_handle_has_alpha_channel) X(heif_image_handle_is_premultiplied_alpha) \
    X(heif_image_handle_get_luma_bits_per_pixel) \
    X(heif_image_handle_get_raw_color_profile_size) X(heif_image_handle_get_raw_color_profile) \
    X(heif_image_handle_get_nclx_color_profile) X(heif_nclx_color_profile_free) \
    X(heif_image_handle_get_list_of_metadata_block_IDs) X(heif_image_handle_get_metadata_type) \
    X(heif_image_handle_get_metadata_content_type) X(heif_image_handle_get_metadata_size) \
    X(heif_image_handle_get_metadata) \
    X(heif_decode_image) X(heif_image_release) X(heif_image_get_width) X(heif_image_get_height) \
    X(heif_image_get_bits_per_pixel_range) X(heif_image_get_plane_readonly)
/* clang-format on */

typedef struct heif_image_handle picture;

static struct { CALLS(GP_CALL_POINTER) } libheif;

typedef struct opened {
    struct heif_context *context;
    heif_item_id *ids; /* The primary picture's is the first. */
} opened;

static bool sniff(const uint8_t *bytes, size_t size) {
    return gp_has_iso_brand(bytes, size, "heicheixhevcheimheismif1msf1");
}

/* Phones keep adding kinds of auxiliary pictures, which an older library may refuse. */
static int check(struct heif_error status, gp_error *err) {
    if (status.code == heif_error_Ok)
        return GP_OK;
    return GP_FAIL(err, GP_EDATA, "the HEIC is damaged, or too new for libheif %s: %s",
                   libheif.heif_get_version(), status.message);
}

static void close_file(void *opaque) {
    opened *file = opaque;
    if (file->context)
        libheif.heif_context_free(file->context);
    free(file->ids);
    free(file);
}

static int read_colours(const picture *handle, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    const size_t size = libheif.heif_image_handle_get_raw_color_profile_size(handle);
    void *profile = malloc(size + 1);
    int rc = profile ? GP_OK : GP_FAIL_MEMORY(err);
    if (rc == GP_OK && size &&
        (rc = check(libheif.heif_image_handle_get_raw_color_profile(handle, profile), err)) ==
            GP_OK)
        rc = gp_source_keep_profile(source, profile, size, tensor, err);
    free(profile);
    struct heif_color_profile_nclx *codes = NULL;
    if (libheif.heif_image_handle_get_nclx_color_profile(handle, &codes).code == heif_error_Ok)
        gp_heif_name_colours((int)codes->color_primaries, (int)codes->transfer_characteristics,
                             tensor);
    if (codes)
        libheif.heif_nclx_color_profile_free(codes);
    return rc;
}

static int read_block(const picture *handle, heif_item_id id, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    const bool exif = strcmp(libheif.heif_image_handle_get_metadata_type(handle, id), "Exif") == 0;
    if (!exif && (tensor->metadata[GP_BLOB_XMP].data ||
                  strcmp(libheif.heif_image_handle_get_metadata_content_type(handle, id),
                         "application/rdf+xml") != 0)) {
        gp_omit(source->omissions, GP_OMITS_METADATA, "its other metadata");
        return GP_OK;
    }
    const size_t size = libheif.heif_image_handle_get_metadata_size(handle, id);
    uint8_t *bytes = malloc(size + 1);
    int rc = bytes ? check(libheif.heif_image_handle_get_metadata(handle, id, bytes), err)
                   : GP_FAIL_MEMORY(err);
    if (rc == GP_OK)
        rc = exif ? gp_exif_keep_boxed(source, (gp_span){bytes, size}, tensor, err)
                  : gp_blob_append(source->blobs, GP_BLOB_XMP, bytes, size, tensor, err);
    free(bytes);
    return rc;
}

static int read_metadata(const picture *handle, const gp_source *source, gp_tensor *tensor,
                         gp_error *err) {
    heif_item_id ids[16];
    const int count =
        libheif.heif_image_handle_get_list_of_metadata_block_IDs(handle, NULL, ids, GP_COUNT(ids));
    int rc = read_colours(handle, source, tensor, err);
    for (int i = 0; i < count && rc == GP_OK; i++)
        rc = read_block(handle, ids[i], source, tensor, err);
    return rc;
}

static int copy_pixels(const struct heif_image *image, const gp_desc *desc, char *to,
                       gp_error *err) {
    int stride = 0;
    const uint8_t *from =
        libheif.heif_image_get_plane_readonly(image, heif_channel_interleaved, &stride);
    const int bits = libheif.heif_image_get_bits_per_pixel_range(image, heif_channel_interleaved);
    const int64_t pitch = gp_desc_bytes(desc) / desc->shape[0];
    if (!from || stride < pitch || bits < 1 || bits > 16 ||
        libheif.heif_image_get_height(image, heif_channel_interleaved) != desc->shape[0] ||
        libheif.heif_image_get_width(image, heif_channel_interleaved) != desc->shape[1])
        return GP_FAIL(err, GP_EDATA,
                       "the HEIC's picture is not of the size that its header gives");
    for (int64_t y = 0; y < desc->shape[0]; y++)
        memcpy(to + y * pitch, from + y * stride, (size_t)pitch);
    uint16_t *levels = (uint16_t *)to;
    for (int64_t i = desc->dtype == GP_U16 ? gp_desc_count(desc) : 0; i-- > 0;)
        levels[i] = (uint16_t)gp_level_stretch(levels[i], (1U << bits) - 1, UINT16_MAX);
    return GP_OK;
}

/* The library crops and turns the picture. HEIC's own boxes say how, and its EXIF does not count.
 */
static int decode(const picture *handle, const gp_desc *desc, void *samples, gp_error *err) {
    static const enum heif_chroma chromas[2][2] = {
        {heif_chroma_interleaved_RGB, heif_chroma_interleaved_RGBA},
        {heif_chroma_interleaved_RRGGBB_LE, heif_chroma_interleaved_RRGGBBAA_LE}};
    struct heif_image *image = NULL;
    int rc = gp_memory_check(gp_desc_bytes(desc) * 3, err);
    if (rc == GP_OK)
        rc = check(libheif.heif_decode_image(handle, &image, heif_colorspace_RGB,
                                             chromas[desc->dtype == GP_U16][desc->meaning.alpha],
                                             NULL),
                   err);
    if (rc < 0)
        return rc;
    rc = copy_pixels(image, desc, samples, err);
    libheif.heif_image_release(image);
    if (rc == GP_OK && desc->meaning.alpha &&
        libheif.heif_image_handle_is_premultiplied_alpha(handle))
        gp_divide_by_alpha((gp_premultiplied){desc->dtype, 4, 3, 3}, samples,
                           desc->shape[0] * desc->shape[1]);
    return rc;
}

static int read_picture(void *opaque, int64_t index, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    const opened *file = opaque;
    picture *handle = NULL;
    int rc =
        check(libheif.heif_context_get_image_handle(file->context, file->ids[index], &handle), err);
    if (rc < 0)
        return rc;
    const int bits = libheif.heif_image_handle_get_luma_bits_per_pixel(handle);
    const gp_desc desc =
        gp_desc_image(bits > 8 ? GP_U16 : GP_U8, libheif.heif_image_handle_get_height(handle),
                      libheif.heif_image_handle_get_width(handle),
                      libheif.heif_image_handle_has_alpha_channel(handle) ? 4 : 3);
    tensor->bits = bits > 8 ? bits : 0;
    tensor->lossy = true;
    if ((rc = gp_source_check_limits(source, &desc, 0, err)) == GP_OK &&
        (rc = gp_source_allocate(source, &desc, tensor, err)) == GP_OK &&
        (rc = read_metadata(handle, source, tensor, err)) == GP_OK && !source->header_only)
        rc = decode(handle, &desc, source->samples->data, err);
    libheif.heif_image_handle_release(handle);
    return rc;
}

static void start_library(void) {
    libheif.heif_init(NULL);
}

static int list_pictures(opened *file, const gp_source *source, gp_sequence *sequence,
                         gp_error *err) {
    const int count = libheif.heif_context_get_number_of_top_level_images(file->context);
    if (!(file->ids = calloc((size_t)count + 1, sizeof *file->ids)))
        return GP_FAIL_MEMORY(err);
    heif_item_id primary = 0;
    const int rc = check(libheif.heif_context_get_primary_image_ID(file->context, &primary), err);
    sequence->count =
        libheif.heif_context_get_list_of_top_level_image_IDs(file->context, file->ids, count);
    int64_t planes = sequence->count;
    for (int i = 0; i < sequence->count; i++) {
        picture *handle = NULL;
        if (!libheif.heif_context_get_image_handle(file->context, file->ids[i], &handle).code) {
            planes += libheif.heif_image_handle_has_alpha_channel(handle) != 0;
            libheif.heif_image_handle_release(handle);
        }
        if (file->ids[i] == primary) {
            memmove(file->ids + 1, file->ids, (size_t)i * sizeof primary);
            file->ids[0] = primary;
        }
    }
    gp_heif_survey(source, planes);
    if (gp_has_iso_brand(source->bytes, source->size, "msf1"))
        gp_omit(source->omissions, GP_OMITS_DATA, "its sequence of frames");
    return rc;
}

static int open_file(const gp_source *source, gp_sequence *sequence, gp_error *err) {
    static gp_library library = {"HEIC files",   GP_HEIF_SONAME,        GP_HEIF_PACKAGE,
                                 "GPUPROC_HEIF", CALLS(GP_CALL_SYMBOL), .addresses = &libheif};
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    int rc = gp_library_load(&library, err);
    if (rc < 0)
        return rc;
    pthread_once(&started, start_library);
    opened *file = sequence->decoder = calloc(1, sizeof *file);
    if (!file || !(file->context = libheif.heif_context_alloc()))
        return GP_FAIL_MEMORY(err);
    const int threads = gp_limits_own_threads();
    libheif.heif_context_set_max_decoding_threads(file->context, threads > 1 ? threads : 0);
    rc = check(libheif.heif_context_read_from_memory_without_copy(file->context, source->bytes,
                                                                  source->size, NULL),
               err);
    return rc < 0 ? rc : list_pictures(file, source, sequence, err);
}

static int read_heic(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_sequence sequence = {.read = read_picture, .close = close_file, .separate = true};
    return gp_sequence_read(&sequence, open_file(source, &sequence, err), source, tensor, err);
}

const gp_format gp_format_heic = {"heic", "heic heif hif", sniff, .read = read_heic,
                                  .has_pages = true};
