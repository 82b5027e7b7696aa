#include "kernels/steps/warp.h"

#include <math.h>
#include <stdlib.h>

gp_range gp_warp_slowest_needs(const gp_warp *plan, const gp_box *box) {
    const int slowest = plan->axes - 1;
    if (plan->depth_scale != 0.0F)
        return (gp_range){0, plan->in[slowest]};
    gp_range taps = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 1 << GP_MAX_SPATIAL; corner++) {
        int64_t at[GP_MAX_SPATIAL];
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            at[axis] = corner >> axis & 1 ? box->along[axis].end - 1 : box->along[axis].begin;
        const int64_t first = gp_first_tap(gp_warp_position(plan, slowest, plan->axes, at));
        /* Other cells may round the other way. */
        taps = (gp_range){gp_min(taps.begin, first - 1), gp_max(taps.end, first + plan->taps + 1)};
    }
    return gp_border_span(plan->border, taps, plan->in[slowest]);
}

gp_range gp_warp_needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_warp *plan = params;
    const int64_t image = plan->in[GP_X] * plan->in[GP_Y] * plan->in[GP_Z] * plan->inner;
    const int64_t stride = image / plan->in[plan->axes - 1];
    gp_range needed = {INT64_MAX, 0};
    while (rows.begin < rows.end) {
        const gp_box box = gp_take_box(plan->out, &rows);
        const gp_range along =
            plan->axes > 1 ? gp_warp_slowest_needs(plan, &box) : (gp_range){0, plan->in[GP_X]};
        needed.begin = gp_min(needed.begin, box.images.begin * image + along.begin * stride);
        needed.end = gp_max(needed.end, (box.images.end - 1) * image + along.end * stride);
    }
    return needed;
}

int64_t gp_warp_extent(const gp_warp *plan, int axis, const int *sides) {
    if (axis >= plan->axes)
        return 1;
    int64_t span = 0;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        const int64_t step =
            plan->depth_scale != 0.0F ? (int64_t)1 << 32 : llabs(plan->steps[axis][i]);
        span += step * (gp_min(sides[i], plan->out[i]) - 1);
    }
    return gp_ceil_div(span, (int64_t)1 << 32) + plan->taps;
}

double gp_warp_footprint(const gp_warp *plan, const int *sides) {
    double pixels = 1;
    for (int axis = 0; axis < plan->axes; axis++)
        pixels *= (double)gp_warp_extent(plan, axis, sides);
    return pixels;
}

static double cost(const void *params) {
    const gp_warp *plan = params;
    const double per_tap = 1.2;
    return per_tap * pow(plan->taps, plan->axes);
}

static bool is_identity(const void *params, gp_step_shape shape) {
    const gp_warp *plan = params;
    bool same = plan->taps == 1 && plan->depth_scale == 0;
    for (int row = 0; row < plan->axes; row++) {
        same &= plan->in[row] == plan->out[row] && plan->matrix[row][GP_MAX_SPATIAL] >> 64 == 0;
        for (int axis = 0; axis < plan->axes; axis++)
            same &= plan->steps[row][axis] == (int64_t)(row == axis) << 32;
    }
    return same;
}

const gp_step_descriptor gp_warp_step = {
    .name = "warp",
    .needs = gp_warp_needs,
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = cost,
    .is_identity = is_identity,
};
