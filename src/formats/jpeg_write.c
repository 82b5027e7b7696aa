/* Writing JPEG. */
#include "src/formats/jpeg.h"

#include "src/formats/channels.h"
#include "src/formats/jpeg_errors.h"

#include <inttypes.h>

enum { FULL_CHROMA_QUALITY = 91, ICC_CHUNK = 65519, MAX_ICC_BYTES = 255 * ICC_CHUNK };

bool gp_jpeg_halves_chroma(int quality) {
    return quality < FULL_CHROMA_QUALITY;
}

static void encode(j_compress_ptr codec, FILE *file, const gp_tensor *tensor,
                   const gp_write_options *options) {
    const gp_desc *desc = &tensor->desc;
    const int channels = (int)gp_desc_length(desc, 'c');
    const int colours = channels - desc->alpha;
    jpeg_create_compress(codec);
    jpeg_stdio_dest(codec, file);
    codec->image_width = (JDIMENSION)gp_desc_length(desc, 'w');
    codec->image_height = (JDIMENSION)gp_desc_length(desc, 'h');
    codec->input_components = colours;
    codec->in_color_space = colours == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, options->quality, TRUE);
    jpeg_component_info *luma = codec->comp_info;
    if (options->chroma[0]) {
        luma->h_samp_factor = options->chroma[0];
        luma->v_samp_factor = options->chroma[1];
    } else if (!gp_jpeg_halves_chroma(options->quality)) {
        luma->h_samp_factor = luma->v_samp_factor = 1;
    }
    jpeg_start_compress(codec, TRUE);
    if (tensor->icc && tensor->icc_size <= MAX_ICC_BYTES)
        jpeg_write_icc_profile(codec, tensor->icc, (unsigned)tensor->icc_size);

    JSAMPARRAY flat = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                               codec->image_width * (JDIMENSION)colours, 1);
    const uint8_t *under = options->background;
    const gp_channel_change flatten = {GP_U8, channels, colours, {under[0], under[1], under[2]}};
    const size_t pitch = (size_t)codec->image_width * (size_t)channels;
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = (uint8_t *)tensor->data + codec->next_scanline * pitch;
        if (desc->alpha)
            gp_channels_convert(&flatten, flat[0], row, codec->image_width);
        jpeg_write_scanlines(codec, desc->alpha ? flat : &row, 1);
    }
    jpeg_finish_compress(codec);
}

int gp_jpeg_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_error *err) {
    const int64_t side =
        gp_max(gp_desc_length(&tensor->desc, 'w'), gp_desc_length(&tensor->desc, 'h'));
    if (side > JPEG_MAX_DIMENSION)
        return GP_FAIL(err, GP_EDATA, "a JPEG's sides go up to %ld, not %" PRId64,
                       JPEG_MAX_DIMENSION, side);
    gp_jpeg_catcher caught;
    struct jpeg_compress_struct codec = {.err = gp_jpeg_catch(&caught, err)};
    if (setjmp(caught.jump)) {
        jpeg_destroy_compress(&codec);
        return GP_EDATA;
    }
    encode(&codec, file, tensor, options);
    jpeg_destroy_compress(&codec);
    return GP_OK;
}

void gp_jpeg_write_coded(FILE *file, const uint8_t *bytes, size_t size, const gp_tensor *tensor) {
    static const char name[] = "ICC_PROFILE";
    /* The profile follows the start marker, and the JFIF segment if there is one. */
    const size_t head = 2 + (bytes[3] == JPEG_APP0 ? 2 + (size_t)(bytes[4] << 8 | bytes[5]) : 0);
    fwrite(bytes, 1, head, file);
    const int64_t icc_size = tensor->icc_size <= MAX_ICC_BYTES ? (int64_t)tensor->icc_size : 0;
    const int chunks = (int)gp_ceil_div(icc_size, ICC_CHUNK);
    for (int64_t i = 0; i < chunks; i++) {
        const int length = (int)gp_min(icc_size - i * ICC_CHUNK, ICC_CHUNK);
        const int stated = length + (int)sizeof name + 4;
        fprintf(file, "\xff%c%c%c%s%c%c%c", GP_JPEG_ICC_MARKER, stated >> 8, stated & 0xff, name, 0,
                (int)i + 1, chunks);
        fwrite((const char *)tensor->icc + i * ICC_CHUNK, 1, (size_t)length, file);
    }
    fwrite(bytes + head, 1, size - head, file);
}
