/* WebP, through libwebp. */
#include "src/formats/format.h"

#include "src/core/size.h"
#include "src/formats/channels.h"
#include "src/formats/exif.h"

#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

enum { LOSSLESS_LEVEL = 1 };

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "RIFF") && size >= 12 && memcmp(bytes + 8, "WEBP", 4) == 0;
}

static int fail_damaged(gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "the WebP is cut short or damaged");
}

/* An animation's first frame may cover only part of the canvas, which is transparent. */
static int read_frame(const gp_source *source, const WebPDemuxer *file, const WebPIterator *frame,
                      gp_tensor *tensor, gp_error *err) {
    const int64_t width = WebPDemuxGetI(file, WEBP_FF_CANVAS_WIDTH);
    const int64_t height = WebPDemuxGetI(file, WEBP_FF_CANVAS_HEIGHT);
    const bool covers = frame->width == width && frame->height == height;
    const int channels =
        frame->has_alpha || !covers || WebPDemuxGetI(file, WEBP_FF_FORMAT_FLAGS) & ALPHA_FLAG ? 4
                                                                                              : 3;
    const gp_desc desc = gp_desc_image(GP_U8, height, width, channels);
    if (gp_max(width, height) > WEBP_MAX_DIMENSION)
        return GP_FAIL(err, GP_EDATA,
                       "its header promises the shape %s, but WebP's sides go up to %d",
                       gp_desc_shape_text(&desc).text, WEBP_MAX_DIMENSION);
    int rc = gp_source_admit(source, &desc, 0, err); /* one colour takes no bits at all */
    if (rc < 0 || (rc = gp_source_allocate(source, &desc, tensor, err)) < 0 || source->header_only)
        return rc;
    uint8_t *canvas = source->samples->data;
    if (!covers)
        memset(canvas, 0, (size_t)gp_desc_bytes(&desc));
    const int64_t offset = (frame->y_offset * width + frame->x_offset) * channels;
    const bool decoded = (channels == 4 ? WebPDecodeRGBAInto : WebPDecodeRGBInto)(
        frame->fragment.bytes, frame->fragment.size, canvas + offset,
        (size_t)(gp_desc_bytes(&desc) - offset), (int)width * channels);
    return decoded ? GP_OK : fail_damaged(err);
}

static int read_metadata(const gp_source *source, const WebPDemuxer *file, gp_tensor *tensor,
                         gp_error *err) {
    WebPChunkIterator found;
    if (WebPDemuxGetChunk(file, "EXIF", 1, &found))
        gp_exif_turn_upright(tensor, found.chunk.bytes, found.chunk.size);
    if (WebPDemuxGetI(file, WEBP_FF_FRAME_COUNT) > 1)
        tensor->warning = GP_FIRST_FRAME;
    return WebPDemuxGetChunk(file, "ICCP", 1, &found)
               ? gp_source_keep_profile(source, found.chunk.bytes, found.chunk.size, tensor, err)
               : GP_OK;
}

static int read_webp(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    WebPDemuxer *file = WebPDemux(&(WebPData){source->bytes, source->size});
    WebPIterator frame;
    int rc = file && WebPDemuxGetFrame(file, 1, &frame)
                 ? read_frame(source, file, &frame, tensor, err)
                 : fail_damaged(err);
    if (rc == GP_OK)
        rc = read_metadata(source, file, tensor, err);
    WebPDemuxDelete(file);
    return rc;
}

/* WebP has no grey. */
static int import_pixels(WebPPicture *picture, const gp_tensor *tensor, gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    const gp_channel_change change = gp_channels_change(desc, 3 + desc->alpha, (double[3]){0});
    const int64_t pixels = desc->shape[0] * desc->shape[1];
    const uint8_t *samples = tensor->data;
    gp_buffer widened = {0};
    if (change.from != change.to) {
        if (gp_buffer_reserve(&widened, pixels * change.to, err) < 0)
            return GP_EDATA;
        gp_channels_convert(&change, widened.data, samples, pixels);
        samples = widened.data;
    }
    const bool imported = (desc->alpha ? WebPPictureImportRGBA : WebPPictureImportRGB)(
        picture, samples, picture->width * change.to);
    gp_buffer_free(&widened);
    return imported ? GP_OK : GP_FAIL_MEMORY(err);
}

static int encode(WebPMemoryWriter *coded, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    WebPConfig config;
    WebPPicture picture;
    if (!WebPConfigPreset(&config, WEBP_PRESET_DEFAULT, (float)options->quality) ||
        !WebPPictureInit(&picture))
        return GP_FAIL(err, GP_EDATA, "libwebp is of another version than gpuproc was built for");
    if (options->lossless)
        WebPConfigLosslessPreset(&config, gp_compression(options, LOSSLESS_LEVEL));
    config.exact = picture.use_argb = options->lossless;
    picture.height = (int)tensor->desc.shape[0];
    picture.width = (int)tensor->desc.shape[1];
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = coded;
    int rc = import_pixels(&picture, tensor, err);
    if (rc == GP_OK && !WebPEncode(&config, &picture))
        rc = picture.error_code < VP8_ENC_ERROR_PARTITION0_OVERFLOW
                 ? GP_FAIL_MEMORY(err)
                 : GP_FAIL(err, GP_EDATA, "too much detail for one WebP; lower --quality");
    WebPPictureFree(&picture);
    return rc;
}

static int write_with_profile(FILE *file, const WebPData *coded, const gp_tensor *tensor,
                              gp_error *err) {
    WebPMux *mux = WebPMuxCreate(coded, false);
    WebPData whole = {0};
    const bool joined = WebPMuxSetChunk(mux, "ICCP", &(WebPData){tensor->icc, tensor->icc_size},
                                        false) == WEBP_MUX_OK &&
                        WebPMuxAssemble(mux, &whole) == WEBP_MUX_OK;
    if (joined)
        fwrite(whole.bytes, 1, whole.size, file);
    WebPDataClear(&whole);
    WebPMuxDelete(mux);
    return joined ? GP_OK : GP_FAIL_MEMORY(err);
}

static int write_webp(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_error *err) {
    WebPMemoryWriter coded;
    WebPMemoryWriterInit(&coded);
    int rc = encode(&coded, tensor, options, err);
    if (rc == GP_OK && tensor->icc && gp_desc_length(&tensor->desc, 'c') >= 3)
        rc = write_with_profile(file, &(WebPData){coded.mem, coded.size}, tensor, err);
    else if (rc == GP_OK)
        fwrite(coded.mem, 1, coded.size, file);
    WebPMemoryWriterClear(&coded);
    return rc;
}

const gp_format gp_format_webp = {.name = "webp",
                                  .extensions = "webp",
                                  .sniff = sniff,
                                  .read = read_webp,
                                  .write = write_webp,
                                  .image_bits = 8,
                                  .max_side = WEBP_MAX_DIMENSION};
