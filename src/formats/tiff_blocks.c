/* From a TIFF page's strips or tiles, interleaved or in planes, to its samples. */
#include "src/formats/tiff.h"

#include "src/core/size.h"
#include "src/formats/bytes.h"
#include "src/formats/channels.h"

typedef struct block {
    int64_t x, y;
    int plane;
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
    return out + (((b.y + row) * page->desc.shape[1] + b.x) * page->samples + b.plane) *
                     gp_dtype_size(page->stored);
}

static int read_block(gp_tiff *tiff, const gp_tiff_page *page, block b, void *to) {
    TIFF *file = tiff->file;
    const bool tiled = TIFFIsTiled(file);
    const uint32_t index =
        tiled ? TIFFComputeTile(file, (uint32_t)b.x, (uint32_t)b.y, 0, (uint16_t)b.plane)
              : TIFFComputeStrip(file, (uint32_t)b.y, (uint16_t)b.plane);
    const int64_t bytes = block_pitch(page) * (tiled ? page->block_height : block_rows(page, b));
    const bool whole =
        (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file, index, to, bytes) == bytes;
    return whole && !tiff->failed ? GP_OK : gp_tiff_fail(tiff);
}

static void scatter(const gp_tiff_page *page, block b, const uint8_t *from, char *out) {
    const int64_t size = gp_dtype_size(page->stored);
    const int64_t step = page->samples / block_samples(page);
    const int64_t count =
        gp_min(page->block_width, page->desc.shape[1] - b.x) * block_samples(page);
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

int gp_tiff_unpack(gp_tiff *tiff, const gp_tiff_page *page, void *out) {
    const int planes = page->samples / block_samples(page);
    const bool in_place = !TIFFIsTiled(tiff->file) && planes == 1 && page->bits % 8 == 0;
    int64_t bytes = 0;
    if (!in_place && !gp_size_mul(block_pitch(page), page->block_height, &bytes))
        return gp_tiff_fail(tiff);
    gp_buffer scratch = {0};
    int rc = gp_buffer_reserve(&scratch, bytes, tiff->err);
    for (block b = {0}; rc == GP_OK && b.plane < planes; b.plane++) {
        for (b.y = 0; rc == GP_OK && b.y < page->desc.shape[0]; b.y += page->block_height) {
            for (b.x = 0; rc == GP_OK && b.x < page->desc.shape[1]; b.x += page->block_width) {
                rc = read_block(tiff, page, b, in_place ? place_of(page, b, 0, out) : scratch.data);
                if (rc == GP_OK && !in_place)
                    scatter(page, b, scratch.data, out);
            }
        }
    }
    gp_buffer_free(&scratch);
    return rc;
}
