/* What a TIFF page's samples mean. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"
#include "kernels/math/sample.h"
#include "src/formats/channels.h"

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

bool gp_tiff_is_lab(const gp_tiff_page *page) {
    return page->photometric == PHOTOMETRIC_CIELAB || page->photometric == PHOTOMETRIC_ICCLAB;
}

static int find_dtype(const gp_tiff *tiff, gp_tiff_page *page) {
    const uint16_t format = short_field(tiff, TIFFTAG_SAMPLEFORMAT);
    const bool natural = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID ||
                         (format == SAMPLEFORMAT_INT && gp_tiff_is_lab(page));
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
static void find_alpha(const gp_tiff *tiff, const gp_ifd *ifd, gp_tiff_page *page) {
    uint16_t count = 0;
    const uint16_t *kinds = NULL;
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_EXTRASAMPLES, &count, &kinds);
    for (int i = 0, at = page->samples - count; i < count && !page->alpha_at; i++, at++) {
        if (at >= page->colours && kinds[i] != EXTRASAMPLE_UNSPECIFIED) {
            page->alpha_at = at;
            page->premultiplied = kinds[i] == EXTRASAMPLE_ASSOCALPHA;
        }
    }
    if (page->colours == 3 && page->samples == 4 && !gp_tiff_is_lab(page) && !tiff->measured &&
        !TIFFIsBigTIFF(tiff->file) && !gp_ifd_find(ifd, TIFFTAG_EXTRASAMPLES).tag)
        page->alpha_at = 3;
}

static bool has_levels(const gp_tiff_page *page) {
    return page->stored == GP_U8 || page->stored == GP_U16;
}

bool gp_tiff_is_two_level(const gp_tiff_page *page) {
    return page->bits == 1 && page->samples == 1 && page->photometric <= PHOTOMETRIC_MINISBLACK;
}

bool gp_tiff_is_cmyk(const gp_tiff_page *page) {
    return page->photometric == PHOTOMETRIC_SEPARATED && page->samples >= 4 && has_levels(page);
}

/* Lab without a profile has an exact formula, which knows the file's white point. An abstract
 * profile, such as Pillow embeds, does not describe a colour space. */
static gp_colour_model find_model(const gp_tiff *tiff, const gp_ifd *ifd,
                                  const gp_tiff_page *page) {
    enum { PROFILE_CLASS = 12 };
    const gp_ifd_entry icc = gp_ifd_find(ifd, TIFFTAG_ICCPROFILE);
    if (!tiff->picture.stored_model)
        return GP_MODEL_RGB;
    if (gp_tiff_is_lab(page) && gp_profile_is_for(icc.values, (size_t)icc.bytes, "Lab ") &&
        memcmp(icc.values + PROFILE_CLASS, "abst", 4) != 0)
        return GP_MODEL_LAB;
    return gp_tiff_is_cmyk(page) ? GP_MODEL_CMYK : GP_MODEL_RGB;
}

/* A tensor's alpha is its last channel, so what follows a picture's alpha is dropped. Where other
 * channels come before alpha, or a header says so, they are the bands of a measurement, and all are
 * kept. */
static bool keeps_alpha(const gp_tiff *tiff, const gp_tiff_page *page, bool converted) {
    const bool is_last = page->alpha_at == page->samples - 1 || !tiff->measured;
    return page->alpha_at && (converted || (page->alpha_at == page->colours && is_last));
}

