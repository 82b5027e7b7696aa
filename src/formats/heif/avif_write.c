/* Writing AVIF, through libavif and libaom. */
#include "src/formats/heif/avif.h"

#include "src/formats/channels.h"
#include "src/formats/frame_writing.h"
#include "src/formats/heif/container.h"

#include <stdlib.h>

#define FAILED "libavif cannot encode it"

enum { SPEED = 8, TICKS = 1000, BYTES_FOR_EACH_SAMPLE = 32 };

typedef struct encoder {
    gp_frame_writer base;
    FILE *file;
    avifEncoder *library;
    avifImage *image;
    gp_buffer colours; /* of a grey picture */
    double owed;
    int64_t plays; /* of an animation, if the library cannot write that; otherwise 0 */
} encoder;

static avifRWData borrow(gp_blob blob) {
    return (avifRWData){(uint8_t *)blob.data, blob.size};
}

static void set_colours(avifImage *image, const gp_tensor *tensor, bool lossless) {
    const uint8_t *cicp = tensor->colour.cicp;
    const bool has_profile = !cicp[0] && tensor->metadata[GP_BLOB_ICC].data;
    if (has_profile)
        image->icc = borrow(tensor->metadata[GP_BLOB_ICC]);
    image->colorPrimaries = cicp[0]       ? cicp[0]
                            : has_profile ? GP_CICP_UNSPECIFIED
                                          : GP_PRIMARIES_SRGB;
    image->transferCharacteristics = cicp[0]       ? cicp[1]
                                     : has_profile ? GP_CICP_UNSPECIFIED
                                                   : GP_TRANSFER_SRGB;
    image->matrixCoefficients =
        lossless && image->yuvFormat != AVIF_PIXEL_FORMAT_YUV400 ? AVIF_MATRIX_COEFFICIENTS_IDENTITY
        : cicp[0] == GP_PRIMARIES_BT2020 ? AVIF_MATRIX_COEFFICIENTS_BT2020_NCL
                                         : AVIF_MATRIX_COEFFICIENTS_BT601;
    image->yuvRange = AVIF_RANGE_FULL;
}

static void set_orientation(avifImage *image, int orientation) {
    for (int place = 4 * 3 - 1; place > 0; place--) {
        const int turns = place % 4;
        const int mirror = place / 4;
        if (gp_avif_orientations[turns][mirror] != orientation)
            continue;
        image->transformFlags =
            (turns ? AVIF_TRANSFORM_IROT : 0) | (mirror ? AVIF_TRANSFORM_IMIR : 0);
        image->irot.angle = (uint8_t)turns;
        *gp_avif_mirror(image) = mirror == 2;
    }
}

/* Fewer programs read 12 bits than 10, so those are for pictures that need them. */
static avifImage *make_image(const gp_tensor *tensor, const gp_write_options *options) {
    const gp_desc *desc = &tensor->desc;
    const int depth = desc->dtype == GP_U8                                              ? 8
                      : tensor->bits == 12 || (options->lossless && tensor->bits != 10) ? 12
                                                                                        : 10;
    const bool subsampled = !options->lossless && options->quality <= GP_MOST_SUBSAMPLED_QUALITY;
    avifImage *image =
        gp_avif.avifImageCreate((uint32_t)desc->shape[1], (uint32_t)desc->shape[0], (uint32_t)depth,
                                gp_desc_colours(desc) == 1 ? AVIF_PIXEL_FORMAT_YUV400
                                : subsampled               ? AVIF_PIXEL_FORMAT_YUV420
                                                           : AVIF_PIXEL_FORMAT_YUV444);
    if (image) {
        set_colours(image, tensor, options->lossless);
        set_orientation(image, tensor->orientation);
        image->exif = borrow(tensor->metadata[GP_BLOB_EXIF]);
        image->xmp = borrow(tensor->metadata[GP_BLOB_XMP]);
    }
    return image;
}

/* libaom gives other bytes on one thread than on any greater number. Alpha is always exact. */
static void set_up(avifEncoder *library, const gp_tensor *first, const gp_write_options *options) {
    library->maxThreads = (int)gp_max(gp_write_threads(options, 1 << 20), 2);
    library->speed = SPEED;
    library->timescale = TICKS;
    library->autoTiling = AVIF_TRUE;
#if AVIF_VERSION_MAJOR >= 1
    library->quality = options->lossless ? AVIF_QUALITY_LOSSLESS : options->quality;
    library->qualityAlpha = AVIF_QUALITY_LOSSLESS;
    library->repetitionCount = (int)gp_min(first->timing.plays, INT32_MAX) - 1;
#else
    library->minQuantizer = library->maxQuantizer =
        options->lossless ? 0
                          : ((100 - options->quality) * AVIF_QUANTIZER_WORST_QUALITY + 50) / 100;
    library->minQuantizerAlpha = library->maxQuantizerAlpha = 0;
#endif
}

