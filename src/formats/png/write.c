/* Writing PNG. libpng makes the chunks, but libdeflate packs the rows: at the same size, that is
 * five times as fast as libpng's own filtering and zlib. */
#include "src/formats/png/internal.h"

#include "src/formats/deflate.h"
#include "src/formats/raw.h"

#include <stdlib.h>

enum { LEVEL = 1, CHUNK_BYTES = 1 << 20 };

/* In 16 bits and with no branch, so that it is vectorised. */
static void filter_paeth(uint8_t *restrict out, const uint8_t *row, const uint8_t *above,
                         int64_t pixel, int64_t pitch) {
    for (int64_t i = 0; i < pixel; i++)
        out[i] = (uint8_t)(row[i] - above[i]);
    for (int64_t i = pixel; i < pitch; i++) {
        const int16_t left = row[i - pixel];
        const int16_t up = above[i];
        const int16_t corner = above[i - pixel];
        const int16_t from_left = (int16_t)abs(up - corner);
        const int16_t from_up = (int16_t)abs(left - corner);
        const int16_t from_corner = (int16_t)abs(left + up - 2 * corner);
        const bool takes_left = (from_left <= from_up) & (from_left <= from_corner);
        out[i] = (uint8_t)(row[i] - (takes_left ? left : from_up <= from_corner ? up : corner));
    }
}

/* A byte is predicted from the same byte of other samples, so their order can be changed after. */
static void filter_rows(uint8_t *out, const gp_tensor *tensor, bool predict) {
    const gp_desc *desc = &tensor->desc;
    const int size = gp_dtype_size(desc->dtype);
    const int64_t pitch = gp_desc_bytes(desc) / desc->shape[0];
    const uint8_t *row = tensor->data;
    for (int64_t y = 0; y < desc->shape[0]; y++, row += pitch, out += pitch) {
        *out++ = predict && y ? PNG_FILTER_VALUE_PAETH : PNG_FILTER_VALUE_NONE;
        if (predict && y)
            filter_paeth(out, row, row - pitch, pitch / desc->shape[1], pitch);
        else
            memcpy(out, row, (size_t)pitch);
        if (size > 1)
            gp_swap_bytes(out, pitch / size, size);
    }
}

static int pack(const gp_tensor *tensor, int level, gp_buffer *packed, size_t *size,
                gp_error *err) {
    gp_buffer filtered = {0};
    *size = (size_t)(gp_desc_bytes(&tensor->desc) + tensor->desc.shape[0]);
    int rc = gp_buffer_reserve(&filtered, (int64_t)*size, err);
    if (rc == GP_OK) {
        filter_rows(filtered.data, tensor, level > 0);
        rc = gp_deflate(filtered.data, size, false, level, packed, err);
    }
    gp_buffer_free(&filtered);
    return rc;
}

static void put_chunks(png_structp png, png_infop info, const gp_tensor *tensor,
                       const uint8_t *packed, size_t size) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    const gp_desc *desc = &tensor->desc;
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_benign_errors(png, 1); /* a profile that libpng dislikes is dropped */
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_IHDR(png, info, (png_uint_32)desc->shape[1], (png_uint_32)desc->shape[0],
                 8 * gp_dtype_size(desc->dtype), colour_types[gp_desc_length(desc, 'c') - 1],
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (tensor->metadata[GP_BLOB_ICC].data)
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
                     tensor->metadata[GP_BLOB_ICC].data,
                     (png_uint_32)tensor->metadata[GP_BLOB_ICC].size);
    png_write_info(png, info);
    for (size_t at = 0; at < size; at += CHUNK_BYTES)
        png_write_chunk(png, (png_const_bytep) "IDAT", packed + at,
                        (size_t)gp_min((int64_t)(size - at), CHUNK_BYTES));
    png_write_chunk(png, (png_const_bytep) "IEND", NULL, 0);
}

static int put_or_catch(png_structp png, png_infop info, const gp_tensor *tensor,
                        const uint8_t *packed, size_t size) {
    if (setjmp(png_jmpbuf(png)))
        return ferror(png_get_io_ptr(png)) ? GP_ESYSTEM : GP_EDATA;
    put_chunks(png, info, tensor, packed, size);
    return GP_OK;
}

int gp_png_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err) {
    png_structp png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, err, gp_png_on_error, gp_png_on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    gp_buffer packed = {0};
    size_t size = 0;
    int rc = info ? pack(tensor, gp_compression(options, LEVEL), &packed, &size, err)
                  : GP_FAIL_MEMORY(err);
    if (rc == GP_OK) {
        png_init_io(png, file);
        rc = put_or_catch(png, info, tensor, packed.data, size);
    }
    gp_buffer_free(&packed);
    png_destroy_write_struct(&png, &info);
    return rc;
}
