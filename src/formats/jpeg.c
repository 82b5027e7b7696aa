/* JPEG, through libjpeg-turbo with its accurate DCT and smooth chroma upsampling. */
#include "src/formats/exif.h"
#include "src/formats/format.h"

#include "src/core/size.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#define EXIF_MARKER (JPEG_APP0 + 1)
#define ICC_MARKER (JPEG_APP0 + 2)
#define EXIF_PREFIX "Exif\0\0"

enum { FULL_CHROMA_QUALITY = 91, MAX_ICC_BYTES = 255 * 65519 };

/* libjpeg reports errors by calling back, so each entry point catches a jump. */
typedef struct catcher {
    struct jpeg_error_mgr manager;
    jmp_buf jump;
    gp_error *err;
    bool end_may_be_missing;
} catcher;

static void on_error(j_common_ptr codec) {
    catcher *caught = (catcher *)codec->err;
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    gp_error_set(caught->err, "%s", message);
    longjmp(caught->jump, 1);
}

/* libjpeg only warns about lost pixels, and paints them grey. */
static void on_message(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    const bool lost = code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE ||
                      code == JWRN_ARITH_BAD_CODE || code == JWRN_MUST_RESYNC ||
                      (code == JWRN_JPEG_EOF && !((catcher *)codec->err)->end_may_be_missing);
    if (level < 0 && lost)
        on_error(codec);
}

static struct jpeg_error_mgr *set_up(catcher *caught, gp_error *err) {
    jpeg_std_error(&caught->manager);
    caught->manager.error_exit = on_error;
    caught->manager.emit_message = on_message;
    caught->err = err;
    caught->end_may_be_missing = false;
    return &caught->manager;
}

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\xff\xd8\xff");
}

/* CMYK is stored inverted, as Adobe's programs write it. */
static void cmyk_to_rgb(uint8_t *rgb, const uint8_t *cmyk, size_t pixels) {
    for (size_t i = 0; i < pixels; i++) {
        for (size_t c = 0; c < 3; c++)
            rgb[i * 3 + c] = (uint8_t)((cmyk[i * 4 + c] * cmyk[i * 4 + 3] + 127) / 255);
    }
}

static int read_metadata(j_decompress_ptr codec, const gp_source *source, gp_tensor *tensor,
                         gp_error *err) {
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next) {
        if (marker->marker == EXIF_MARKER &&
            GP_STARTS_WITH(marker->data, marker->data_length, EXIF_PREFIX)) {
            const size_t skip = sizeof EXIF_PREFIX - 1;
            gp_exif_turn_upright(tensor, marker->data + skip, marker->data_length - skip);
            break;
        }
    }
    JOCTET *icc;
    unsigned size;
    if (codec->out_color_space == JCS_CMYK || !jpeg_read_icc_profile(codec, &icc, &size))
        return GP_OK;
    const int rc = gp_source_keep_profile(source, icc, size, tensor, err);
    free(icc);
    return rc;
}

static int decode(j_decompress_ptr codec, const gp_source *source, gp_tensor *tensor,
                  gp_error *err) {
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, source->bytes, source->size);
    jpeg_save_markers(codec, EXIF_MARKER, 0xffff);
    jpeg_save_markers(codec, ICC_MARKER, 0xffff);
    jpeg_read_header(codec, TRUE);
    if (codec->out_color_space == JCS_UNKNOWN)
        return GP_FAIL(err, GP_EDATA, "a JPEG with %d channels is not supported",
                       codec->num_components);
    const int channels = codec->out_color_space == JCS_GRAYSCALE ? 1 : 3;
    const gp_desc desc = gp_desc_image(GP_U8, codec->image_height, codec->image_width, channels);
    int rc = gp_source_allocate(source, &desc, tensor, err);
    if (rc < 0 || (rc = read_metadata(codec, source, tensor, err)) < 0 || source->header_only)
        return rc;

    /* In one Huffman scan, missing data has a warning of its own. */
    ((catcher *)codec->err)->end_may_be_missing =
        !codec->arith_code && !jpeg_has_multiple_scans(codec);
    jpeg_start_decompress(codec);
    JSAMPARRAY cmyk =
        codec->out_color_space == JCS_CMYK
            ? codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, codec->output_width * 4, 1)
            : NULL;
    const size_t pitch = (size_t)codec->output_width * (size_t)channels;
    while (codec->output_scanline < codec->output_height) {
        JSAMPROW row = (uint8_t *)source->samples->data + codec->output_scanline * pitch;
        jpeg_read_scanlines(codec, cmyk ? cmyk : &row, 1);
        if (cmyk)
            cmyk_to_rgb(row, cmyk[0], codec->output_width);
    }
    return GP_OK;
}

static int read_jpeg(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    catcher caught;
    struct jpeg_decompress_struct codec = {.err = set_up(&caught, err)};
    if (setjmp(caught.jump)) {
        jpeg_destroy_decompress(&codec);
        gp_error_prefix(err, "damaged or unsupported JPEG");
        return GP_EDATA;
    }
    const int rc = decode(&codec, source, tensor, err);
    jpeg_destroy_decompress(&codec);
    return rc;
}

static void flatten(uint8_t *out, const uint8_t *in, size_t pixels, int colours,
                    const uint8_t *background) {
    for (size_t i = 0; i < pixels; i++, in += colours + 1) {
        const int alpha = in[colours];
        for (int c = 0; c < colours; c++)
            *out++ = (uint8_t)((in[c] * alpha + background[c] * (255 - alpha) + 127) / 255);
    }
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
    if (options->quality >= FULL_CHROMA_QUALITY)
        codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(codec, TRUE);
    if (tensor->icc && tensor->icc_size <= MAX_ICC_BYTES)
        jpeg_write_icc_profile(codec, tensor->icc, (unsigned)tensor->icc_size);

    JSAMPARRAY flat = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE,
                                               codec->image_width * (JDIMENSION)colours, 1);
    const size_t pitch = (size_t)codec->image_width * (size_t)channels;
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = (uint8_t *)tensor->data + codec->next_scanline * pitch;
        if (desc->alpha)
            flatten(flat[0], row, codec->image_width, colours, options->background);
        jpeg_write_scanlines(codec, desc->alpha ? flat : &row, 1);
    }
    jpeg_finish_compress(codec);
}

static int write_jpeg(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_error *err) {
    const int64_t side =
        gp_max(gp_desc_length(&tensor->desc, 'w'), gp_desc_length(&tensor->desc, 'h'));
    if (side > JPEG_MAX_DIMENSION)
        return GP_FAIL(err, GP_EDATA, "a JPEG's sides go up to %ld, not %" PRId64,
                       JPEG_MAX_DIMENSION, side);
    catcher caught;
    struct jpeg_compress_struct codec = {.err = set_up(&caught, err)};
    if (setjmp(caught.jump)) {
        jpeg_destroy_compress(&codec);
        return GP_EDATA;
    }
    encode(&codec, file, tensor, options);
    jpeg_destroy_compress(&codec);
    return GP_OK;
}

const gp_format gp_format_jpeg = {.name = "jpeg",
                                  .extensions = "jpg jpeg jpe jfif",
                                  .sniff = sniff,
                                  .read = read_jpeg,
                                  .write = write_jpeg,
                                  .image_bits = 8,
                                  .drops_alpha = true};
