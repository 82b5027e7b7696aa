/* GP_STEP_WARP samples its input at positions that a matrix or a deformation gives. */
#ifndef GP_KERNELS_STEPS_WARP_H
#define GP_KERNELS_STEPS_WARP_H

#include "kernels/base/host_device.h"
#include "kernels/base/ratio.h"
#include "kernels/steps/deformation.h"
#include "kernels/steps/descriptor.h"

enum { GP_WARP_CELL = 64, GP_WARP_MAX_TAPS = 4 };

typedef enum gp_warp_filter {
    GP_WARP_UNSET = -1,
    GP_WARP_NEAREST,
    GP_WARP_LINEAR,
    GP_WARP_CUBIC,
    GP_WARP_BSPLINE,
    GP_WARP_LANCZOS3,
} gp_warp_filter;

/* [images][z][y][x][inner]: each output pixel is sampled from a position in the loaded input, as
 * the border extends it, and stored. There is no sRGB. kernels/math/warp.h has the arithmetic.
 *
 * Along each axis the taps start at the position rounded down. They are mixed along x, then y, then
 * z. One tap copies a pixel's bytes, with no conversion. */
typedef struct gp_warp {
    int64_t images, in[GP_MAX_SPATIAL], out[GP_MAX_SPATIAL], inner;
    int axes; /* the others have a length of 1; `inner` is at most 2^20 */
    int taps; /* 1, 2 or 4 */

    /* From an output's x, y, z, 1 to its position, in units of 2^-64. That is worked out for the
     * corner of its cell, a cube of GP_WARP_CELL outputs, and cut to units of 2^-32; `steps`, in
     * those units, lead on from there. Positions stay within 2^60, and within 2^29 of their
     * corner's. */
    gp_wide matrix[GP_MAX_SPATIAL][GP_MAX_SPATIAL + 1];
    int64_t steps[GP_MAX_SPATIAL][GP_MAX_SPATIAL];

    /* Not 0 for a homography: x and y are then divided by z times this power of two, and all three
     * stay within 2^23. */
    float depth_scale;

    /* If this has axes, it gives the positions, and the three above are zero. */
    gp_deformation deformation;

    float basis[GP_WARP_MAX_TAPS][4]; /* four taps' weights as cubics, highest power first */
    bool smooths; /* otherwise a position with no fraction takes one tap, and no NaN beside it */

    gp_border border;
    /* A position beyond these, in half pixels, takes the fill. For one tap they are the input's
     * edges, or else far away and the border is not a constant. */
    gp_range bounds[GP_MAX_SPATIAL];
    float fill, alpha_fill; /* once loaded; equal unless either end has alpha */
    uint64_t raw_fill;      /* a sample's bytes, for one tap */
} gp_warp;

/* Whether positions are linear in the output's index, so that a tile's corners bound them. */
static inline bool gp_warp_is_affine(const gp_warp *plan) {
    return plan->depth_scale == 0.0F && !plan->deformation.axes;
}

/* base + rest / 2^32. Moving within a cell only adds steps to `rest`. */
typedef struct gp_position {
    int64_t base, rest;
} gp_position;

/* One row of the matrix, for the output `at`. */
GP_MATH gp_position gp_warp_position(const gp_warp *plan, int row, int axes, const int64_t *at) {
    gp_wide corner = plan->matrix[row][GP_MAX_SPATIAL];
    int64_t within = 0;
    for (int axis = 0; axis < GP_MAX_SPATIAL && axis < axes; axis++) {
        corner += plan->matrix[row][axis] * (uint64_t)(at[axis] & -GP_WARP_CELL);
        within += plan->steps[row][axis] * (at[axis] & (GP_WARP_CELL - 1));
    }
    const gp_position position = {(int64_t)(corner >> 64),
                                  (int64_t)((uint64_t)corner >> 32) + within};
    return position;
}

GP_MATH int64_t gp_first_tap(gp_position position) {
    return position.base + (position.rest >> 32);
}

/* The inputs along the slowest axis under a box of outputs. */
gp_range gp_warp_slowest_needs(const gp_warp *plan, const gp_box *box);

/* The parts of the descriptor that the other kinds of warp share. */
gp_needs_fn gp_warp_needs;
int64_t gp_warp_table_bytes(const void *params, gp_step_shape shape);
void gp_warp_free_tables(void *params);

/* How many of a tile's positions are within the bounds. */
typedef enum gp_coverage { GP_ALL_INSIDE, GP_SOME_INSIDE, GP_NONE_INSIDE } gp_coverage;

/* The most input pixels along `axis` under a tile of outputs with these sides. It is only a
 * guess unless the warp is affine. */
int64_t gp_warp_extent(const gp_warp *plan, int axis, const int *sides);

/* The input pixels under a tile. */
double gp_warp_footprint(const gp_warp *plan, const int *sides);

/* The tiles that cover these outputs along one axis, counted from output 0. A side that is a power
 * of two, up to GP_WARP_CELL, keeps each tile within a cell. */
static inline gp_range gp_warp_tiles(gp_range outputs, int64_t side) {
    const gp_range tiles = {outputs.begin / side, gp_ceil_div(outputs.end, side)};
    return tiles;
}

#endif
