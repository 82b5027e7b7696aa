/* Writing JPEG XL. */
#include "src/formats/jxl/internal.h"

#include "src/formats/frame_writing.h"

#include <stdlib.h>

enum { LOSSLESS_EFFORT = 3, LOSSY_EFFORT = 5, TICKS = 1000, WORKING_BYTES = 32 };

typedef struct encoder {
    gp_frame_writer base;
    FILE *file;
    JxlEncoder *library;
    JxlEncoderFrameSettings *settings;
    int threads;
    int64_t frames_left;
    double owed;
} encoder;

static int fail(const encoder *e, gp_error *err) {
    const JxlEncoderError reason = gp_jxl.JxlEncoderGetError(e->library);
    return reason == JXL_ENC_ERR_OOM
               ? GP_FAIL_MEMORY(err)
               : GP_FAIL(err, GP_EDATA, "libjxl cannot encode %s",
                         reason == JXL_ENC_ERR_BAD_INPUT ? "its colour profile" : "it");
}

/* As libjxl's own tool reckons it: 90 is a distance of 1, at which no loss can be seen. */
static float distance_of(int quality) {
    const double q = quality;
    return (float)(quality >= 30 ? 0.1 + (100 - q) * 0.09
                                 : 53.0 / 3000 * q * q - 23.0 / 20 * q + 25);
}

static JxlEncoderStatus set_info(const encoder *e, const gp_tensor *first, bool lossless) {
    const gp_desc *desc = &first->desc;
    JxlBasicInfo info;
    gp_jxl.JxlEncoderInitBasicInfo(&info);
    info.xsize = (uint32_t)desc->shape[1];
    info.ysize = (uint32_t)desc->shape[0];
    info.num_color_channels = (uint32_t)gp_desc_colours(desc);
    info.bits_per_sample = 8 * (uint32_t)gp_dtype_size(desc->dtype);
    info.exponent_bits_per_sample = desc->dtype == GP_F16 ? 5 : desc->dtype == GP_F32 ? 8 : 0;
    if (desc->meaning.alpha) {
        info.num_extra_channels = 1;
        info.alpha_bits = info.bits_per_sample;
        info.alpha_exponent_bits = info.exponent_bits_per_sample;
    }
    info.uses_original_profile = lossless;
    info.orientation =
        first->orientation ? (JxlOrientation)first->orientation : JXL_ORIENT_IDENTITY;
    info.have_animation = first->timing.known;
    info.animation = (JxlAnimationHeader){
        TICKS, 1, (uint32_t)gp_min(first->timing.plays, UINT32_MAX), JXL_FALSE};
    return gp_jxl.JxlEncoderSetBasicInfo(e->library, &info);
}

/* Floats that name no colour space are taken to be linear light. */
static JxlEncoderStatus set_colours(const encoder *e, const gp_tensor *first) {
    const uint8_t *cicp = first->colour.cicp;
    const gp_blob icc = first->metadata[GP_BLOB_ICC];
    if (!cicp[0] && icc.data)
        return gp_jxl.JxlEncoderSetICCProfile(e->library, icc.data, icc.size);
    const JxlColorEncoding encoding = {
        .color_space =
            gp_desc_colours(&first->desc) == 1 ? JXL_COLOR_SPACE_GRAY : JXL_COLOR_SPACE_RGB,
        .white_point = JXL_WHITE_POINT_D65,
        .primaries = cicp[0] == GP_PRIMARIES_P3       ? JXL_PRIMARIES_P3
                     : cicp[0] == GP_PRIMARIES_BT2020 ? JXL_PRIMARIES_2100
                                                      : JXL_PRIMARIES_SRGB,
        .transfer_function = cicp[0] ? (JxlTransferFunction)cicp[1]
                             : gp_dtype_kind(first->desc.dtype) == 'f'
                                 ? JXL_TRANSFER_FUNCTION_LINEAR
                                 : JXL_TRANSFER_FUNCTION_SRGB,
        .rendering_intent = JXL_RENDERING_INTENT_RELATIVE};
    return gp_jxl.JxlEncoderSetColorEncoding(e->library, &encoding);
}

