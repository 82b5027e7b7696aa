#include "src/formats/tiff/encoding.h"

#include "src/formats/channels.h"
#include "src/formats/jpeg/write.h"
#include "src/formats/packer.h"
#include "src/formats/raw.h"
#include "src/formats/tiff/internal.h"

#include <stdlib.h>

static bool has_levels(const gp_desc *desc) {
    return desc->dtype == GP_U8 || desc->dtype == GP_U16;
}

/* An index beyond the palette is black. */
static uint16_t look_up(const gp_tensor *tensor, uint32_t index, int channel) {
    const gp_blob *palette = &tensor->metadata[GP_BLOB_PALETTE];
    if (index >= palette->size / sizeof(gp_palette_entry))
        return channel == 3 ? UINT16_MAX : 0;
    return ((const gp_palette_entry *)palette->data)[index].rgba[channel];
}

static uint16_t alpha_of(const gp_tensor *indices, int64_t pixel) {
    return look_up(indices, gp_level_load(indices->desc.dtype, indices->data, pixel), 3);
}

static bool shows_through(const gp_tensor *indices) {
    for (int64_t i = 0, count = gp_desc_count(&indices->desc); i < count; i++) {
        if (alpha_of(indices, i) < UINT16_MAX)
            return true;
    }
    return false;
}

static bool is_black_and_white(const gp_tensor *tensor) {
    const gp_desc *desc = &tensor->desc;
    return desc->dtype == GP_U8 && gp_tiff_samples(desc) == 1 &&
           gp_is_zeros_or(tensor->data, (size_t)gp_desc_count(desc), "\xff");
}

static bool suits_jpeg(const gp_tiff_encoding *e) {
    const gp_desc *desc = &e->tensor->desc;
    return desc->dtype == GP_U8 && desc->meaning.image && !desc->meaning.labels &&
           e->samples == e->colours && gp_desc_length(desc, 'w') <= gp_format_jpeg.holds.max_side;
}

static uint16_t inherit_compression(const gp_tiff_encoding *e) {
    const int old = e->tensor->tiff_compression;
    if (old <= COMPRESSION_NONE)
        return COMPRESSION_NONE;
    if (e->bits == 1)
        return COMPRESSION_CCITTFAX4;
    if (gp_tiff_is_jpeg(old) && suits_jpeg(e))
        return COMPRESSION_JPEG;
    const bool suits_all = old == COMPRESSION_LZW || old == COMPRESSION_PACKBITS ||
                           old == COMPRESSION_ZSTD || old == COMPRESSION_LZMA;
    return suits_all ? (uint16_t)old : COMPRESSION_ADOBE_DEFLATE;
}

gp_tiff_encoding gp_tiff_choose_encoding(const gp_tensor *tensor, const gp_write_options *options) {
    const gp_desc *desc = &tensor->desc;
    const int channels = gp_tiff_samples(desc);
    gp_tiff_encoding e = {
        tensor,   8 * gp_dtype_size(desc->dtype), 1,
        channels, PHOTOMETRIC_MINISBLACK,         .level = gp_compression(options, GP_OWN_LEVEL)};
    if (desc->meaning.model == GP_MODEL_CMYK && channels >= 4) {
        e.colours = 4;
        e.photometric = PHOTOMETRIC_SEPARATED;
    } else if (channels > 4 ? desc->meaning.image : channels > 2 && !gp_tiff_has_bands(desc)) {
        e.colours = 3;
        e.photometric = PHOTOMETRIC_RGB;
    } else if (tensor->metadata[GP_BLOB_PALETTE].data && channels == 1 && has_levels(desc)) {
        e.photometric = PHOTOMETRIC_PALETTE;
        e.looks_up_alpha = shows_through(tensor);
        e.samples += e.looks_up_alpha;
    } else if (tensor->two_level && is_black_and_white(tensor)) {
        e.bits = 1;
        e.photometric = tensor->white_is_zero ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
    } else if (gp_tiff_header_of(tensor).inverted) {
        e.photometric = PHOTOMETRIC_MINISWHITE;
    }
    e.compression = options->compression == GP_COMPRESSION_UNSET ? inherit_compression(&e)
                    : options->compression                       ? COMPRESSION_ADOBE_DEFLATE
                                                                 : COMPRESSION_NONE;
    if (e.compression == COMPRESSION_JPEG) {
        e.level = options->quality;
        e.photometric = e.colours == 3 ? PHOTOMETRIC_YCBCR : e.photometric;
    }
    return e;
}

