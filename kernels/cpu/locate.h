/* Where the outputs of a warp lie. Plain C, included by each instruction set so that the compiler
 * can use its vectors. */
#ifndef GP_KERNELS_CPU_LOCATE_H
#define GP_KERNELS_CPU_LOCATE_H

#include "kernels/cpu/dsp.h"
#include "kernels/math/warp.h"

/* Fills one row of the matrix. Adding the halves apart keeps every lane at 32 bits. */
static inline void gp_locate_axis(const gp_warp *plan, const gp_range *tile, int axis,
                                  gp_points *points) {
    const int64_t corner[] = {tile[GP_X].begin, tile[GP_Y].begin, tile[GP_Z].begin};
    const gp_position first = gp_warp_position(plan, axis, plan->axes, corner);
    const int64_t *steps = plan->steps[axis];
    const int width = (int)(tile[GP_X].end - corner[GP_X]);
    uint32_t high[GP_WARP_CELL] = {0};
    uint32_t low[GP_WARP_CELL] = {0};
    for (int x = 0; x < width; x++) {
        high[x] = (uint32_t)(steps[GP_X] * x >> 32);
        low[x] = (uint32_t)(steps[GP_X] * x);
    }
    points->base[axis] = first.base;
    int32_t *restrict whole = points->whole[axis];
    uint32_t *restrict fraction = points->fraction[axis];
    for (int64_t z = 0; z < tile[GP_Z].end - corner[GP_Z]; z++) {
        for (int64_t y = 0; y < tile[GP_Y].end - corner[GP_Y]; y++) {
            const int64_t start = first.rest + y * steps[GP_Y] + z * steps[GP_Z];
            for (int x = 0; x < width; x++) {
                fraction[x] = (uint32_t)start + low[x];
                whole[x] = (int32_t)((uint32_t)(start >> 32) + high[x] + (fraction[x] < low[x]));
            }
            whole += width;
            fraction += width;
        }
    }
}

static inline void gp_project_axis(float depth_scale, int axis, gp_points *points) {
    const gp_points p = *points;
    int32_t *restrict whole = p.whole[axis];
    uint32_t *restrict fraction = p.fraction[axis];
    const int32_t base = (int32_t)p.base[axis];
    const int32_t depth_base = (int32_t)p.base[GP_Z];
    for (int i = 0; i < p.count; i++) {
        const gp_fixed quotient =
            gp_project((gp_fixed){base + whole[i], fraction[i]},
                       (gp_fixed){depth_base + p.whole[GP_Z][i], p.fraction[GP_Z][i]}, depth_scale);
        whole[i] = quotient.whole;
        fraction[i] = quotient.fraction;
    }
    points->base[axis] = 0;
}

static inline void gp_locate_tile(const gp_warp *plan, const gp_range *tile, gp_points *points) {
    int count = 1;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        count *= (int)(tile[axis].end - tile[axis].begin);
    points->count = count;
    if (plan->depth_scale != 0.0F)
        gp_locate_axis(plan, tile, GP_Z, points);
    for (int axis = 0; axis < plan->axes; axis++) {
        gp_locate_axis(plan, tile, axis, points);
        if (plan->depth_scale == 0.0F)
            continue;
        gp_project_axis(plan->depth_scale, axis, points);
        const int32_t *whole = points->whole[axis];
        int32_t least = INT32_MAX;
        int32_t most = INT32_MIN;
        for (int i = 0; i < count; i++) {
            least = whole[i] < least ? whole[i] : least;
            most = whole[i] > most ? whole[i] : most;
        }
        points->least[axis] = least;
        points->most[axis] = most;
    }
}

#endif
