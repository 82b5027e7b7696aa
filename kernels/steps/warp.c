#include "kernels/steps/warp.h"

#include <math.h>
#include <stdlib.h>

static gp_range deformed_needs(const gp_warp *plan, const gp_box *box) {
    const int slowest = plan->axes - 1;
    const gp_interval reach =
        gp_deformation_reach(&plan->deformation, box->along).positions[slowest];
    if (!(reach.low > -GP_FARTHEST && reach.high < GP_FARTHEST))
        return (gp_range){0, plan->in[slowest]};
    /* The spare tap on each side is for rounding. */
    const gp_range taps = {(int64_t)floor(reach.low) - (plan->taps + 1) / 2,
                           (int64_t)floor(reach.high) + (plan->taps + 1) / 2 + 2};
    return gp_border_span(plan->border, taps, plan->in[slowest]);
}

gp_range gp_warp_slowest_needs(const gp_warp *plan, const gp_box *box) {
    const int slowest = plan->axes - 1;
    if (plan->depth_scale != 0.0F || plan->deformation.projects)
        return (gp_range){0, plan->in[slowest]};
    if (plan->deformation.axes)
        return deformed_needs(plan, box);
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
            gp_warp_is_affine(plan) ? llabs(plan->steps[axis][i]) : (int64_t)1 << 32;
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

/* All the files that are at work share one copy of the grids. */
int64_t gp_warp_table_bytes(const void *params, gp_step_shape shape) {
    return gp_memory_share_of(gp_deformation_bytes(&((const gp_warp *)params)->deformation));
}

void gp_warp_free_tables(void *params) {
    free(((gp_warp *)params)->deformation.terms);
}

static double cost(const void *params) {
    const gp_warp *plan = params;
    const double per_tap = 1.2;
    return per_tap * pow(plan->taps, plan->axes) +
           gp_deformation_cost(&plan->deformation) / (double)plan->inner;
}

static bool is_identity(const void *params, gp_step_shape shape) {
    const gp_warp *plan = params;
    bool same = plan->taps == 1 && gp_warp_is_affine(plan);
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
    .table_bytes = gp_warp_table_bytes,
    .free_tables = gp_warp_free_tables,
    .cost = cost,
    .is_identity = is_identity,
};