static int spread_grey(encoder *e, const gp_tensor *frame, gp_error *err) {
    const gp_desc *desc = &frame->desc;
    const int alpha = desc->meaning.alpha;
    const int64_t pixels = desc->shape[0] * desc->shape[1];
    const int rc =
        gp_buffer_reserve(&e->colours, pixels * (3 + alpha) * gp_dtype_size(desc->dtype), err);
    for (int64_t i = 0; rc == GP_OK && i < pixels; i++) {
        for (int c = 0; c < 3 + alpha; c++)
            gp_level_store(desc->dtype, e->colours.data, i * (3 + alpha) + c,
                           gp_level_load(desc->dtype, frame->data, i * (1 + alpha) + c / 3));
    }
    return rc;
}

/* A frame may not be shown for no time. */
static int add_frame(gp_frame_writer *writer, const gp_tensor *frame, gp_error *err) {
    encoder *e = (encoder *)writer;
    const bool grey = gp_desc_colours(&frame->desc) == 1;
    const int rc = grey ? spread_grey(e, frame, err) : GP_OK;
    if (rc < 0)
        return rc;
    const avifRGBImage rgb =
        gp_avif_rgb(e->image, &frame->desc, grey ? e->colours.data : (void *)frame->data);
    avifResult result = gp_avif.avifImageRGBToYUV(e->image, &rgb);
    if (result == AVIF_RESULT_OK)
        result = gp_avif.avifEncoderAddImage(
            e->library, e->image,
            (uint64_t)gp_max(gp_frame_ticks(frame, TICKS, INT32_MAX, &e->owed), 1),
            frame->timing.known ? AVIF_ADD_IMAGE_FLAG_NONE : AVIF_ADD_IMAGE_FLAG_SINGLE);
    return gp_avif_check(result, FAILED, &e->library->diag, err);
}

static int finish(gp_frame_writer *writer, gp_error *err) {
    const encoder *e = (encoder *)writer;
    avifRWData bytes = AVIF_DATA_EMPTY;
    const int rc = gp_avif_check(gp_avif.avifEncoderFinish(e->library, &bytes), FAILED,
                                 &e->library->diag, err);
    if (rc == GP_OK && e->plays)
        gp_heif_put_with_plays(bytes.data, bytes.size, e->plays, e->file);
    else if (rc == GP_OK)
        fwrite(bytes.data, 1, bytes.size, e->file);
    gp_avif.avifRWDataFree(&bytes);
    return rc;
}

static void destroy(gp_frame_writer *writer) {
    encoder *e = (encoder *)writer;
    if (e->library)
        gp_avif.avifEncoderDestroy(e->library);
    if (e->image) {
        e->image->icc = e->image->exif = e->image->xmp = (avifRWData)AVIF_DATA_EMPTY;
        gp_avif.avifImageDestroy(e->image);
    }
    gp_buffer_free(&e->colours);
    free(e);
}

int gp_avif_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                         gp_frame_writer **writer, gp_error *err) {
    const gp_desc *desc = &first->desc;
    if (desc->shape[0] * desc->shape[1] > (int64_t)AVIF_DEFAULT_IMAGE_SIZE_LIMIT)
        return GP_FAIL(err, GP_EDATA,
                       "libavif could not read back more than %d pixels; write jxl or tif",
                       AVIF_DEFAULT_IMAGE_SIZE_LIMIT);
    int rc = gp_avif_load(err);
    if (rc < 0 || (rc = gp_memory_check(gp_desc_count(desc) * BYTES_FOR_EACH_SAMPLE, err)) < 0)
        return rc;
    encoder *e = malloc(sizeof *e);
    if (!e)
        return GP_FAIL_MEMORY(err);
    *e = (encoder){{add_frame, finish, destroy},
                   file,
                   gp_avif.avifEncoderCreate(),
                   .image = make_image(first, options)};
    *writer = &e->base;
    if (!e->library || !e->image)
        return GP_FAIL_MEMORY(err);
    set_up(e->library, first, options);
    if (AVIF_VERSION_MAJOR < 1 && first->timing.known && first->timing.frames > 1)
        e->plays = first->timing.plays;
    return GP_OK;
}

int gp_avif_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    return gp_write_as_one_frame(gp_avif_write_frames, file, tensor, options, err);
}
