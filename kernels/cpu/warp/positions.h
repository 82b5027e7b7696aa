/* Where the outputs of a warp lie. Plain C, included by each instruction set so that the compiler
 * can use its vectors. */
#ifndef GP_KERNELS_CPU_WARP_POSITIONS_H
#define GP_KERNELS_CPU_WARP_POSITIONS_H

#include "kernels/cpu/warp/deform.h"

GP_MATH void gp_run_positions(int64_t start, const uint32_t *restrict wholes,
                              const uint32_t *restrict fractions, int32_t *restrict whole,
                              uint32_t *restrict fraction) {
#pragma GCC unroll 2
    for (int x = 0; x < GP_MAX_LANES; x++) {
        fraction[x] = (uint32_t)start + fractions[x];
        whole[x] = (int32_t)((uint32_t)(start >> 32) + wholes[x] + (fraction[x] < (uint32_t)start));
    }
}

/* Fills one row of the matrix. */
static inline void gp_axis_positions(const gp_warp *plan, const gp_range *tile, int axis,
                                     gp_points *points) {
    const int64_t corner[] = {tile[GP_X].begin, tile[GP_Y].begin, tile[GP_Z].begin};
    const gp_position first = gp_warp_position(plan, axis, plan->axes, corner);
    const int64_t *steps = plan->steps[axis];
    const int width = (int)(tile[GP_X].end - corner[GP_X]);
    const gp_ramp *ramp = &points->ramps[axis];
    points->base[axis] = first.base;
    int32_t *restrict whole = points->whole[axis];
    uint32_t *restrict fraction = points->fraction[axis];
    for (int64_t z = 0; z < tile[GP_Z].end - corner[GP_Z]; z++) {
        for (int64_t y = 0; y < tile[GP_Y].end - corner[GP_Y]; y++) {
            const int64_t start = first.rest + y * steps[GP_Y] + z * steps[GP_Z];
            /* Runs of a fixed length need no tests. Each row replaces what the last one spilt. */
            for (int x = 0; x < width; x += GP_MAX_LANES)
                gp_run_positions(start, ramp->whole + x, ramp->fraction + x, whole + x,
                                 fraction + x);
            whole += width;
            fraction += width;
        }
    }
}

/* Applies gp_project to x and y. */
typedef void gp_divide_fn(float depth_scale, const gp_points *points);

GP_MATH void gp_tile_positions(gp_divide_fn *divide, const gp_warp *plan, const gp_range *tile,
                               gp_points *points) {
    int count = 1;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        count *= (int)(tile[axis].end - tile[axis].begin);
    points->count = count;
    const bool projects = plan->depth_scale != 0.0F;
    if (plan->deformation.axes)
        gp_deform_tile(plan, tile, points);
    for (int axis = 0; !plan->deformation.axes && axis < plan->axes + projects; axis++)
        gp_axis_positions(plan, tile, axis, points);
    if (projects)
        divide(plan->depth_scale, points);
    for (int axis = 0; !gp_warp_is_affine(plan) && axis < plan->axes; axis++) {
        const int32_t *whole = points->whole[axis];
        int32_t least = INT32_MAX;
        int32_t most = INT32_MIN;
        for (int i = 0; i < count; i++) {
            least = whole[i] < least ? whole[i] : least;
            most = whole[i] > most ? whole[i] : most;
        }
        points->base[axis] = 0;
        points->least[axis] = least;
        points->most[axis] = most;
    }
}

static inline void gp_mark_outside(const gp_points *points, int axis, gp_range bounds,
                                   uint8_t *restrict outside) {
    const int64_t base = 2 * points->base[axis];
    const int32_t begin = (int32_t)gp_clamp(bounds.begin - base, INT32_MIN, INT32_MAX);
    const int32_t end = (int32_t)gp_clamp(bounds.end - base, INT32_MIN, INT32_MAX);
    const int32_t *whole = points->whole[axis];
    const uint32_t *fraction = points->fraction[axis];
    for (int i = 0; i < points->count; i++) {
        const int32_t halves = 2 * whole[i] + (int32_t)(fraction[i] >> 31);
        outside[i] |= (halves < begin) | (halves >= end);
    }
}

GP_MATH int32_t gp_field_offset(int axes, const gp_points *points, const gp_field *field, int i) {
    uint32_t offset = 0;
    for (int axis = 0; axis < axes; axis++)
        offset += (uint32_t)((points->whole[axis][i] - field->corner[axis]) * field->strides[axis]);
    return (int32_t)offset;
}

static inline void gp_address_points(int axes, const gp_points *points, const gp_field *field,
                                     int32_t *restrict offsets) {
    const gp_points p = *points;
    const gp_field f = *field;
    for (int i = 0; axes == 2 && i < p.count; i++)
        offsets[i] = gp_field_offset(2, &p, &f, i);
    for (int i = 0; axes != 2 && i < p.count; i++)
        offsets[i] = axes == 1 ? gp_field_offset(1, &p, &f, i) : gp_field_offset(3, &p, &f, i);
}

#endif