static bool set_samples(TIFF *file, const gp_tiff_encoding *e) {
    static uint16_t unspecified[UINT16_MAX]; /* zeros */
    static const uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    const gp_desc *desc = &e->tensor->desc;
    const char kind = gp_dtype_kind(desc->dtype);
    return TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, e->samples) &&
           TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, e->bits) &&
           TIFFSetField(file, TIFFTAG_SAMPLEFORMAT,
                        kind == 'u'   ? SAMPLEFORMAT_UINT
                        : kind == 'i' ? SAMPLEFORMAT_INT
                                      : SAMPLEFORMAT_IEEEFP) &&
           TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
           TIFFSetField(file, TIFFTAG_PHOTOMETRIC, e->photometric) &&
           (e->samples == e->colours ||
            TIFFSetField(file, TIFFTAG_EXTRASAMPLES, e->samples - e->colours,
                         desc->meaning.alpha || e->looks_up_alpha ? &alpha : unspecified));
}

static bool set_palette(TIFF *file, const gp_tiff_encoding *e) {
    const size_t count = (size_t)1 << e->bits;
    uint16_t *map = malloc(3 * count * sizeof *map);
    for (size_t i = 0; map && i < 3 * count; i++)
        map[i] = look_up(e->tensor, (uint32_t)(i % count), (int)(i / count));
    const bool fine =
        map && TIFFSetField(file, TIFFTAG_COLORMAP, map, map + count, map + 2 * count);
    free(map);
    return fine;
}

/* Chroma is sampled as in a JPEG file. */
static bool set_jpeg(TIFF *file, const gp_tiff_encoding *e) {
    const int chroma = gp_jpeg_frame_of(&e->tensor->desc, e->level).across;
    return TIFFSetField(file, TIFFTAG_JPEGQUALITY, e->level) &&
           (e->photometric != PHOTOMETRIC_YCBCR ||
            (TIFFSetField(file, TIFFTAG_YCBCRSUBSAMPLING, chroma, chroma) &&
             TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB)));
}

/* Not every reader knows the predictors for floats and for 64 bits. */
bool gp_tiff_predicts(const gp_tiff_encoding *e) {
    const gp_dtype dtype = e->tensor->desc.dtype;
    return gp_dtype_kind(dtype) != 'f' && dtype != GP_I64 && e->bits > 1 &&
           e->photometric != PHOTOMETRIC_PALETTE;
}

