/* The part of one picture that a CPU thread measures at a time, and its planes of floats. */
#ifndef GP_KERNELS_CPU_MEASURE_TILE_H
#define GP_KERNELS_CPU_MEASURE_TILE_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/measure/pair.h"

enum {
    GP_TILE_WIDTH = 256,
    GP_TILE_HEIGHT = 96,
    GP_PLANE_PITCH = GP_TILE_WIDTH + 3 * GP_MAX_LANES, /* with the widest window, and room */
    GP_PLANE_FLOATS = GP_PLANE_PITCH * (GP_TILE_HEIGHT + 2 * GP_FLIP_RADIUS),
    GP_MOST_PLANES = 13,
};

typedef struct gp_measure_tile {
    const gp_dsp *dsp;
    const gp_step *step;
    gp_pair_samples in;
    int64_t first_row; /* of its picture, among those of the whole input */
    gp_range x, y;
    float *map;    /* its own first pixel */
    float *planes; /* GP_MOST_PLANES of them */
} gp_measure_tile;

GP_MATH float *gp_plane_row(const gp_measure_tile *tile, int plane, int64_t row) {
    return tile->planes + (int64_t)plane * GP_PLANE_FLOATS + row * GP_PLANE_PITCH;
}

/* A filter's taps in the form of gp_dsp.sum_rows, with their offsets from the middle one. */
typedef struct gp_row_filter {
    float weights[GP_FLIP_TAPS];
    int64_t offsets[GP_FLIP_TAPS];
    int count;
} gp_row_filter;

/* `middle` points to the weight of that one. */
static inline gp_row_filter gp_row_filter_of(const float *middle, int radius, int64_t stride) {
    gp_row_filter taps = {0};
    for (int t = -radius; t <= radius; t++) {
        taps.weights[taps.count] = middle[t];
        taps.offsets[taps.count] = t * stride;
        taps.count += middle[t] != 0;
    }
    return taps;
}

static inline void gp_filter_row(const gp_measure_tile *tile, const gp_row_filter *taps, float *out,
                                 const float *in) {
    tile->dsp->sum_rows(out, in, &(gp_terms){taps->count, taps->weights, taps->offsets, false},
                        gp_length(tile->x));
}

#endif
