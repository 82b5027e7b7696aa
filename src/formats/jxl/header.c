/* A first pass over a JPEG XL, which decodes no pixels. Metadata may come after the last frame. */
#include "src/formats/jxl/internal.h"

#include <stdlib.h>

/* Before version 0.9, the calls about colours took a pixel format that they did not use. */
#if JPEGXL_MAJOR_VERSION == 0 && JPEGXL_MINOR_VERSION < 9
#define ORIGINAL NULL, JXL_COLOR_PROFILE_TARGET_ORIGINAL
#else
#define ORIGINAL JXL_COLOR_PROFILE_TARGET_ORIGINAL
#endif

enum { MOST_BOX_BYTES = 32 << 20 };

typedef struct survey {
    JxlDecoder *decoder;
    gp_source source; /* with the header's blobs */
    gp_jxl_header *header;
    uint8_t *box; /* that is being unpacked, or NULL */
    bool box_is_exif;
    gp_error *err;
} survey;

static int survey_channels(const survey *s) {
    const JxlBasicInfo *info = &s->header->info;
    for (uint32_t i = 0; i < info->num_extra_channels; i++) {
        JxlExtraChannelInfo channel;
        if (gp_jxl.JxlDecoderGetExtraChannelInfo(s->decoder, i, &channel) == JXL_DEC_SUCCESS &&
            channel.type == JXL_CHANNEL_BLACK)
            return GP_FAIL(s->err, GP_EDATA, "JPEG XL in CMYK is not supported");
    }
    if (info->num_extra_channels > (info->alpha_bits > 0)) {
        gp_omit(s->source.omissions, GP_OMITS_DATA, "its extra channels");
        s->header->tensor.warning = "only its colours and its alpha are used";
    }
    if (info->alpha_premultiplied)
        gp_omit(s->source.omissions, GP_OMITS_ENCODING, "its premultiplied alpha");
    return GP_OK;
}

static int read_info(const survey *s) {
    JxlBasicInfo *info = &s->header->info;
    gp_tensor *tensor = &s->header->tensor;
    gp_jxl.JxlDecoderGetBasicInfo(s->decoder, info);
    const int bits = (int)gp_max(info->bits_per_sample, info->alpha_bits);
    const bool halves = bits == 16 && info->exponent_bits_per_sample == 5;
    const gp_dtype dtype = halves                                        ? GP_F16
                           : info->exponent_bits_per_sample || bits > 16 ? GP_F32
                           : bits > 8                                    ? GP_U16
                                                                         : GP_U8;
    const gp_desc desc = gp_desc_image(dtype, info->ysize, info->xsize,
                                       (int)info->num_color_channels + (info->alpha_bits > 0));
    tensor->bits = dtype == GP_U16 && bits < 16 ? bits : 0;
    tensor->lossy |= !info->uses_original_profile;
    int rc = gp_source_check_limits(&s->source, &desc, 0, s->err);
    if (rc == GP_OK)
        rc = gp_tensor_describe(tensor, &desc, s->err);
    return rc < 0 ? rc : survey_channels(s);
}

/* Without code points if they cannot say it. */
static gp_colour_tags tags_of(const JxlColorEncoding *encoding) {
    const bool grey = encoding->color_space == JXL_COLOR_SPACE_GRAY;
    const int primaries = grey                                      ? GP_PRIMARIES_SRGB
                          : encoding->primaries == JXL_PRIMARIES_P3 ? GP_PRIMARIES_P3
                                                                    : (int)encoding->primaries;
    const gp_colour_tags tags = {
        .cicp = {(uint8_t)primaries, (uint8_t)encoding->transfer_function, 0, 1}, .foreign = 1};
    return encoding->white_point == JXL_WHITE_POINT_D65 && gp_tags_have_common_cicp(&tags)
               ? tags
               : (gp_colour_tags){0};
}

static int read_colours(const survey *s) {
    gp_tensor *tensor = &s->header->tensor;
    JxlColorEncoding encoding;
    const bool named = gp_jxl.JxlDecoderGetColorAsEncodedProfile(s->decoder, ORIGINAL, &encoding) ==
                       JXL_DEC_SUCCESS;
    const gp_colour_tags tags = named ? tags_of(&encoding) : (gp_colour_tags){0};
    if (tags.cicp[0]) {
        const bool srgb = tags.cicp[0] == GP_PRIMARIES_SRGB && tags.cicp[1] == GP_TRANSFER_SRGB;
        if (!srgb || gp_dtype_kind(tensor->desc.dtype) == 'f')
            tensor->colour = tags;
        return GP_OK;
    }
    size_t size = 0;
    if (gp_jxl.JxlDecoderGetICCProfileSize(s->decoder, ORIGINAL, &size) != JXL_DEC_SUCCESS)
        return GP_OK;
    uint8_t *profile = malloc(size + 1);
    if (!profile)
        return GP_FAIL_MEMORY(s->err);
    const JxlDecoderStatus status =
        gp_jxl.JxlDecoderGetColorAsICCProfile(s->decoder, ORIGINAL, profile, size);
    const int rc = status != JXL_DEC_SUCCESS
                       ? gp_jxl_fail(status, s->err)
                       : gp_source_keep_profile(&s->source, profile, size, tensor, s->err);
    s->header->lossy_profile = !named && !s->header->info.uses_original_profile;
    free(profile);
    return rc;
}

