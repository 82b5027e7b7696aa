/* WebP, through libwebp. */
#include "src/formats/format.h"

#include "kernels/base/size.h"
#include "src/formats/animation.h"
#include "src/formats/exif.h"

#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

enum { LOSSLESS_LEVEL = 1, LOSSY_FORMAT = 1, RIFF_HEAD = 12, CHUNK_HEAD = 8 };

/* The fields that start an ANMF chunk, and the bits of the last one. */
enum { FRAME_X = 0, FRAME_Y = 3, FRAME_MS = 12, FRAME_FLAGS = 15, FRAME_HEAD = 16 };
enum { DISPOSES = 1, REPLACES = 2 };

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "RIFF") && size >= 12 && memcmp(bytes + 8, "WEBP", 4) == 0;
}

static int fail_damaged(gp_error *err) {
    return GP_FAIL(err, GP_EDATA, "the WebP is cut short or damaged");
}

/* An animation's first frame may cover only part of the canvas, which is transparent. */
static int read_first(const gp_source *source, const WebPDemuxer *file, const WebPIterator *frame,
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
    WebPBitstreamFeatures features;
    tensor->lossy =
        WebPGetFeatures(frame->fragment.bytes, frame->fragment.size, &features) == VP8_STATUS_OK &&
        features.format == LOSSY_FORMAT;
    int rc = gp_source_check_limits(source, &desc, 0, err); /* one colour takes no bits at all */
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

/* Takes the chunk at `*at`, if it ends within `size` bytes, and moves past it. */
static bool next_chunk(const uint8_t *bytes, size_t size, size_t *at, gp_chunk *found) {
    if (*at + CHUNK_HEAD > size)
        return false;
    *found = (gp_chunk){bytes + *at, bytes + *at + CHUNK_HEAD, gp_little(bytes + *at + 4, 4)};
    if (found->size > size - *at - CHUNK_HEAD)
        return false;
    *at =
        (size_t)gp_min((int64_t)(*at + CHUNK_HEAD + found->size + found->size % 2), (int64_t)size);
    return true;
}

static bool is_bitstream(const gp_chunk *found) {
    return gp_chunk_is(found, "VP8 ") || gp_chunk_is(found, "VP8L");
}

static size_t riff_size(const gp_source *source) {
    return (size_t)gp_min(CHUNK_HEAD + (int64_t)gp_little(source->bytes + 4, 4),
                          (int64_t)source->size);
}

typedef struct frames {
    gp_animation base;
    size_t at;
} frames;

/* libwebp's own decoder of animations looks for each frame from the start of the file, which takes
 * quadratic time. */
static int read_frame(gp_animation *animation, const gp_source *source, gp_frame *frame,
                      gp_error *err) {
    gp_chunk found;
    do {
        if (!next_chunk(source->bytes, riff_size(source), &((frames *)animation)->at, &found))
            return GP_NO_MORE_MEMBERS;
    } while (!gp_chunk_is(&found, "ANMF"));
    /* Only the bitstream's own header gives the size, since ALPH may come before it. */
    int width = 0;
    int height = 0;
    gp_chunk part;
    for (size_t at = FRAME_HEAD; !width && next_chunk(found.data, found.size, &at, &part);) {
        if (is_bitstream(&part))
            WebPGetInfo(part.data, part.size, &width, &height);
    }
    if (!width || width > animation->desc.shape[1] || height > animation->desc.shape[0])
        return fail_damaged(err);
    animation->timing.seconds = gp_little(found.data + FRAME_MS, 3) / 1000.0;
    frame->x = 2L * gp_little(found.data + FRAME_X, 3);
    frame->y = 2L * gp_little(found.data + FRAME_Y, 3);
    frame->blends = !(found.data[FRAME_FLAGS] & REPLACES);
    frame->disposal = found.data[FRAME_FLAGS] & DISPOSES ? GP_DISPOSE_CLEAR : GP_DISPOSE_NONE;
    const gp_desc desc = gp_desc_image(GP_U8, height, width, 4);
    const int rc = gp_source_allocate(source, &desc, &frame->patch, err);
    if (rc < 0)
        return rc;
    return WebPDecodeRGBAInto(found.data + FRAME_HEAD, found.size - FRAME_HEAD,
                              source->samples->data, (size_t)gp_desc_bytes(&desc), width * 4)
               ? GP_OK
               : fail_damaged(err);
}

static void omit_frame_chunks(gp_omissions *omissions, const gp_chunk *frame) {
    size_t at = FRAME_HEAD;
    for (gp_chunk part; next_chunk(frame->data, frame->size, &at, &part);) {
        if (!is_bitstream(&part) && !gp_chunk_is(&part, "ALPH"))
            gp_omit_chunk(omissions, part.name);
    }
}

/* `exif` and `icc` are the data of the chunks that were used, or NULL. */
static void omit_chunks(const gp_source *source, const uint8_t *exif, const uint8_t *icc,
                        bool has_alpha) {
    gp_omissions *omissions = source->omissions;
    size_t at = RIFF_HEAD;
    int pictures = 0;
    for (gp_chunk found; next_chunk(source->bytes, riff_size(source), &at, &found);) {
        if (is_bitstream(&found)) {
            if (pictures++)
                gp_omit(omissions, GP_OMITS_DATA, "a second picture");
        } else if (gp_chunk_is(&found, "ANMF")) {
            omit_frame_chunks(omissions, &found);
        } else if (gp_chunk_is(&found, "ALPH")) {
            if (!has_alpha)
                gp_omit(omissions, GP_OMITS_DATA, "alpha that its header does not declare");
        } else if (gp_chunk_is(&found, "EXIF")) {
            gp_exif_omit(omissions, found.data, found.size, found.data == exif);
        } else if (gp_chunk_is(&found, "ICCP")) {
            if (found.data != icc)
                gp_omit(omissions, GP_OMITS_METADATA, "its colour profile");
        } else if (gp_chunk_is(&found, "XMP ")) {
            gp_omit(omissions, GP_OMITS_METADATA, "its XMP");
        } else if (!gp_chunk_is(&found, "VP8X") && !gp_chunk_is(&found, "ANIM")) {
            gp_omit_chunk(omissions, found.name);
        }
    }
    gp_omit_trailing(source, (int64_t)at);
}

/* Empty if the file has none, or if its header does not declare it. */
static WebPData find_chunk(const WebPDemuxer *file, const char *name) {
    WebPChunkIterator found;
    return WebPDemuxGetChunk(file, name, 1, &found) ? found.chunk : (WebPData){0};
}

static int read_rest(const gp_source *source, const WebPDemuxer *file, const WebPIterator *first,
                     gp_tensor *tensor, gp_error *err) {
    const WebPData exif = find_chunk(file, "EXIF");
    const WebPData icc = find_chunk(file, "ICCP");
    const int rc = gp_source_keep_profile(source, icc.bytes, icc.size, tensor, err);
    if (rc < 0)
        return rc;
    if (source->omissions)
        omit_chunks(source, exif.bytes, icc.bytes, tensor->desc.meaning.alpha);
    frames all = {{.read_frame = read_frame,
                   .frames = WebPDemuxGetI(file, WEBP_FF_FRAME_COUNT),
                   .orientation = gp_exif_orientation(exif.bytes, exif.size),
                   .timing = {.seconds = first->duration / 1000.0,
                              .plays = WebPDemuxGetI(file, WEBP_FF_LOOP_COUNT)}},
                  RIFF_HEAD};
    return gp_animation_read(&all.base, sizeof all, false, source, tensor, err);
}

static int read_webp(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    WebPDemuxer *file = WebPDemux(&(WebPData){source->bytes, source->size});
    WebPIterator frame;
    int rc = file && WebPDemuxGetFrame(file, 1, &frame)
                 ? read_first(source, file, &frame, tensor, err)
                 : fail_damaged(err);
    if (rc == GP_OK)
        rc = read_rest(source, file, &frame, tensor, err);
    WebPDemuxDelete(file);
    return rc;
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
    const bool alpha = tensor->desc.meaning.alpha;
    int rc = (alpha ? WebPPictureImportRGBA : WebPPictureImportRGB)(&picture, tensor->data,
                                                                    picture.width * (3 + alpha))
                 ? GP_OK
                 : GP_FAIL_MEMORY(err);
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
    const bool joined = WebPMuxSetChunk(mux, "ICCP",
                                        &(WebPData){tensor->metadata[GP_BLOB_ICC].data,
                                                    tensor->metadata[GP_BLOB_ICC].size},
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
    if (rc == GP_OK && tensor->metadata[GP_BLOB_ICC].data)
        rc = write_with_profile(file, &(WebPData){coded.mem, coded.size}, tensor, err);
    else if (rc == GP_OK)
        fwrite(coded.mem, 1, coded.size, file);
    WebPMemoryWriterClear(&coded);
    return rc;
}

const gp_format gp_format_webp = {.name = "webp",
                                  .extensions = "webp",
                                  .takes =
                                      GP_TAKES_QUALITY | GP_TAKES_LOSSLESS | GP_TAKES_COMPRESSION,
                                  .holds.blobs = GP_BLOB_BIT(GP_BLOB_ICC),
                                  .sniff = sniff,
                                  .read = read_webp,
                                  .write = write_webp,
                                  .holds.image_bits = 8,
                                  .holds.lacks_grey = true,
                                  .holds.max_side = WEBP_MAX_DIMENSION};
