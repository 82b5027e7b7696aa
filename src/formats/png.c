/* PNG, through libpng. Samples are taken as stored: gamma chunks are not applied. */
#include "src/formats/exif.h"
#include "src/formats/format.h"

#include "src/core/size.h"

#include <png.h>
#include <string.h>

enum { COMPRESSION_LEVEL = 3 };

static void on_error(png_structp png, png_const_charp message) {
    gp_error_set(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) {
}

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "\x89PNG\r\n\x1a\n");
}

static void read_bytes(png_structp png, png_bytep to, size_t count) {
    gp_source *rest = png_get_io_ptr(png);
    if (count > rest->size)
        png_error(png, "the file is cut short");
    memcpy(to, rest->bytes, count);
    rest->bytes += count;
    rest->size -= count;
}

static int read_metadata(png_structp png, png_infop info, const gp_source *source,
                         gp_tensor *tensor, gp_error *err) {
    png_charp name;
    png_bytep bytes;
    png_uint_32 size;
    int compression;
    if (png_get_eXIf_1(png, info, &size, &bytes))
        gp_exif_turn_upright(tensor, bytes, size);
    if (png_get_iCCP(png, info, &name, &compression, &bytes, &size))
        return gp_source_keep_profile(source, bytes, size, tensor, err);
    return GP_OK;
}

static int decode(png_structp png, png_infop info, const gp_source *source, gp_tensor *tensor,
                  gp_error *err) {
    gp_source rest = *source;
    png_set_read_fn(png, &rest, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    const size_t height = png_get_image_height(png, info);
    const gp_desc desc =
        gp_desc_image(png_get_bit_depth(png, info) == 16 ? GP_U16 : GP_U8, (int64_t)height,
                      png_get_image_width(png, info), png_get_channels(png, info));
    const int rc = gp_source_allocate(source, &desc, tensor, err);
    if (rc < 0)
        return rc;
    if (!source->header_only) {
        const size_t pitch = png_get_rowbytes(png, info);
        for (size_t row = 0; row < (size_t)passes * height; row++)
            png_read_row(png, (png_bytep)source->samples->data + row % height * pitch, NULL);
        png_read_end(png, info);
    }
    return read_metadata(png, info, source, tensor, err);
}

static int decode_or_catch(png_structp png, png_infop info, const gp_source *source,
                           gp_tensor *tensor, gp_error *err) {
    if (setjmp(png_jmpbuf(png))) {
        gp_error_prefix(err, "damaged PNG");
        return GP_EDATA;
    }
    return decode(png, info, source, tensor, err);
}

static int read_png(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const int rc = info ? decode_or_catch(png, info, source, tensor, err) : GP_FAIL_MEMORY(err);
    png_destroy_read_struct(&png, &info, NULL);
    return rc;
}

static void encode(png_structp png, png_infop info, FILE *file, const gp_tensor *tensor) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const gp_desc *desc = &tensor->desc;
    const int64_t width = gp_desc_length(desc, 'w');
    const int64_t height = gp_desc_length(desc, 'h');
    if (gp_max(width, height) > PNG_UINT_31_MAX)
        png_error(png, "a PNG's sides go up to 2147483647");
    png_init_io(png, file);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_benign_errors(png, 1); /* a profile that libpng dislikes is dropped */
    png_set_IHDR(png, info, (png_uint_32)width, (png_uint_32)height, 8 * gp_dtype_size(desc->dtype),
                 colour_types[gp_desc_length(desc, 'c') - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (tensor->icc)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, tensor->icc,
                     (png_uint_32)tensor->icc_size);
    png_write_info(png, info);
    png_set_swap(png);
    const int64_t pitch = gp_desc_bytes(desc) / height;
    for (int64_t y = 0; y < height; y++)
        png_write_row(png, (png_const_bytep)tensor->data + y * pitch);
    png_write_end(png, NULL);
}

static int encode_or_catch(png_structp png, png_infop info, FILE *file, const gp_tensor *tensor) {
    if (setjmp(png_jmpbuf(png)))
        return GP_EDATA;
    encode(png, info, file, tensor);
    return GP_OK;
}

static int write_png(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                     gp_error *err) {
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    if (png)
        png_set_compression_level(png, gp_compression(options, COMPRESSION_LEVEL));
    const int rc = info ? encode_or_catch(png, info, file, tensor) : GP_FAIL_MEMORY(err);
    png_destroy_write_struct(&png, &info);
    return rc;
}

const gp_format gp_format_png = {.name = "png",
                                 .extensions = "png",
                                 .sniff = sniff,
                                 .read = read_png,
                                 .write = write_png,
                                 .image_bits = 16};
