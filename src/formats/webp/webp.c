/* Reading WebP, through libwebp. */
#include "src/formats/webp/internal.h"

#include "src/formats/animation.h"
#include "src/formats/exif.h"

#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>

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
    if (!width || width > animation->first.desc.shape[1] || height > animation->first.desc.shape[0])
        return fail_damaged(err);
    animation->timing.seconds = gp_little(found.data + FRAME_MS, 3) / 1000.0;
    frame->x = 2L * gp_little(found.data + FRAME_X, 3);
    frame->y = 2L * gp_little(found.data + FRAME_Y, 3);
    frame->blends = !(found.data[FRAME_FLAGS] & REPLACES);
    frame->disposal = found.data[FRAME_FLAGS] & DISPOSES ? GP_DISPOSE_CLEAR : GP_DISPOSE_NONE;
    const gp_desc desc = gp_desc_image(GP_U8, height, width, 4);
    const int rc =
        gp_source_allocate(&(gp_source){.samples = source->samples}, &desc, &frame->patch, err);
    if (rc < 0)
        return rc;
    return WebPDecodeRGBAInto(found.data + FRAME_HEAD, found.size - FRAME_HEAD,
                              source->samples->data, (size_t)gp_desc_bytes(&desc), width * 4)
               ? GP_OK
               : fail_damaged(err);
}

/* Returns whether the frame is lossless. */
static bool survey_frame(gp_omissions *omissions, const gp_chunk *frame) {
    bool lossless = false;
    size_t at = FRAME_HEAD;
    for (gp_chunk part; next_chunk(frame->data, frame->size, &at, &part);) {
        lossless |= gp_chunk_is(&part, "VP8L");
        if (!is_bitstream(&part) && !gp_chunk_is(&part, "ALPH"))
            gp_omit_chunk(omissions, part.name);
    }
    return lossless;
}

static int keep_native(const gp_source *source, const gp_chunk *found, gp_tensor *tensor,
                       gp_error *err) {
    const int rc = gp_blob_append(source->blobs, GP_BLOB_NATIVE, found->name,
                                  CHUNK_HEAD + found->size, tensor, err);
    return rc < 0 ? rc
                  : gp_blob_append(source->blobs, GP_BLOB_NATIVE, "", found->size % 2, tensor, err);
}

static int keep_background(const gp_source *source, const WebPDemuxer *file, gp_tensor *tensor,
                           gp_error *err) {
    uint8_t chunk[CHUNK_HEAD + BACKGROUND_BYTES] = {'A', 'N', 'I', 'M', BACKGROUND_BYTES};
    gp_webp_store(chunk + CHUNK_HEAD, WebPDemuxGetI(file, WEBP_FF_BACKGROUND_COLOR),
                  BACKGROUND_BYTES);
    return gp_blob_append(source->blobs, GP_BLOB_NATIVE, chunk, sizeof chunk, tensor, err);
}

static bool declares(const WebPDemuxer *file, WebPFeatureFlags flag) {
    return WebPDemuxGetI(file, WEBP_FF_FORMAT_FLAGS) & flag;
}

/* A content credential signs the old pixels. The standard asks writers to keep other chunks. */
static int read_metadata(const gp_source *source, const WebPDemuxer *file, const gp_chunk *found,
                         gp_tensor *tensor, gp_error *err) {
    if (gp_chunk_is(found, "EXIF")) {
        if (!tensor->metadata[GP_BLOB_EXIF].data && declares(file, EXIF_FLAG))
            return gp_exif_keep(source, found->data, found->size, tensor, err);
        gp_exif_omit(source->omissions, found->data, found->size, false);
    } else if (gp_chunk_is(found, "ICCP")) {
        if (!tensor->metadata[GP_BLOB_ICC].data && declares(file, ICCP_FLAG))
            return gp_source_keep_profile(source, found->data, found->size, tensor, err);
        gp_omit(source->omissions, GP_OMITS_METADATA, "its colour profile");
    } else if (gp_chunk_is(found, "XMP ")) {
        if (!tensor->metadata[GP_BLOB_XMP].data)
            return gp_blob_append(source->blobs, GP_BLOB_XMP, found->data, found->size, tensor,
                                  err);
        gp_omit(source->omissions, GP_OMITS_METADATA, "its second XMP");
    } else if (gp_chunk_is(found, "C2PA")) {
        gp_omit_chunk(source->omissions, found->name);
    } else {
        return keep_native(source, found, tensor, err);
    }
    return GP_OK;
}