static int describe_colours(const gp_tiff *tiff, const gp_ifd *ifd, gp_tiff_page *page,
                            int64_t height, int64_t width) {
    const bool palette = page->photometric == PHOTOMETRIC_PALETTE;
    if (page->by_rgba) {
        char why[1024];
        page->desc = gp_desc_image(GP_U8, height, width, 3);
        page->kept = 3;
        return TIFFRGBAImageOK(tiff->file, why)
                   ? GP_OK
                   : GP_FAIL(tiff->err, GP_EDATA, "this kind of TIFF is not supported: %.900s",
                             why);
    }
    if (palette && !has_levels(page))
        return GP_FAIL(tiff->err, GP_EDATA, "a TIFF's palette needs indices of up to 16 bits");
    const bool rgb = page->photometric == PHOTOMETRIC_RGB || page->photometric == PHOTOMETRIC_YCBCR;
    page->colours = gp_tiff_is_cmyk(page) ? 4 : rgb || gp_tiff_is_lab(page) ? 3 : 1;
    find_alpha(tiff, ifd, page);
    if (gp_tiff_is_lab(page) &&
        (page->samples < 3 || !has_levels(page) || page->bits % 8 || page->premultiplied))
        return GP_FAIL(tiff->err, GP_EDATA,
                       "a Lab TIFF needs L, a and b of 8 or 16 bits, not multiplied by alpha");
    const bool converted = palette || gp_tiff_is_cmyk(page) || gp_tiff_is_lab(page);
    const bool alpha = keeps_alpha(tiff, page, converted);
    page->kept = converted || alpha ? page->colours + alpha : page->samples;
    if (palette && !alpha && tiff->picture.indices) {
        page->desc = gp_desc_image(page->stored, height, width, 1);
        page->desc.meaning.labels = true;
        return GP_OK;
    }
    if (converted) {
        page->desc = gp_desc_in_model(palette ? GP_U8 : page->stored, height, width,
                                      find_model(tiff, ifd, page), alpha);
        return GP_OK;
    }
    const int channels = page->kept;
    page->desc = gp_desc_image(page->stored, height, width, channels);
    page->desc.meaning.alpha = alpha;
    page->desc.meaning.image =
        channels - alpha == 1 || channels - alpha == 3 || (rgb && channels > 3);
    return GP_OK;
}

/* libtiff ignores a predictor on uncompressed and PackBits data, where tifffile applies it, so such
 * a file could mean two pictures. */
static int check_coding(const gp_tiff *tiff, const gp_ifd *ifd, uint16_t compression) {
    if (compression == COMPRESSION_JBIG || compression == COMPRESSION_LERC ||
        !TIFFIsCODECConfigured(compression)) {
        const TIFFCodec *codec = TIFFFindCODEC(compression);
        return GP_FAIL(tiff->err, GP_EDATA, "TIFF compression %d (%s) is not supported",
                       compression, codec ? codec->name : "unknown");
    }
    const int bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE);
    if (gp_ifd_number(gp_ifd_find(ifd, TIFFTAG_PREDICTOR)) <= PREDICTOR_NONE)
        return GP_OK;
    if (bits > 1 && bits % 8)
        return GP_FAIL(tiff->err, GP_EDATA, "a TIFF predictor on %d-bit samples is not supported",
                       bits);
    if (compression == COMPRESSION_NONE || compression == COMPRESSION_PACKBITS)
        return GP_FAIL(tiff->err, GP_EDATA,
                       "a TIFF predictor on uncompressed or PackBits data is not supported");
    return GP_OK;
}