static bool set_compression(TIFF *file, const gp_tiff_encoding *e) {
    if (e->compression != COMPRESSION_NONE &&
        !TIFFSetField(file, TIFFTAG_COMPRESSION, e->compression))
        return false;
    switch (e->compression) {
    case COMPRESSION_JPEG:
        return set_jpeg(file, e);
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_LZW:
    case COMPRESSION_LZMA:
    case COMPRESSION_ZSTD:
        return !gp_tiff_predicts(e) || TIFFSetField(file, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    default:
        return true;
    }
}

bool gp_tiff_set_encoding(TIFF *file, const gp_tiff_encoding *encoding) {
    return set_samples(file, encoding) && set_compression(file, encoding) &&
           (encoding->photometric != PHOTOMETRIC_PALETTE || set_palette(file, encoding));
}

int64_t gp_tiff_pitch(const gp_tiff_encoding *encoding) {
    const int64_t width = gp_desc_length(&encoding->tensor->desc, 'w');
    return gp_ceil_div(width * encoding->samples * encoding->bits, 8);
}

static void pack_bits(const gp_tiff_encoding *e, const uint8_t *in, int64_t rows, uint8_t *out) {
    const int64_t width = gp_desc_length(&e->tensor->desc, 'w');
    const int64_t pitch = gp_tiff_pitch(e);
    const uint8_t flip = e->photometric == PHOTOMETRIC_MINISWHITE ? UINT8_MAX : 0;
    memset(out, 0, (size_t)(rows * pitch));
    for (int64_t y = 0; y < rows; y++, out += pitch) {
        for (int64_t x = 0; x < width; x++)
            out[x / 8] |= (*in++ ^ flip) & 0x80 >> x % 8;
    }
}

static void pack_with_alpha(const gp_tensor *indices, gp_range pixels, void *out) {
    const gp_dtype dtype = indices->desc.dtype;
    const uint32_t white = (uint32_t)gp_dtype_white(dtype);
    for (int64_t i = pixels.begin, o = 0; i < pixels.end; i++) {
        gp_level_store(dtype, out, o++, gp_level_load(dtype, indices->data, i));
        gp_level_store(dtype, out, o++, gp_level_stretch(alpha_of(indices, i), UINT16_MAX, white));
    }
}

static void copy_rows(const gp_tiff_encoding *e, gp_range rows, uint8_t *out) {
    const int64_t width = gp_desc_length(&e->tensor->desc, 'w');
    const int64_t pitch = gp_tiff_pitch(e);
    const uint8_t *samples = e->tensor->data;
    if (e->looks_up_alpha)
        pack_with_alpha(e->tensor, (gp_range){rows.begin * width, rows.end * width}, out);
    else if (e->bits == 1)
        pack_bits(e, samples + rows.begin * width, gp_length(rows), out);
    else
        memcpy(out, samples + rows.begin * pitch, (size_t)(gp_length(rows) * pitch));
}

/* Takes from each sample the one `pixel` bytes before it. A constant size lets it be vectorised. */
GP_MATH void subtract_left(size_t size, uint8_t *restrict out, const uint8_t *row, size_t pixel,
                           size_t pitch) {
    memcpy(out, row, pixel);
    for (size_t at = pixel; at < pitch; at += size) {
        uint32_t sample = 0;
        uint32_t left = 0;
        memcpy(&sample, row + at, size);
        memcpy(&left, row + at - pixel, size);
        sample -= left;
        memcpy(out + at, &sample, size);
    }
}

static void predict_rows(const gp_tiff_encoding *e, gp_range rows, uint8_t *out) {
    const size_t pitch = (size_t)gp_tiff_pitch(e);
    const size_t pixel = (size_t)(e->samples * e->bits / 8);
    for (int64_t y = rows.begin; y < rows.end; y++, out += pitch) {
        const uint8_t *row = (const uint8_t *)e->tensor->data + (size_t)y * pitch;
        if (e->bits == 8)
            subtract_left(1, out, row, pixel, pitch);
        else if (e->bits == 16)
            subtract_left(2, out, row, pixel, pitch);
        else
            subtract_left(4, out, row, pixel, pitch);
    }
}

void gp_tiff_prepare_rows(const gp_tiff_encoding *encoding, bool swapped, gp_range rows,
                          uint8_t *out) {
    const int size = encoding->bits / 8;
    (gp_tiff_predicts(encoding) ? predict_rows : copy_rows)(encoding, rows, out);
    if (swapped && size > 1)
        gp_swap_bytes(out, gp_length(rows) * gp_tiff_pitch(encoding) / size, size);
}

int gp_tiff_pack_rows(TIFF *file, const gp_tiff_encoding *encoding, gp_range rows,
                      gp_buffer *scratch, const void **packed, gp_error *err) {
    const int64_t pitch = gp_tiff_pitch(encoding);
    const bool swaps = encoding->bits > 8 && TIFFIsByteSwapped(file); /* in the caller's memory */
    if (encoding->bits > 1 && !encoding->looks_up_alpha && !swaps) {
        *packed = (const uint8_t *)encoding->tensor->data + rows.begin * pitch;
        return GP_OK;
    }
    const int rc = gp_buffer_reserve(scratch, gp_length(rows) * pitch, err);
    if (rc < 0)
        return rc;
    copy_rows(encoding, rows, scratch->data);
    *packed = scratch->data;
    return GP_OK;
}
