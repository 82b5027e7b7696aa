/* What a TIFF page's samples mean. */
#include "src/formats/tiff.h"

#include "kernels/math/sample.h"
#include "src/core/size.h"
#include "src/formats/channels.h"
#include "src/formats/exif.h"

#include <stdlib.h>

/* The most bytes that one of each compression can hold. The rest are given the benefit of doubt. */
static double most_growth(uint16_t compression) {
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 64;
    case COMPRESSION_JPEG:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return GP_DEFLATE_GROWTH;
    case COMPRESSION_LZW:
        return 4096;
    default:
        return 1 << 17;
    }
}

static uint16_t short_field(const gp_tiff *tiff, uint32_t tag) {
    uint16_t value = 0;
    TIFFGetFieldDefaulted(tiff->file, tag, &value);
    return value;
}

static uint32_t long_field(const gp_tiff *tiff, uint32_t tag) {
    uint32_t value = 0;
    TIFFGetFieldDefaulted(tiff->file, tag, &value);
    return value;
}

static int find_dtype(const gp_tiff *tiff, gp_tiff_page *page) {
    const uint16_t format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    const bool natural = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    const char *kind = natural                         ? "unsigned"
                       : format == SAMPLEFORMAT_INT    ? "integer"
                       : format == SAMPLEFORMAT_IEEEFP ? "float"
                                                       : "complex";
    const int bits = natural && page->bits < 16 ? (int)gp_round_up(page->bits, 8) : page->bits;
    if (bits % 8 == 0 && gp_dtype_find(*kind, bits / 8, &page->stored))
        return GP_OK;
    return GP_FAIL(tiff->err, GP_EDATA, "a TIFF of %d-bit %s samples is not supported", page->bits,
                   kind);
}

/* An extra sample that is declared as unspecified is data, such as infrared. But OpenCV writes RGBA
 * with no declaration, which libtiff then makes up. */
static bool find_alpha(const gp_tiff *tiff, gp_tiff_page *page, int colours) {
    uint16_t count = 0;
    const uint16_t *kinds = NULL;
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    if (page->samples != colours + 1)
        return false;
    const uint16_t kind = count ? kinds[count - 1] : EXTRASAMPLE_UNSPECIFIED;
    page->premultiplied = kind == EXTRASAMPLE_ASSOCALPHA;
    return kind != EXTRASAMPLE_UNSPECIFIED ||
           (page->photometric == PHOTOMETRIC_RGB && !TIFFIsBigTIFF(tiff->file) &&
            gp_exif_find(tiff->bytes, tiff->size, TIFFTAG_EXTRASAMPLES) < 0);
}

static bool has_levels(const gp_tiff_page *page) {
    return page->stored == GP_U8 || page->stored == GP_U16;
}

static bool is_cmyk(const gp_tiff_page *page) {
    return page->photometric == PHOTOMETRIC_SEPARATED && page->samples >= 4 && has_levels(page);
}

static int describe_colours(const gp_tiff *tiff, gp_tiff_page *page, int64_t height,
                            int64_t width) {
    const bool palette = page->photometric == PHOTOMETRIC_PALETTE;
    if (page->by_rgba) {
        char why[1024];
        page->desc = gp_desc_image(GP_U8, height, width, 3);
        return TIFFRGBAImageOK(tiff->file, why)
                   ? GP_OK
                   : GP_FAIL(tiff->err, GP_EDATA, "this kind of TIFF is not supported: %.900s",
                             why);
    }
    if (palette && !has_levels(page))
        return GP_FAIL(tiff->err, GP_EDATA, "a TIFF's palette needs indices of up to 16 bits");
    const int colours = is_cmyk(page) ? 4 : page->photometric == PHOTOMETRIC_RGB ? 3 : 1;
    const bool alpha = find_alpha(tiff, page, colours);
    const int channels = palette || is_cmyk(page) ? 3 + alpha : page->samples;
    page->desc = gp_desc_image(palette ? GP_U8 : page->stored, height, width, channels);
    page->desc.alpha = alpha;
    page->desc.image =
        channels - alpha == 1 || channels - alpha == 3 || (colours == 3 && channels > 3);
    return GP_OK;
}

int gp_tiff_describe(gp_tiff *tiff, gp_tiff_page *page) {
    const uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION);
    if (compression == COMPRESSION_JBIG || compression == COMPRESSION_LERC ||
        !TIFFIsCODECConfigured(compression)) {
        const TIFFCodec *codec = TIFFFindCODEC(compression);
        return GP_FAIL(tiff->err, GP_EDATA, "TIFF compression %d (%s) is not supported",
                       compression, codec ? codec->name : "unknown");
    }
    const uint32_t width = long_field(tiff, TIFFTAG_IMAGEWIDTH);
    const uint32_t height = long_field(tiff, TIFFTAG_IMAGELENGTH);
    const bool tiled = TIFFIsTiled(tiff->file);
    *page = (gp_tiff_page){
        .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
        .samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
        .photometric = PHOTOMETRIC_MINISBLACK,
        .orientation = short_field(tiff, TIFFTAG_ORIENTATION),
        .planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
        .block_width = tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : width,
        .block_height = tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                              : (uint32_t)gp_min(long_field(tiff, TIFFTAG_ROWSPERSTRIP), height)};
    TIFFGetField(tiff->file, TIFFTAG_PHOTOMETRIC, &page->photometric);
    if (page->photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
        !page->planar) {
        TIFFSetField(tiff->file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        page->photometric = PHOTOMETRIC_RGB;
    }
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return GP_FAIL(tiff->err, GP_EDATA, "a TIFF with depth within a page is not supported");
    if (!page->block_width || !page->block_height || !page->samples)
        return GP_FAIL(tiff->err, GP_EDATA, "the TIFF's strips or tiles are empty");
    page->by_rgba = page->photometric > PHOTOMETRIC_SEPARATED;
    const double least_per_pixel =
        page->bits / 8.0 * (page->by_rgba ? 1 : page->samples) / most_growth(compression);
    page->least_bytes = least_per_pixel * width * height;
    if (tiled && least_per_pixel * page->block_width * page->block_height > (double)tiff->size)
        return GP_FAIL(
            tiff->err, GP_EDATA,
            "cut short or damaged: it promises tiles of %ux%u, which %zu bytes cannot hold",
            page->block_width, page->block_height, tiff->size);
    const int rc = find_dtype(tiff, page);
    return rc < 0 ? rc : describe_colours(tiff, page, height, width);
}

