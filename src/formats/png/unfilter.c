/* A byte may depend on the pixel to its left and the one above, so a row by itself cannot fill a
 * vector. But if each row lags a pixel behind the one above, all can advance together. So each row
 * is a lane: tiles of 16 bytes by 16 rows are transposed, unfiltered column by column, and
 * transposed back. That serves every size of pixel and any mixture of filters.
 *
 * SSE2 and NEON are part of their processors' baselines, so nothing is chosen at run time. */
#include "src/formats/png/unfilter.h"

#include <png.h>
#include <stdbool.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

enum { LANES = GP_UNFILTER_ROWS, RING = 2 * LANES };

typedef uint8_t column __attribute__((vector_size(LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (column){__VA_ARGS__})
#endif

/* a - b, or 0. */
INLINE column excess(column a, column b) {
#ifdef __SSE2__
    return (column)_mm_subs_epu8((__m128i)a, (__m128i)b);
#else
    return (a - b) & (column)(a > b);
#endif
}

/* Moves each lane to the next, and puts a byte in the first. */
INLINE column push(column lanes, uint8_t first) {
    typedef uint32_t words __attribute__((vector_size(LANES)));
#ifdef __SSE2__
    lanes = (column)_mm_slli_si128((__m128i)lanes, 1);
#else
    lanes =
        SHUFFLE((column){0}, lanes, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30);
#endif
    return lanes | (column)(words){first};
}

INLINE void interleave(column *to, const column *from) {
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES / 2; i++) {
        const column a = from[i];
        const column b = from[i + LANES / 2];
        to[2 * i] = SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        to[2 * i + 1] = SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
}

INLINE void transpose(column *to, const column *from) {
    column steps[3][LANES];
    interleave(steps[0], from);
    interleave(steps[1], steps[0]);
    interleave(steps[2], steps[1]);
    interleave(to, steps[2]);
}

/* The standard's choice, in 8 bits: of left and above, one wins if it is at least twice as far from
 * the corner as the other, or if the corner does not lie between them and it is the farther. */
INLINE column paeth(column left, column above, column corner) {
    const column gap = excess(left, above);
    const column down = excess(corner, left - gap);
    const column up = excess(above + gap, corner);
    return corner + (up & (column)(excess(down, excess(up, down)) == 0)) -
           (down & (column)(excess(up, excess(down, up)) == 0));
}

/* All ones in the lanes of the rows whose filters use these. */
typedef struct masks {
    column left, above, corner, average;
} masks;

/* With zeros for what a filter does not use, Paeth's choice is that of None, Sub and Up too. */
INLINE column predict(const masks *uses, column left, column above, column corner, bool chooses,
                      bool averages) {
    const column mean = (left & above) + ((left ^ above) >> 1);
    left &= uses->left;
    above &= uses->above;
    const column chosen = chooses ? paeth(left, above, corner & uses->corner) : left | above;
    return averages ? chosen | (mean & uses->average) : chosen;
}

INLINE void unfilter_tiles(gp_png_band band, masks uses, bool chooses, bool averages) {
    const int64_t lag = band.pitch - band.step;
    const uint8_t *top = band.rows - band.pitch;
    column results[RING] = {0}; /* of this tile and the last */
    column aboves[RING] = {0};
    column rows[LANES] = {0};
    for (int64_t x = 0; x < band.row_bytes + (int64_t)(band.count - 1) * band.step; x += LANES) {
        column stored[LANES];
#pragma GCC unroll 16
        for (int y = 0; y < band.count; y++)
            memcpy(&rows[y], band.rows + x + y * lag, LANES);
        transpose(stored, rows);
        const int64_t first = x & LANES;
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) {
            const int64_t before = (first + i - band.step) & (RING - 1);
            const column left = results[before];
            const column above = aboves[first + i] = push(left, top[x + i]);
            results[first + i] =
                stored[i] + predict(&uses, left, above, aboves[before], chooses, averages);
        }
        transpose(rows, results + first);
#pragma GCC unroll 16
        for (int y = 0; y < band.count; y++)
            memcpy(band.rows + x + y * lag, &rows[y], LANES);
    }
}

static void add_above(uint8_t *restrict row, const uint8_t *restrict above, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i++)
        row[i] += above[i];
}

void gp_png_unfilter(const gp_png_band *band) {
    column filters;
    memcpy(&filters, band->filters, LANES);
    const column paeths = (column)(filters == PNG_FILTER_VALUE_PAETH);
    const masks uses = {paeths | (column)(filters == PNG_FILTER_VALUE_SUB),
                        paeths | (column)(filters == PNG_FILTER_VALUE_UP), paeths,
                        (column)(filters == PNG_FILTER_VALUE_AVG)};
    bool has[PNG_FILTER_VALUE_LAST] = {0};
    for (int y = 0; y < band->count; y++)
        has[band->filters[y]] = true;
    if (has[PNG_FILTER_VALUE_AVG]) {
        unfilter_tiles(*band, uses, true, true);
    } else if (has[PNG_FILTER_VALUE_PAETH]) {
        unfilter_tiles(*band, uses, true, false);
    } else if (has[PNG_FILTER_VALUE_SUB]) {
        unfilter_tiles(*band, uses, false, false);
    } else {
        for (int y = 0; y < band->count; y++) {
            uint8_t *row = band->rows + y * band->pitch;
            if (band->filters[y] == PNG_FILTER_VALUE_UP)
                add_above(row, row - band->pitch, band->row_bytes);
        }
    }
}
