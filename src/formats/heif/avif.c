/* Reading AVIF, still or animated. */
#include "src/formats/heif/avif.h"

#include "src/formats/channels.h"
#include "src/formats/exif.h"
#include "src/formats/heif/container.h"
#include "src/formats/sequence.h"

#define DAMAGED "the AVIF is cut short or damaged"

enum { LONGEST_SIDE = 32768 }; /* that libavif reads by default */

static bool sniff(const uint8_t *bytes, size_t size) {
    return gp_has_iso_brand(bytes, size, "avifavis");
}

static avifCropRect shown_part(const avifImage *image, const gp_source *source) {
    const avifCropRect whole = {0, 0, image->width, image->height};
    avifCropRect part;
    if (!(image->transformFlags & AVIF_TRANSFORM_CLAP))
        return whole;
    if (gp_avif.avifCropRectConvertCleanApertureBox(&part, &image->clap, image->width,
                                                    image->height, image->yuvFormat,
                                                    &(avifDiagnostics){0}))
        return part;
    gp_omit(source->omissions, GP_OMITS_METADATA, "its invalid crop");
    return whole;
}

static int read_metadata(const avifImage *image, const gp_source *source, gp_tensor *tensor,
                         gp_error *err) {
    const avifPixelAspectRatioBox shape = image->pasp;
    int rc = gp_source_keep_profile(source, image->icc.data, image->icc.size, tensor, err);
    gp_heif_name_colours(image->colorPrimaries, image->transferCharacteristics, tensor);
    if (rc == GP_OK && image->exif.size)
        rc = gp_exif_keep(source, image->exif.data, image->exif.size, tensor, err);
    if (image->transformFlags & AVIF_TRANSFORM_PASP && shape.hSpacing && shape.vSpacing &&
        shape.hSpacing != shape.vSpacing && tensor->desc.resolution.x == tensor->desc.resolution.y)
        tensor->desc.resolution = (gp_resolution){shape.vSpacing, shape.hSpacing, GP_PER_NOTHING};
    return rc < 0 ? rc
                  : gp_blob_append(source->blobs, GP_BLOB_XMP, image->xmp.data, image->xmp.size,
                                   tensor, err);
}

static void keep_only_grey(const gp_desc *desc, void *samples) {
    const int alpha = desc->meaning.alpha;
    for (int64_t i = 0; i < desc->shape[0] * desc->shape[1]; i++) {
        for (int c = 0; c <= alpha; c++)
            gp_level_store(desc->dtype, samples, i * (1 + alpha) + c,
                           gp_level_load(desc->dtype, samples, i * (3 + alpha) + 3L * c));
    }
}

static int convert(const avifImage *image, avifCropRect part, const gp_desc *desc, void *samples,
                   gp_error *err) {
    avifImage *view = gp_avif.avifImageCreateEmpty();
    avifResult result =
        view ? gp_avif.avifImageSetViewRect(view, image, &part) : AVIF_RESULT_OUT_OF_MEMORY;
    if (result == AVIF_RESULT_OK) {
        avifRGBImage rgb = gp_avif_rgb(view, desc, samples);
        result = gp_avif.avifImageYUVToRGB(view, &rgb);
    }
    if (view)
        gp_avif.avifImageDestroy(view);
    if (result == AVIF_RESULT_OK && gp_desc_colours(desc) == 1)
        keep_only_grey(desc, samples);
    return gp_avif_check(result, "its colours cannot be converted to RGB", &(avifDiagnostics){0},
                         err);
}

static gp_desc desc_of(const avifDecoder *decoder, avifCropRect part) {
    const avifImage *image = decoder->image;
    return gp_desc_image(image->depth > 8 ? GP_U16 : GP_U8, part.height, part.width,
                         (image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400 ? 1 : 3) +
                             !!decoder->alphaPresent);
}