/* An animation is lossy only if all its frames are. */
static int read_chunks(const gp_source *source, const WebPDemuxer *file, gp_tensor *tensor,
                       gp_error *err) {
    gp_omissions *omissions = source->omissions;
    size_t at = RIFF_HEAD;
    int pictures = 0;
    bool lossless = false;
    int rc = GP_OK;
    for (gp_chunk found;
         rc == GP_OK && next_chunk(source->bytes, riff_size(source), &at, &found);) {
        if (is_bitstream(&found)) {
            if (pictures++)
                gp_omit(omissions, GP_OMITS_DATA, "a second picture");
            else
                lossless = gp_chunk_is(&found, "VP8L");
        } else if (gp_chunk_is(&found, "ANMF")) {
            lossless |= survey_frame(omissions, &found);
        } else if (gp_chunk_is(&found, "ALPH")) {
            if (!tensor->desc.meaning.alpha)
                gp_omit(omissions, GP_OMITS_DATA, "alpha that its header does not declare");
        } else if (!gp_chunk_is(&found, "VP8X") && !gp_chunk_is(&found, "ANIM")) {
            rc = read_metadata(source, file, &found, tensor, err);
        }
    }
    tensor->lossy = !lossless;
    gp_omit_trailing(source, (int64_t)at);
    return rc;
}

static int read_demuxed(const gp_source *source, const WebPDemuxer *file, const WebPIterator *first,
                        gp_tensor *tensor, gp_error *err) {
    frames all = {{.read_frame = read_frame,
                   .frames = WebPDemuxGetI(file, WEBP_FF_FRAME_COUNT),
                   .timing = {.seconds = first->duration / 1000.0,
                              .plays = WebPDemuxGetI(file, WEBP_FF_LOOP_COUNT)}},
                  RIFF_HEAD};
    const bool draw = gp_animation_draws(source, all.base.frames);
    gp_source still = *source;
    still.header_only |= draw;
    int rc = read_first(&still, file, first, tensor, err);
    if (rc == GP_OK && all.base.frames > 1)
        rc = keep_background(source, file, tensor, err);
    if (rc < 0 || (rc = read_chunks(source, file, tensor, err)) < 0)
        return rc;
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    all.base.orientation = gp_exif_orientation(exif->data, exif->size);
    return gp_animation_read(&all.base, sizeof all, draw, source, tensor, err);
}

static int read_webp(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    WebPDemuxer *file = WebPDemux(&(WebPData){source->bytes, source->size});
    WebPIterator frame;
    const int rc = file && WebPDemuxGetFrame(file, 1, &frame)
                       ? read_demuxed(source, file, &frame, tensor, err)
                       : fail_damaged(err);
    WebPDemuxDelete(file);
    return rc;
}

const gp_format gp_format_webp = {
    .name = "webp",
    .extensions = "webp",
    .takes = GP_TAKES_QUALITY | GP_TAKES_LOSSLESS | GP_TAKES_COMPRESSION,
    .sniff = sniff,
    .read = read_webp,
    .write = gp_webp_write,
    .write_frames = gp_webp_write_frames,
    .has_frames = true,
    .holds = {.image_bits = 8,
              .lacks_grey = true,
              .max_side = WEBP_MAX_DIMENSION,
              .blobs = GP_BLOB_BIT(GP_BLOB_ICC) | GP_BLOB_BIT(GP_BLOB_EXIF) |
                       GP_BLOB_BIT(GP_BLOB_XMP) | GP_BLOB_BIT(GP_BLOB_NATIVE)}};
