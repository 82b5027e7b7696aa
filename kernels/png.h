/* A GPU's PNG codec. It decodes to the pixels that the host would, and packs to the host's bytes.
 */
#ifndef GP_KERNELS_PNG_H
#define GP_KERNELS_PNG_H

#include "kernels/backend.h"
#include "kernels/math/deflate/match.h"
#include "kernels/math/png.h"

enum {
    GP_PNG_MAX_SIDE = 16384,
    GP_PNG_MAX_BYTES = 1 << 27,       /* of a stream, so that an int can count its bits */
    GP_PNG_MAX_PIXEL_BYTES = 1 << 29, /* of a picture */
    GP_PNG_MAX_RUN = 32,
    GP_PNG_PADDING = 64, /* zeros after the inflated rows, which the last strip reaches into */
};

/* A picture that is not interlaced. */
typedef struct gp_png {
    const uint8_t *blocks; /* of its zlib stream, without the header and the checksum */
    int size;
    uint32_t checksum;
    int width, height;
    gp_png_expansion expansion;

    /* In the GPU's memory. */
    const uint8_t *copy; /* of the blocks, aligned to 4 bytes and followed by the checksum */
    uint8_t *pixels;     /* aligned to 256 bytes, with the room of gp_png_work_bytes */

    bool decoded;
} gp_png;

GP_MATH int gp_png_row_bytes(const gp_png *file) {
    return file->width * file->expansion.channels * (file->expansion.depth == 16 ? 2 : 1);
}

/* Of a row as it is inflated, with its filter. */
GP_MATH int gp_png_filtered_bytes(const gp_png *file) {
    return 1 + (int)gp_png_stored_bytes(&file->expansion, file->width);
}

GP_MATH int gp_png_strips(const gp_png *file) {
    return (gp_png_filtered_bytes(file) - 1 + GP_STRIP_BYTES - 1) / GP_STRIP_BYTES;
}

/* The inflated rows lie where the pixels will be, and the unfiltered ones so far after that. */
GP_MATH int gp_png_rows_offset(const gp_png *file) {
    return (file->height * (1 + gp_png_row_bytes(file)) + GP_PNG_PADDING + 255) / 256 * 256;
}

GP_MATH int64_t gp_png_work_bytes(const gp_png *file) {
    return gp_png_rows_offset(file) + (int64_t)file->height * gp_png_strips(file) * GP_STRIP_BYTES;
}

GP_MATH int gp_png_band_count(const gp_png_picture *picture) {
    const int height = gp_band_height(1 + picture->pitch);
    return (picture->height + height - 1) / height;
}

typedef struct gp_png_band_place {
    uint32_t first_word, size;
    uint32_t checksum; /* of the band's filtered rows */
} gp_png_band_place;

typedef struct gp_png_encoding {
    gp_png_picture pictures[GP_PNG_MAX_RUN]; /* Their pixels are in the GPU's memory. */
    int count;

    /* These follow each other in the GPU's memory. The words have room for gp_deflate_bound of
     * each band. */
    uint32_t *words_used;
    gp_png_band_place *bands;
    uint32_t *words;
    uint32_t room;
} gp_png_encoding;

typedef struct gp_png_engine {
    /* Returns when the pixels are there. A file is not `decoded` if it is damaged, if its stream
     * holds more or less than its rows, or if the host would decode it much sooner. */
    int (*decode)(gp_device *device, gp_png *const *files, int count, gp_error *err);

    int (*encode)(gp_device *device, const gp_png_encoding *encoding, gp_error *err);
} gp_png_engine;

#endif