static int decode(avifDecoder *decoder, int64_t index, const gp_source *source, gp_tensor *tensor,
                  gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    const int64_t room =
        desc->shape[0] * desc->shape[1] * (3 + desc->meaning.alpha) * gp_dtype_size(desc->dtype);
    int rc = gp_memory_check(2 * room, err);
    if (rc < 0 || (rc = gp_buffer_reserve(source->samples, room, err)) < 0 ||
        (rc = gp_avif_check(gp_avif.avifDecoderNthImage(decoder, (uint32_t)index), DAMAGED,
                            &decoder->diag, err)) < 0)
        return rc;
    const avifCropRect part = shown_part(decoder->image, source);
    const gp_desc decoded = desc_of(decoder, part);
    if (decoded.dtype != desc->dtype || !gp_desc_same_shape(&decoded, desc))
        return GP_FAIL(err, GP_EDATA, DAMAGED ": its picture is not what its header says");
    tensor->data = source->samples->data;
    return convert(decoder->image, part, desc, source->samples->data, err);
}

/* The header does not say whether the picture is exact. Only RGB or grey can be, so those are taken
 * to be. */
static int read_frame(void *opaque, int64_t index, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    avifDecoder *decoder = opaque;
    avifImage *image = decoder->image;
    const gp_desc desc = desc_of(decoder, shown_part(image, source));
    int rc = gp_source_check_limits(source, &desc, 0, err);
    if (rc < 0 || (rc = gp_tensor_describe(tensor, &desc, err)) < 0 ||
        (rc = read_metadata(image, source, tensor, err)) < 0)
        return rc;
    tensor->bits = image->depth > 8 ? (int)image->depth : 0;
    tensor->lossy = image->matrixCoefficients != AVIF_MATRIX_COEFFICIENTS_IDENTITY &&
                    image->yuvFormat != AVIF_PIXEL_FORMAT_YUV400;
    avifImageTiming timing;
    if (decoder->imageCount > 1 &&
        gp_avif.avifDecoderNthImageTiming(decoder, (uint32_t)index, &timing) == AVIF_RESULT_OK)
        tensor->timing.seconds = timing.duration;
    if (!source->header_only && (rc = decode(decoder, index, source, tensor, err)) < 0)
        return rc;
    const int turns = image->transformFlags & AVIF_TRANSFORM_IROT ? image->irot.angle % 4 : 0;
    const int mirror =
        image->transformFlags & AVIF_TRANSFORM_IMIR ? 1 + *gp_avif_mirror(image) % 2 : 0;
    gp_source_orient(source, tensor, gp_avif_orientations[turns][mirror]);
    return GP_OK;
}

static void close_decoder(void *decoder) {
    gp_avif.avifDecoderDestroy(decoder);
}

static int open_file(const gp_source *source, gp_sequence *sequence, gp_error *err) {
    int rc = gp_avif_load(err);
    if (rc < 0)
        return rc;
    avifDecoder *decoder = sequence->decoder = gp_avif.avifDecoderCreate();
    if (!decoder)
        return GP_FAIL_MEMORY(err);
    decoder->maxThreads = gp_limits_own_threads();
    decoder->strictFlags = AVIF_STRICT_DISABLED;
    avifResult result = gp_avif.avifDecoderSetIOMemory(decoder, source->bytes, source->size);
    if (result == AVIF_RESULT_OK)
        result = gp_avif.avifDecoderParse(decoder);
    if ((rc = gp_avif_check(result, DAMAGED, &decoder->diag, err)) < 0)
        return rc;
    sequence->count = decoder->imageCount;
    sequence->plays = gp_heif_plays(source);
    gp_heif_survey(source, 1 + !!decoder->alphaPresent);
    if (decoder->image->alphaPremultiplied)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its premultiplied alpha");
    return GP_OK;
}

static int read_avif(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_sequence sequence = {.read = read_frame, .close = close_decoder};
    return gp_sequence_read(&sequence, open_file(source, &sequence, err), source, tensor, err);
}

const gp_format gp_format_avif = {.name = "avif",
                                  .extensions = "avif",
                                  .takes = GP_TAKES_QUALITY | GP_TAKES_LOSSLESS,
                                  .sniff = sniff,
                                  .read = read_avif,
                                  .write = gp_avif_write,
                                  .write_frames = gp_avif_write_frames,
                                  .has_frames = true,
                                  .holds = {.image_bits = 16,
                                            .max_side = LONGEST_SIDE,
                                            .cicp = true,
                                            .blobs = GP_BLOB_BIT(GP_BLOB_ICC) |
                                                     GP_BLOB_BIT(GP_BLOB_EXIF) |
                                                     GP_BLOB_BIT(GP_BLOB_XMP)}};
