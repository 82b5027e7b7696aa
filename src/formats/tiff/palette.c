/* Reading a TIFF's palette. */
#include "src/formats/tiff/internal.h"

#include "src/formats/channels.h"

/* Writers widen 8 bits to 16 by repeating them, by adding zeros, or not at all. */
typedef struct palette {
    const uint16_t *map[3];
    int shift; /* to the 8 bits that count most */
    bool deep; /* The other bits count too. */
} palette;

static bool find_palette(const gp_tiff *tiff, const gp_tiff_page *page, palette *p) {
    *p = (palette){0};
    if (!TIFFGetField(tiff->file, TIFFTAG_COLORMAP, &p->map[0], &p->map[1], &p->map[2]))
        return false;
    for (int i = 0; i < 3 << page->bits; i++) {
        const uint16_t level = p->map[i % 3][i / 3];
        p->shift |= level > UINT8_MAX ? 8 : 0;
        p->deep |= level % 256 && level % 257;
    }
    p->deep &= p->shift > 0;
    return true;
}

static int fail_missing(const gp_tiff *tiff) {
    return GP_FAIL(tiff->err, GP_EDATA, "the TIFF's palette is missing");
}

bool gp_tiff_has_deep_palette(const gp_tiff *tiff, const gp_tiff_page *page) {
    palette p;
    return page->photometric == PHOTOMETRIC_PALETTE && find_palette(tiff, page, &p) && p.deep;
}

int gp_tiff_apply_palette(const gp_tiff *tiff, const gp_tiff_page *page, const void *in,
                          uint8_t *out) {
    palette p;
    if (!find_palette(tiff, page, &p))
        return fail_missing(tiff);
    const uint32_t most = (1U << page->bits) - 1;
    const int64_t count = page->desc.shape[0] * page->desc.shape[1] * page->kept;
    for (int64_t i = 0; i < count; i += page->kept) {
        for (int c = 0; c < 3; c++)
            *out++ = (uint8_t)(p.map[c][gp_level_load(page->stored, in, i)] >> p.shift);
        if (page->desc.meaning.alpha)
            *out++ =
                (uint8_t)gp_level_stretch(gp_level_load(page->stored, in, i + 1), most, UINT8_MAX);
    }
    return GP_OK;
}

int gp_tiff_keep_palette(const gp_tiff *tiff, const gp_tiff_page *page, const gp_source *source,
                         gp_tensor *tensor) {
    palette p;
    int rc = find_palette(tiff, page, &p) ? GP_OK : fail_missing(tiff);
    for (int i = 0; rc == GP_OK && i < 1 << page->bits; i++) {
        gp_palette_entry entry = {.rgba[3] = UINT16_MAX};
        for (int c = 0; c < 3; c++)
            entry.rgba[c] = p.deep ? p.map[c][i] : (uint16_t)((p.map[c][i] >> p.shift) * 257);
        rc =
            gp_blob_append(source->blobs, GP_BLOB_PALETTE, &entry, sizeof entry, tensor, tiff->err);
    }
    return rc;
}