static int count_frame(const survey *s) {
    gp_jxl_header *header = s->header;
    const JxlAnimationHeader *clock = &header->info.animation;
    JxlFrameHeader frame = {0};
    gp_jxl.JxlDecoderGetFrameHeader(s->decoder, &frame);
    if ((header->frames & (header->frames - 1)) == 0) {
        double *more = realloc(header->seconds, (size_t)(2 * header->frames + 1) * sizeof *more);
        if (!more)
            return GP_FAIL_MEMORY(s->err);
        header->seconds = more;
    }
    header->seconds[header->frames++] =
        header->info.have_animation && clock->tps_numerator
            ? (double)frame.duration * clock->tps_denominator / clock->tps_numerator
            : 0;
    return GP_OK;
}

/* EXIF is taken apart only once the picture has been described. */
static int end_box(survey *s) {
    if (!s->box)
        return GP_OK;
    const size_t size = MOST_BOX_BYTES - gp_jxl.JxlDecoderReleaseBoxBuffer(s->decoder);
    const int rc = gp_blob_append(s->source.blobs, s->box_is_exif ? GP_BLOB_EXIF : GP_BLOB_XMP,
                                  s->box, size, &s->header->tensor, s->err);
    free(s->box);
    s->box = NULL;
    return rc;
}

static int start_box(survey *s) {
    static const char structural[] = "JXL ftypjxlcjxlpjxlljxli";
    gp_tensor *tensor = &s->header->tensor;
    JxlBoxType type = {0};
    const gp_chunk box = {.name = (const uint8_t *)type};
    const int rc = end_box(s);
    gp_jxl.JxlDecoderGetBoxType(s->decoder, type, JXL_TRUE);
    s->box_is_exif = gp_chunk_is(&box, "Exif");
    if (rc == GP_OK && (s->box_is_exif || gp_chunk_is(&box, "xml ")) &&
        !tensor->metadata[s->box_is_exif ? GP_BLOB_EXIF : GP_BLOB_XMP].data) {
        if (!(s->box = malloc(MOST_BOX_BYTES)))
            return GP_FAIL_MEMORY(s->err);
        gp_jxl.JxlDecoderSetBoxBuffer(s->decoder, s->box, MOST_BOX_BYTES);
    } else if (gp_chunk_is(&box, "jbrd")) {
        tensor->lossy = true;
        gp_omit(s->source.omissions, GP_OMITS_ENCODING, "the JPEG that it can be turned back into");
    } else if (gp_chunk_is(&box, "jhgm")) {
        gp_omit(s->source.omissions, GP_OMITS_DATA, "its gain map");
    } else if (!memmem(structural, strlen(structural), type, sizeof type)) {
        gp_omit_chunk(s->source.omissions, box.name);
    }
    return rc;
}

static int handle(survey *s, JxlDecoderStatus event) {
    switch (event) {
    case JXL_DEC_BASIC_INFO:
        return read_info(s);
    case JXL_DEC_COLOR_ENCODING:
        return read_colours(s);
    case JXL_DEC_FRAME:
        return count_frame(s);
    case JXL_DEC_BOX:
        return start_box(s);
    case JXL_DEC_BOX_NEED_MORE_OUTPUT:
        return GP_FAIL(s->err, GP_EDATA, "its EXIF or its XMP takes more than 32 MiB");
    case JXL_DEC_SUCCESS:
        return end_box(s);
    default:
        return gp_jxl_fail(event, s->err);
    }
}

int gp_jxl_read_header(const gp_source *source, gp_jxl_header *header, gp_error *err) {
    survey s = {gp_jxl_open(source, JXL_DEC_BASIC_INFO | JXL_DEC_COLOR_ENCODING | JXL_DEC_FRAME |
                                        JXL_DEC_BOX),
                *source, header, .err = err};
    if (!s.decoder)
        return GP_FAIL_MEMORY(err);
    s.source.blobs = &header->blobs;
    int rc = GP_OK;
    for (JxlDecoderStatus event = JXL_DEC_ERROR; rc == GP_OK && event != JXL_DEC_SUCCESS;)
        rc = handle(&s, event = gp_jxl.JxlDecoderProcessInput(s.decoder));
    gp_jxl.JxlDecoderDestroy(s.decoder);
    free(s.box);
    return rc;
}

void gp_jxl_header_free(gp_jxl_header *header) {
    gp_blob_buffers_free(&header->blobs);
    free(header->seconds);
}
