/* libpng reads the chunks before the pixels, which say how to decode those. Samples are taken as
 * stored: gamma chunks are not applied. */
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

/* An index beyond the palette is opaque black. */
static void expand_palette(png_structp png, png_infop info, gp_png_expansion *how) {
    png_colorp colours = NULL;
    png_bytep alphas = NULL;
    int size = 0;
    int translucent = 0;
    png_get_PLTE(png, info, &colours, &size);
    png_get_tRNS(png, info, &alphas, &translucent, NULL);
    how->channels = translucent ? 4 : 3;
    for (int i = 0; i < GP_TABLE_COLOURS; i++) {
        if (i < size)
            memcpy(how->table[i], (uint8_t[]){colours[i].red, colours[i].green, colours[i].blue},
                   3);
        how->table[i][GP_ALPHA] = i < translucent ? alphas[i] : UINT8_MAX;
    }
}

/* Only as many bits of the transparent colour count as a sample has. */
static void expand_levels(png_structp png, png_infop info, bool keyed, gp_png_expansion *how) {
    png_color_16p key = &(png_color_16){0};
    int keys = 0;
    if (!keyed || how->depth != 8)
        png_get_tRNS(png, info, NULL, &keys, &key);
    const bool grey = how->stored_channels == 1;
    const uint16_t levels[] = {grey ? key->gray : key->red, key->green, key->blue};
    const int size = how->depth == 16 ? 2 : 1;
    for (int64_t c = 0; c < GP_COUNT(levels); c++)
        gp_put_number(how->key + c * size, levels[c], size, true);
    how->channels += keys > 0;
    how->looks_up = grey && how->depth <= (keys ? 8 : 4);
    for (int white = (1 << how->depth) - 1, i = 0; how->looks_up && i <= white; i++) {
        how->table[i][0] = (uint8_t)(i * UINT8_MAX / white);
        how->table[i][1] = i == (key->gray & white) ? 0 : UINT8_MAX;
    }
}

static gp_png_coding describe_coding(png_structp png, png_infop info,
                                     const gp_picture_options *wanted) {
    const bool wants_indices = wanted->indices;
    gp_png_coding coding = {.width = png_get_image_width(png, info),
                            .height = png_get_image_height(png, info),
                            .interlaced = png_get_interlace_type(png, info) != PNG_INTERLACE_NONE,
                            .has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE};
    gp_png_expansion *how = &coding.expansion;
    how->depth = png_get_bit_depth(png, info);
    how->channels = how->stored_channels = png_get_channels(png, info);
    how->looks_up = coding.has_palette && (!wants_indices || how->depth < 8);
    if (!coding.has_palette)
        expand_levels(png, info, wanted->keyed, how);
    else if (!wants_indices)
        expand_palette(png, info, how);
    for (int i = 0; coding.has_palette && wants_indices && i < GP_TABLE_COLOURS; i++)
        how->table[i][0] = (uint8_t)i;
    return coding;
}

static int decode(png_structp png, png_infop info, const gp_source *source, gp_tensor *tensor,
                  gp_png_coding *coding, gp_error *err) {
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
    *coding = describe_coding(png, info, &source->picture);
    coding->start = source->size - rest.size - GP_PNG_CHUNK_HEAD;
    desc = gp_desc_image(dtype, desc.shape[0], desc.shape[1], coding->expansion.channels);
    desc.meaning.labels = source->picture.indices && coding->has_palette;
    if ((rc = gp_tensor_describe(tensor, &desc, err)) < 0 ||
        (!source->header_only && (rc = gp_png_read_scanlines(source, coding, tensor, err)) < 0))
        return rc;
    return keep_profile(png, info, source, tensor, err);
}

static int decode_or_catch(png_structp png, png_infop info, const gp_source *source,
                           gp_tensor *tensor, gp_png_coding *coding, gp_error *err) {
    if (setjmp(png_jmpbuf(png))) {
        gp_error_prefix(err, "damaged PNG");
        return GP_EDATA;
    }
    return decode(png, info, source, tensor, coding, err);
}

int gp_png_decode(const gp_source *source, gp_tensor *tensor, gp_png_coding *coding,
                  gp_error *err) {
    png_structp png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, err, gp_png_on_error, gp_png_on_warning);
    png_infop info = png ? png_create_info_struct(png) : NULL;
    const int rc =
        info ? decode_or_catch(png, info, source, tensor, coding, err) : GP_FAIL_MEMORY(err);
    png_destroy_read_struct(&png, &info, NULL);
    return rc;
}
