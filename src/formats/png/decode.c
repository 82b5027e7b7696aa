/* Decoding through libpng. Samples are taken as stored: gamma chunks are not applied. */
#include "src/formats/png/internal.h"

enum { MOST_PROFILE_BYTES = 8000000 }; /* unless the file is larger still */

void gp_png_on_error(png_structp png, png_const_charp message) {
    gp_error_set(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

void gp_png_on_warning(png_structp png, png_const_charp message) {
}

static void read_bytes(png_structp png, png_bytep to, size_t count) {
    const gp_span part = gp_take(png_get_io_ptr(png), count);
    if (part.size < count)
        png_error(png, "the file is cut short");
    memcpy(to, part.at, count);
}

static int keep_profile(png_structp png, png_infop info, const gp_source *source, gp_tensor *tensor,
                        gp_error *err) {
    png_charp name;
    png_bytep bytes;
    png_uint_32 size;
    int compression;
    if (png_get_iCCP(png, info, &name, &compression, &bytes, &size))
        return gp_source_keep_profile(source, bytes, size, tensor, err);
    return GP_OK;
}

static int decode(png_structp png, png_infop info, const gp_source *source, gp_tensor *tensor,
                  gp_error *err) {
    gp_span rest = {source->bytes, source->size};
    png_set_read_fn(png, &rest, read_bytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    /* libpng drops a profile that other chunks contradict, and before 1.6.39 it refuses a file for
     * one long chunk. So it is shown only what the pixels need, and the profile. */
    png_set_chunk_malloc_max(png, (size_t)gp_max((int64_t)source->size, MOST_PROFILE_BYTES));
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "iCCP", 1);
    png_read_info(png, info);
    const size_t height = png_get_image_height(png, info);
    const gp_dtype dtype = png_get_bit_depth(png, info) == 16 ? GP_U16 : GP_U8;
    gp_desc desc = gp_desc_image(dtype, (int64_t)height, png_get_image_width(png, info),
                                 png_get_channels(png, info));
    int rc = gp_source_check_limits(
        source, &desc, (double)png_get_rowbytes(png, info) * (double)height / GP_DEFLATE_GROWTH,
        err);
    if (rc < 0)
        return rc;
    const bool indices =
        source->picture.indices && png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
    (indices ? png_set_packing : png_set_expand)(png);
    png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    desc = gp_desc_image(dtype, desc.shape[0], desc.shape[1], png_get_channels(png, info));
    desc.meaning.labels = indices;
    if ((rc = gp_source_allocate(source, &desc, tensor, err)) < 0)
        return rc;
    if (!source->header_only) {
        const size_t pitch = png_get_rowbytes(png, info);
        for (size_t row = 0; row < (size_t)passes * height; row++)
            png_read_row(png, (png_bytep)source->samples->data + row % height * pitch, NULL);
        png_read_end(png, info);
    }
    return keep_profile(png, info, source, tensor, err);
}

static int decode_or_catch(png_structp png, png_infop info, const gp_source *source,
                           gp_tensor *tensor, gp_error *err) {
    if (setjmp(png_jmpbuf(png))) {
        gp_error_prefix(err, "damaged PNG");
        return GP_EDATA;
    }
    return decode(png, info, source, tensor, err);
}

int gp_png_decode(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, err, gp_png_on_error, gp_png_on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const int rc = info ? decode_or_catch(png, info, source, tensor, err) : GP_FAIL_MEMORY(err);
    png_destroy_read_struct(&png, &info, NULL);
    return rc;
}