static int64_t pixels_of(const gp_tiff_page *page) {
    return page->desc.shape[0] * page->desc.shape[1];
}

/* Depths between those of the dtypes are stretched to white. */
static int fix_levels(const gp_tiff_page *page, void *samples, gp_error *err) {
    const bool inverted = page->photometric == PHOTOMETRIC_MINISWHITE;
    if (!has_levels(page) || (page->bits % 8 == 0 && !inverted))
        return GP_OK;
    const uint32_t most = (1U << page->bits) - 1;
    const uint32_t white = (uint32_t)gp_dtype_white(page->stored);
    uint16_t *stretched = calloc(most + 1, sizeof *stretched);
    if (!stretched)
        return GP_FAIL_MEMORY(err);
    for (uint32_t level = 0; level <= most; level++)
        stretched[level] = (uint16_t)gp_level_stretch(level, most, white);
    for (int64_t i = 0, count = pixels_of(page) * page->samples; i < count;) {
        for (int c = 0; c < page->samples; c++, i++) {
            const uint32_t flip = inverted && c == 0 ? most : 0;
            gp_level_store(page->stored, samples, i,
                           stretched[gp_level_load(page->stored, samples, i) ^ flip]);
        }
    }
    free(stretched);
    return GP_OK;
}

static void divide_by_alpha(const gp_tiff_page *page, void *samples) {
    const gp_dtype dtype = page->stored;
    const double white = gp_dtype_white(dtype);
    for (int64_t i = 0, count = pixels_of(page) * page->samples; i < count; i += page->samples) {
        const double alpha = gp_sample_load_wide(dtype, samples, i + page->samples - 1);
        for (int c = 0; c < page->samples - 1 && alpha > 0 && alpha != white; c++)
            gp_sample_store_wide(dtype, samples, i + c,
                                 gp_sample_load_wide(dtype, samples, i + c) * white / alpha);
    }
}

static int apply_palette(gp_tiff *tiff, const gp_tiff_page *page, const void *in, uint8_t *out) {
    const uint16_t *map[3];
    if (!TIFFGetField(tiff->file, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return GP_FAIL(tiff->err, GP_EDATA, "the TIFF's palette is missing");
    const uint32_t most = (1U << page->bits) - 1;
    int shift = 0; /* some writers fill only the low bytes */
    for (uint32_t i = 0; i <= most; i++)
        shift |= (map[0][i] | map[1][i] | map[2][i]) > UINT8_MAX ? 8 : 0;
    for (int64_t i = 0, count = pixels_of(page) * page->samples; i < count; i += page->samples) {
        for (int c = 0; c < 3; c++)
            *out++ = (uint8_t)(map[c][gp_level_load(page->stored, in, i)] >> shift);
        if (page->desc.alpha)
            *out++ =
                (uint8_t)gp_level_stretch(gp_level_load(page->stored, in, i + 1), most, UINT8_MAX);
    }
    return GP_OK;
}

static int decode_by_rgba(gp_tiff *tiff, const gp_tiff_page *page, uint8_t *out) {
    gp_buffer rgba = {0};
    int rc = gp_buffer_reserve(&rgba, pixels_of(page) * 4, tiff->err);
    /* Asking for the file's own orientation leaves the rows as they are stored. */
    if (rc == GP_OK && (!TIFFReadRGBAImageOriented(tiff->file, (uint32_t)page->desc.shape[1],
                                                   (uint32_t)page->desc.shape[0], rgba.data,
                                                   page->orientation, true) ||
                        tiff->failed))
        rc = gp_tiff_fail(tiff);
    for (int64_t i = 0; rc == GP_OK && i < pixels_of(page); i++)
        memcpy(out + i * 3, (const uint8_t *)rgba.data + i * 4, 3);
    gp_buffer_free(&rgba);
    return rc;
}

int gp_tiff_decode(gp_tiff *tiff, const gp_tiff_page *page, void *out) {
    if (page->by_rgba)
        return decode_by_rgba(tiff, page, out);
    const bool palette = page->photometric == PHOTOMETRIC_PALETTE;
    const int64_t bytes = pixels_of(page) * page->samples * gp_dtype_size(page->stored);
    gp_buffer apart = {0};
    int rc = palette || is_cmyk(page) ? gp_buffer_reserve(&apart, bytes, tiff->err) : GP_OK;
    void *stored = apart.data ? apart.data : out;
    if (rc == GP_OK)
        rc = gp_tiff_unpack(tiff, page, stored);
    if (rc == GP_OK && palette) {
        rc = apply_palette(tiff, page, stored, out);
    } else if (rc == GP_OK && (rc = fix_levels(page, stored, tiff->err)) == GP_OK) {
        if (page->premultiplied)
            divide_by_alpha(page, stored);
        if (is_cmyk(page))
            gp_inks_to_rgb(&(gp_inks){page->stored, page->samples, page->desc.alpha, false}, out,
                           stored, pixels_of(page));
    }
    gp_buffer_free(&apart);
    return rc;
}
