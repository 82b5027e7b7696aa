/* The geometry of GP_STEP_WARP, which every back end shares. */
#ifndef GP_KERNELS_STEPS_WARP_H
#define GP_KERNELS_STEPS_WARP_H

#include "kernels/steps/step.h"

/* How many of a tile's positions are within the bounds. */
typedef enum gp_coverage { GP_ALL_INSIDE, GP_SOME_INSIDE, GP_NONE_INSIDE } gp_coverage;

gp_range gp_warp_needs(const gp_step *step, gp_range rows);

/* The most input pixels along `axis` under a tile of outputs with these sides; for a homography,
 * only a guess. */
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