/* GDAL leaves a band marked as grey if it gets its palette after its samples. */
static bool is_map_with_late_palette(const gp_tiff *tiff, const gp_ifd *ifd,
                                     const gp_tiff_page *page) {
    return page->photometric == PHOTOMETRIC_MINISBLACK && page->samples == 1 && page->bits <= 16 &&
           short_field(tiff, TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_UINT &&
           gp_ifd_find(ifd, TIFFTAG_COLORMAP).count == 3U << page->bits && gp_tiff_is_geo(ifd);
}

int gp_tiff_describe(gp_tiff *tiff, const gp_ifd *ifd, gp_tiff_page *page) {
    const uint16_t compression = short_field(tiff, TIFFTAG_COMPRESSION);
    int rc = check_coding(tiff, ifd, compression);
    if (rc < 0)
        return rc;
    const uint32_t width = long_field(tiff, TIFFTAG_IMAGEWIDTH);
    const uint32_t height = long_field(tiff, TIFFTAG_IMAGELENGTH);
    const bool tiled = TIFFIsTiled(tiff->file);
    *page = (gp_tiff_page){
        .bits = short_field(tiff, TIFFTAG_BITSPERSAMPLE),
        .samples = short_field(tiff, TIFFTAG_SAMPLESPERPIXEL),
        .photometric = PHOTOMETRIC_MINISBLACK,
        .compression = compression,
        .extents = gp_tiff_find_extents(ifd),
        .no_data = gp_ifd_find(ifd, GP_TIFF_NO_DATA),
        .orientation = short_field(tiff, TIFFTAG_ORIENTATION),
        .planar = short_field(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE,
        .block_width = tiled ? long_field(tiff, TIFFTAG_TILEWIDTH) : width,
        .block_height = tiled ? long_field(tiff, TIFFTAG_TILELENGTH)
                              : (uint32_t)gp_min(long_field(tiff, TIFFTAG_ROWSPERSTRIP), height)};
    TIFFGetField(tiff->file, TIFFTAG_PHOTOMETRIC, &page->photometric);
    if (is_map_with_late_palette(tiff, ifd, page))
        page->photometric = PHOTOMETRIC_PALETTE;
    /* ImageJ's palette is a look-up table, which only says how to show the measured values. */
    if (page->photometric == PHOTOMETRIC_PALETTE && tiff->dialect == GP_TIFF_IMAGEJ &&
        page->bits % 8 == 0 && !tiff->picture.indices)
        page->photometric = PHOTOMETRIC_MINISBLACK;
    page->measured =
        tiff->measured && page->photometric <= PHOTOMETRIC_MINISBLACK && page->bits > 1;
    page->inverted = page->measured && page->photometric == PHOTOMETRIC_MINISWHITE;
    page->photometric = page->inverted ? PHOTOMETRIC_MINISBLACK : page->photometric;
    page->by_rgba = page->photometric > PHOTOMETRIC_SEPARATED && !gp_tiff_is_lab(page);
    if (page->photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
        !page->planar) {
        TIFFSetField(tiff->file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
        page->by_rgba = false;
    }
    if (long_field(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return GP_FAIL(tiff->err, GP_EDATA, "a TIFF with depth within a page is not supported");
    if (!page->block_width || !page->block_height || !page->samples || !width || !height)
        return GP_FAIL(tiff->err, GP_EDATA, "the TIFF's strips or tiles are empty");
    const double least_per_pixel =
        page->bits / 8.0 * (page->by_rgba ? 1 : page->samples) / most_growth(compression);
    page->least_bytes = least_per_pixel * width * height * gp_tiff_stored_fraction(tiff, page);
    if (tiled && page->least_bytes > 0 &&
        least_per_pixel * page->block_width * page->block_height > (double)tiff->size)
        return GP_FAIL(
            tiff->err, GP_EDATA,
            "cut short or damaged: it promises tiles of %ux%u, which %zu bytes cannot hold",
            page->block_width, page->block_height, tiff->size);
    rc = find_dtype(tiff, page);
    return rc < 0 ? rc : describe_colours(tiff, ifd, page, height, width);
}

static int64_t pixels_of(const gp_tiff_page *page) {
    return page->desc.shape[0] * page->desc.shape[1];
}

/* Depths between those of the dtypes are stretched to white. */
static int stretch_levels(const gp_tiff_page *page, void *samples, gp_error *err) {
    const uint32_t most = (1U << page->bits) - 1;
    const uint32_t white = (uint32_t)gp_dtype_white(page->stored);
    uint16_t *stretched = calloc(most + 1, sizeof *stretched);
    if (!stretched)
        return GP_FAIL_MEMORY(err);
    for (uint32_t level = 0; level <= most; level++)
        stretched[level] = (uint16_t)gp_level_stretch(level, most, white);
    for (int64_t i = 0, count = pixels_of(page) * page->kept; i < count; i++)
        gp_level_store(page->stored, samples, i,
                       stretched[gp_level_load(page->stored, samples, i)]);
    free(stretched);
    return GP_OK;
}

/* Moves the colours and alpha of all pixels together. */
static void drop_extras(const gp_tiff_page *page, char *samples) {
    const int64_t size = gp_dtype_size(page->stored);
    for (int64_t i = 0; i < pixels_of(page); i++) {
        const char *from = samples + i * page->samples * size;
        char *to = samples + i * page->kept * size;
        memmove(to, from, page->colours * size);
        if (page->desc.meaning.alpha)
            memmove(to + page->colours * size, from + page->alpha_at * size, size);
    }
}

/* Integers are mirrored within their type's range, which flipping every bit does exactly. */
static void invert_grey(const gp_tiff_page *page, void *samples) {
    const gp_dtype dtype = page->stored;
    const int size = gp_dtype_size(dtype);
    const bool is_float = gp_dtype_kind(dtype) == 'f';
    for (int64_t i = 0, count = pixels_of(page) * page->kept; i < count; i += page->kept) {
        if (is_float)
            gp_sample_store_wide(dtype, samples, i, 1 - gp_sample_load_wide(dtype, samples, i));
        for (int byte = 0; !is_float && byte < size; byte++)
            ((uint8_t *)samples)[i * size + byte] ^= UINT8_MAX;
    }
}

static int decode_by_rgba(gp_tiff *tiff, const gp_tiff_page *page, uint8_t *out) {
    gp_buffer rgba = {0};
    int rc = gp_buffer_reserve(&rgba, pixels_of(page) * 4, tiff->err);
    /* Asking for the file's own orientation leaves the rows as they are stored. */
    if (rc == GP_OK && (!TIFFReadRGBAImageOriented(tiff->file, (uint32_t)page->desc.shape[1],
                                                   (uint32_t)page->desc.shape[0], rgba.data,
                                                   page->orientation, true) ||
                        tiff->failure))
        rc = gp_tiff_fail(tiff);
    for (int64_t i = 0; rc == GP_OK && i < pixels_of(page); i++)
        memcpy(out + i * 3, (const uint8_t *)rgba.data + i * 4, 3);
    gp_buffer_free(&rgba);
    return rc;
}

static bool applies_palette(const gp_tiff_page *page) {
    return page->photometric == PHOTOMETRIC_PALETTE && !page->desc.meaning.labels;
}

static bool mixes_inks(const gp_tiff_page *page) {
    return gp_tiff_is_cmyk(page) && page->desc.meaning.model != GP_MODEL_CMYK;
}

/* `stored` is changed, and may be `out` itself if their pixels have the same size. */
static int convert(gp_tiff *tiff, const gp_tiff_page *page, void *stored, void *out) {
    if (page->kept < page->samples)
        drop_extras(page, stored);
    if (applies_palette(page))
        return gp_tiff_apply_palette(tiff, page, stored, out);
    const int rc = page->bits % 8 && !page->desc.meaning.labels && !page->measured
                       ? stretch_levels(page, stored, tiff->err)
                       : GP_OK;
    if (rc < 0)
        return rc;
    if (page->premultiplied)
        gp_divide_by_alpha(
            (gp_premultiplied){page->stored, page->kept, page->colours,
                               page->desc.meaning.alpha ? page->colours : page->alpha_at},
            stored, pixels_of(page));
    if (page->photometric == PHOTOMETRIC_MINISWHITE)
        invert_grey(page, stored);
    if (gp_tiff_is_lab(page))
        gp_tiff_convert_lab(tiff, page, stored);
    if (mixes_inks(page))
        gp_inks_to_rgb(&(gp_inks){page->stored, page->kept, page->desc.meaning.alpha, false}, out,
                       stored, pixels_of(page));
    else if (stored != out)
        memcpy(out, stored, gp_desc_bytes(&page->desc));
    return GP_OK;
}

int gp_tiff_decode(gp_tiff *tiff, const gp_tiff_page *page, int64_t plane, void *out) {
    if (page->by_rgba)
        return decode_by_rgba(tiff, page, out);
    int64_t bytes = 0;
    if ((applies_palette(page) || mixes_inks(page) || page->kept < page->samples) &&
        !gp_size_mul(pixels_of(page), (int64_t)page->samples * gp_dtype_size(page->stored), &bytes))
        return gp_tiff_fail(tiff);
    gp_buffer apart = {0};
    int rc = gp_buffer_reserve(&apart, bytes, tiff->err);
    void *stored = bytes ? apart.data : out;
    if (rc == GP_OK && (rc = gp_tiff_unpack(tiff, page, plane, stored)) == GP_OK)
        rc = convert(tiff, page, stored, out);
    gp_buffer_free(&apart);
    return rc;
}

int gp_tiff_open_page(gp_tiff *tiff, int64_t index, gp_tiff_page *page) {
    const int rc = gp_tiff_enter(tiff, index);
    return rc < 0 ? rc : gp_tiff_describe(tiff, &tiff->directories.list[index].ifd, page);
}