/* The box of EXIF starts with the offset of its TIFF structure. */
static int add_boxes(const encoder *e, const gp_tensor *first, gp_error *err) {
    const gp_blob exif = first->metadata[GP_BLOB_EXIF];
    const gp_blob xmp = first->metadata[GP_BLOB_XMP];
    if (!exif.data && !xmp.data)
        return GP_OK;
    uint8_t *boxed = calloc(1, 4 + exif.size);
    if (!boxed)
        return GP_FAIL_MEMORY(err);
    if (exif.data)
        memcpy(boxed + 4, exif.data, exif.size);
    const bool failed =
        gp_jxl.JxlEncoderUseBoxes(e->library) ||
        (exif.data &&
         gp_jxl.JxlEncoderAddBox(e->library, "Exif", boxed, 4 + exif.size, JXL_FALSE)) ||
        (xmp.data && gp_jxl.JxlEncoderAddBox(e->library, "xml ", xmp.data, xmp.size, JXL_FALSE));
    gp_jxl.JxlEncoderCloseBoxes(e->library);
    free(boxed);
    return failed ? fail(e, err) : GP_OK;
}

static JxlEncoderStatus set_coding(encoder *e, const gp_write_options *options) {
    const int effort =
        options->lossless ? (int)gp_max(gp_compression(options, LOSSLESS_EFFORT), 1) : LOSSY_EFFORT;
    e->settings = gp_jxl.JxlEncoderFrameSettingsCreate(e->library, NULL);
    if (!e->settings ||
        gp_jxl.JxlEncoderFrameSettingsSetOption(e->settings, JXL_ENC_FRAME_SETTING_EFFORT, effort))
        return JXL_ENC_ERROR;
    return options->lossless
               ? gp_jxl.JxlEncoderSetFrameLossless(e->settings, JXL_TRUE)
               : gp_jxl.JxlEncoderSetFrameDistance(e->settings, distance_of(options->quality));
}

static int drain(const encoder *e, gp_error *err) {
    JxlEncoderStatus status;
    do {
        uint8_t bytes[1 << 15];
        uint8_t *next = bytes;
        size_t room = sizeof bytes;
        status = gp_jxl.JxlEncoderProcessOutput(e->library, &next, &room);
        fwrite(bytes, 1, sizeof bytes - room, e->file);
    } while (status == JXL_ENC_NEED_MORE_OUTPUT);
    return status == JXL_ENC_SUCCESS ? GP_OK : fail(e, err);
}

/* A frame of no duration would be a layer of the next. */
static int add_frame(gp_frame_writer *writer, const gp_tensor *frame, gp_error *err) {
    encoder *e = (encoder *)writer;
    const JxlPixelFormat format = gp_jxl_pixels(&frame->desc);
    JxlFrameHeader header;
    gp_jxl.JxlEncoderInitFrameHeader(&header);
    if (frame->timing.known)
        header.duration = (uint32_t)gp_max(gp_frame_ticks(frame, TICKS, INT32_MAX, &e->owed), 1);
    if (gp_jxl.JxlEncoderSetFrameHeader(e->settings, &header) ||
        gp_jxl.JxlEncoderAddImageFrame(e->settings, &format, frame->data,
                                       (size_t)gp_desc_bytes(&frame->desc)))
        return fail(e, err);
    if (--e->frames_left == 0)
        gp_jxl.JxlEncoderCloseInput(e->library);
    return drain(e, err);
}

static int finish(gp_frame_writer *writer, gp_error *err) {
    return GP_OK; /* The last frame has ended the file. */
}

static void destroy(gp_frame_writer *writer) {
    encoder *e = (encoder *)writer;
    if (e->library)
        gp_jxl.JxlEncoderDestroy(e->library);
    free(e);
}

int gp_jxl_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                        gp_frame_writer **writer, gp_error *err) {
    int rc = gp_jxl_load(err);
    if (rc < 0 || (rc = gp_memory_check(gp_desc_count(&first->desc) * WORKING_BYTES, err)) < 0)
        return rc;
    encoder *e = malloc(sizeof *e);
    if (!e)
        return GP_FAIL_MEMORY(err);
    *e = (encoder){{add_frame, finish, destroy},
                   file,
                   gp_jxl.JxlEncoderCreate(NULL),
                   .threads = gp_write_threads(options, 4 << 20),
                   .frames_left = first->timing.known ? first->timing.frames : 1};
    *writer = &e->base;
    if (!e->library)
        return GP_FAIL_MEMORY(err);
    if (gp_jxl.JxlEncoderSetParallelRunner(e->library, gp_jxl_run, &e->threads) ||
        set_info(e, first, options->lossless) || set_colours(e, first) || set_coding(e, options))
        return fail(e, err);
    return add_boxes(e, first, err);
}

int gp_jxl_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err) {
    return gp_write_as_one_frame(gp_jxl_write_frames, file, tensor, options, err);
}
