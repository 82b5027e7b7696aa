/* PNG's filters, and the ways in which it stores a pixel. */
#ifndef GP_KERNELS_MATH_PNG_H
#define GP_KERNELS_MATH_PNG_H

#include "kernels/math/bits.h"

#include <stdbool.h>
#include <stdlib.h>

enum { GP_PNG_NONE, GP_PNG_SUB, GP_PNG_UP, GP_PNG_AVERAGE, GP_PNG_PAETH, GP_PNG_FILTERS };

/* In 16 bits and with no branch, so that it is vectorised. */
GP_MATH int16_t gp_paeth(int16_t left, int16_t up, int16_t corner) {
    const int16_t from_left = (int16_t)abs(up - corner);
    const int16_t from_up = (int16_t)abs(left - corner);
    const int16_t from_corner = (int16_t)abs(left + up - 2 * corner);
    const bool takes_left = (from_left <= from_up) & (from_left <= from_corner);
    return (int16_t)(takes_left ? left : from_up <= from_corner ? up : corner);
}

/* Samples of 8 or 16 bits that are to be packed. */
typedef struct gp_png_picture {
    const uint8_t *pixels;
    int height, pitch, pixel_bytes, sample_bytes;
    int first_band; /* among those of all that are packed together */
} gp_png_picture;

/* Byte `i` of row `y` as we write it: first the filter, which is Paeth's below the top row, and
 * then the differences, with each sample's high byte first. */
GP_MATH uint8_t gp_filtered_byte(const gp_png_picture *picture, int y, int i) {
    const int pitch = picture->pitch;
    const int pixel_bytes = picture->pixel_bytes;
    if (i == 0)
        return y ? GP_PNG_PAETH : GP_PNG_NONE;
    const uint8_t *at =
        picture->pixels + (int64_t)y * pitch + ((i - 1) ^ (picture->sample_bytes - 1));
    if (y == 0)
        return *at;
    const bool first = i <= pixel_bytes;
    return (uint8_t)(*at -
                     (first ? at[-pitch]
                            : gp_paeth(at[-pixel_bytes], at[-pitch], at[-pitch - pixel_bytes])));
}

/* A GPU unfilters a row in strips, which are whole words and whole pixels of every size. */
enum { GP_STRIP_WORDS = 3, GP_STRIP_BYTES = 8 * GP_STRIP_WORDS };

/* `step` is the bytes of a pixel, and must be a constant. The first word of `own` and of `above`
 * is the one before the strip. */
GP_MATH void gp_unfilter_words(uint64_t *own, const uint64_t *above, int filter, int step) {
    int16_t bytes[8 + GP_STRIP_BYTES];
    GP_UNROLL
    for (int i = 0; i < 8 + GP_STRIP_BYTES; i++)
        bytes[i] = (uint8_t)(own[i / 8] >> i % 8 * 8);
    GP_UNROLL
    for (int i = 8; i < 8 + GP_STRIP_BYTES; i++) {
        const int16_t left = bytes[i - step];
        const int16_t up = (uint8_t)(above[i / 8] >> i % 8 * 8);
        const int16_t corner = (uint8_t)(above[(i - step) / 8] >> (i - step) % 8 * 8);
        const int sum = (filter & GP_PNG_SUB ? left : 0) + (filter & GP_PNG_UP ? up : 0);
        const int paeth = gp_paeth(left, up, corner);
        bytes[i] = (uint8_t)(bytes[i] +
                             (filter == GP_PNG_PAETH ? paeth : sum >> (filter == GP_PNG_AVERAGE)));
        own[i / 8] = (i % 8 ? own[i / 8] : 0) | (uint64_t)bytes[i] << i % 8 * 8;
    }
}

/* Makes one strip of row `y` of `rows`, which are `strips` wide, from that row as it was inflated.
 * The strips to its left and above it must be there. False if the filter is unknown. */
GP_MATH bool gp_unfilter_strip(uint64_t *rows, int strips, int strip, int y,
                               const uint8_t *filtered, int step) {
    const int pitch = strips * GP_STRIP_WORDS;
    uint64_t *out = rows + ((int64_t)y * strips + strip) * GP_STRIP_WORDS;
    uint64_t own[1 + GP_STRIP_WORDS] = {strip ? out[-1] : 0};
    uint64_t above[1 + GP_STRIP_WORDS] = {strip && y ? out[-pitch - 1] : 0};
    GP_UNROLL
    for (int i = 0; i < GP_STRIP_WORDS; i++) {
        own[1 + i] = gp_load_word(filtered + 1 + (int64_t)8 * (strip * GP_STRIP_WORDS + i));
        above[1 + i] = y ? out[i - pitch] : 0;
    }
    const int filter = *filtered;
    if (step == 1)
        gp_unfilter_words(own, above, filter, 1);
    else if (step == 2)
        gp_unfilter_words(own, above, filter, 2);
    else if (step == 3)
        gp_unfilter_words(own, above, filter, 3);
    else if (step == 4)
        gp_unfilter_words(own, above, filter, 4);
    else if (step == 6)
        gp_unfilter_words(own, above, filter, 6);
    else
        gp_unfilter_words(own, above, filter, 8);
    GP_UNROLL
    for (int i = 0; i < GP_STRIP_WORDS; i++)
        out[i] = own[1 + i];
    return filter < GP_PNG_FILTERS;
}

/* How an unfiltered row becomes a tensor's samples. */
typedef struct gp_png_expansion {
    int depth;
    int stored_channels;
    int channels; /* of the tensor */

    /* Either each stored value stands for the first `channels` bytes of its entry, or the samples
     * are the stored ones. If the tensor then has one more channel, the key is the pixel that is
     * transparent, as it is stored. */
    bool looks_up;
    uint8_t table[256][4];
    uint8_t key[6];
} gp_png_expansion;

GP_MATH int64_t gp_png_stored_bytes(const gp_png_expansion *how, int64_t width) {
    return (width * how->stored_channels * how->depth + 7) / 8;
}

/* Byte `i` of a row's samples. */
GP_MATH uint8_t gp_expanded_byte(const gp_png_expansion *how, const uint8_t *row, int i) {
    const int depth = how->depth;
    if (how->looks_up) {
        const int bit = i / how->channels * depth;
        return how
            ->table[row[bit / 8] >> (8 - depth - bit % 8) & ((1 << depth) - 1)][i % how->channels];
    }
    const int size = depth / 8;
    if (how->channels == how->stored_channels)
        return row[i ^ (size - 1)];
    const int stored = how->stored_channels * size;
    const uint8_t *pixel = row + (int64_t)(i / (stored + size)) * stored;
    if (i % (stored + size) < stored)
        return pixel[i % (stored + size) ^ (size - 1)];
    bool transparent = true;
    for (int j = 0; j < stored; j++)
        transparent &= pixel[j] == how->key[j];
    return transparent ? 0 : UINT8_MAX;
}

#endif
