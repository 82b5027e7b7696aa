/* From a TIFF page's strips or tiles, interleaved or in planes, to its samples. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"
#include "kernels/math/sample.h"
#include "src/formats/channels.h"

#include <stdlib.h>

typedef struct block {
    int64_t x, y;
    int channel; /* in a planar page */
} block;

static int block_samples(const gp_tiff_page *page) {
    return page->planar ? 1 : page->samples;
}

static int64_t block_pitch(const gp_tiff_page *page) {
    return gp_ceil_div((int64_t)page->block_width * block_samples(page) * page->bits, 8);
}

static int64_t block_rows(const gp_tiff_page *page, block b) {
    return gp_min(page->block_height, page->desc.shape[0] - b.y);
}

static char *place_of(const gp_tiff_page *page, block b, int64_t row, char *out) {
    return out + (((b.y + row) * page->desc.shape[1] + b.x) * page->samples + b.channel) *
                     gp_dtype_size(page->stored);
}

static uint32_t index_of(const gp_tiff *tiff, block b) {
    return TIFFIsTiled(tiff->file)
               ? TIFFComputeTile(tiff->file, (uint32_t)b.x, (uint32_t)b.y, 0, (uint16_t)b.channel)
               : TIFFComputeStrip(tiff->file, (uint32_t)b.y, (uint16_t)b.channel);
}

/* libtiff also gives zeros for a table that is too short, but that is damage. */
static bool is_sparse(const gp_tiff_page *page, int64_t index) {
    const gp_tiff_extents *blocks = &page->extents;
    return index < gp_min(blocks->offsets.count, blocks->sizes.count) &&
           !gp_ifd_integer(&blocks->offsets, index) && !gp_ifd_integer(&blocks->sizes, index);
}

double gp_tiff_stored_fraction(const gp_tiff *tiff, const gp_tiff_page *page) {
    const int64_t count =
        (TIFFIsTiled(tiff->file) ? TIFFNumberOfTiles : TIFFNumberOfStrips)(tiff->file);
    int64_t sparse = 0;
    for (int64_t i = 0; i < gp_min(count, page->extents.offsets.count); i++)
        sparse += is_sparse(page, i);
    return sparse ? (double)(count - sparse) / (double)count : 1;
}

uint64_t gp_tiff_plain_bytes(const gp_tiff *tiff, const gp_tiff_page *page) {
    uint16_t order = FILLORDER_MSB2LSB;
    TIFFGetField(tiff->file, TIFFTAG_FILLORDER, &order);
    const uint64_t start = gp_ifd_integer(&page->extents.offsets, 0);
    if (page->compression != COMPRESSION_NONE || order != FILLORDER_MSB2LSB || page->by_rgba ||
        TIFFIsTiled(tiff->file) || page->least_bytes > (double)tiff->size || !start)
        return 0;
    uint64_t bytes = 0;
    for (block b = {0}; b.channel < page->samples / block_samples(page); b.channel++) {
        for (b.y = 0; b.y < page->desc.shape[0]; b.y += page->block_height) {
            if (gp_ifd_integer(&page->extents.offsets, index_of(tiff, b)) != start + bytes)
                return 0;
            bytes += block_pitch(page) * block_rows(page, b);
        }
    }
    return bytes;
}

/* `shift` is how far the plane lies beyond the one that the directory describes. */
static int read_block(gp_tiff *tiff, const gp_tiff_page *page, block b, uint64_t shift, void *to) {
    TIFF *file = tiff->file;
    const bool tiled = TIFFIsTiled(file);
    const uint32_t index = index_of(tiff, b);
    const int64_t bytes = block_pitch(page) * (tiled ? page->block_height : block_rows(page, b));
    bool whole;
    if (shift) {
        uint8_t *from = tiff->bytes + gp_ifd_integer(&page->extents.offsets, index) + shift;
        whole = TIFFReadFromUserBuffer(file, index, from, bytes, to, bytes);
    } else {
        whole =
            (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file, index, to, bytes) == bytes;
    }
    return whole && !tiff->failure ? GP_OK : gp_tiff_fail(tiff);
}

static int64_t block_row_samples(const gp_tiff_page *page, block b) {
    return gp_min(page->block_width, page->desc.shape[1] - b.x) * block_samples(page);
}

/* GDAL leaves out the blocks that have only its no-data value, or only zeros if there is none. */
static void fill_sparse(const gp_tiff_page *page, block b, char *out) {
    char text[64] = "";
    if (page->no_data.values)
        memcpy(text, page->no_data.values, gp_min(page->no_data.bytes, sizeof text - 1));
    double value = strtod(text, NULL);
    if (page->bits % 8)
        value = fmin(value, (1 << page->bits) - 1);
    const int64_t step = page->samples / block_samples(page);
    const int64_t count = block_row_samples(page, b);
    for (int64_t row = 0; row < block_rows(page, b); row++) {
        char *to = place_of(page, b, row, out);
        for (int64_t i = 0; i < count; i++)
            gp_sample_store_wide(page->stored, to, i * step, value);
    }
}

static void scatter(const gp_tiff_page *page, block b, const uint8_t *from, char *out) {
    const int64_t size = gp_dtype_size(page->stored);
    const int64_t step = page->samples / block_samples(page);
    const int64_t count = block_row_samples(page, b);
    for (int64_t row = 0; row < block_rows(page, b); row++, from += block_pitch(page)) {
        char *to = place_of(page, b, row, out);
        if (page->bits % 8) {
            for (int64_t i = 0; i < count; i++)
                gp_level_store(page->stored, to, i * step, gp_packed_at(from, i, page->bits));
        } else if (step == 1) {
            memcpy(to, from, (size_t)(count * size));
        } else {
            for (int64_t i = 0; i < count; i++)
                memcpy(to + i * step * size, from + i * size, (size_t)size);
        }
    }
}

static int unpack_block(gp_tiff *tiff, const gp_tiff_page *page, block b, uint64_t shift,
                        gp_buffer *scratch, void *out) {
    if (is_sparse(page, index_of(tiff, b))) {
        fill_sparse(page, b, out);
        return GP_OK;
    }
    if (!TIFFIsTiled(tiff->file) && block_samples(page) == page->samples && page->bits % 8 == 0)
        return read_block(tiff, page, b, shift, place_of(page, b, 0, out));
    int64_t bytes;
    if (!gp_size_mul(block_pitch(page), page->block_height, &bytes))
        return gp_tiff_fail(tiff);
    int rc = gp_buffer_reserve(scratch, bytes, tiff->err);
    if (rc == GP_OK && (rc = read_block(tiff, page, b, shift, scratch->data)) == GP_OK)
        scatter(page, b, scratch->data, out);
    return rc;
}

int gp_tiff_unpack(gp_tiff *tiff, const gp_tiff_page *page, int64_t plane, void *out) {
    const int channels = page->samples / block_samples(page);
    const uint64_t shift = plane ? plane * gp_tiff_plain_bytes(tiff, page) : 0;
    gp_buffer scratch = {0};
    int rc = GP_OK;
    for (block b = {0}; rc == GP_OK && b.channel < channels; b.channel++) {
        for (b.y = 0; rc == GP_OK && b.y < page->desc.shape[0]; b.y += page->block_height) {
            for (b.x = 0; rc == GP_OK && b.x < page->desc.shape[1]; b.x += page->block_width)
                rc = unpack_block(tiff, page, b, shift, &scratch, out);
        }
    }
    gp_buffer_free(&scratch);
    return rc;
}
