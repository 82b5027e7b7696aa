#include "src/ops/warp/antialias.h"

#include "src/ops/common/planning.h"
#include "src/ops/resize/plan.h"

/* A wide filter has many taps, and a border can give it an input for every output. So an axis that
 * shrinks by more than the first of these is resized beforehand, until the second is left. */
enum { STEEP = 8, LEFT_TO_THE_FILTER = 4 };

static bool is_wanted(const gp_warp_params *params) {
    bool shrinks = false;
    gp_numbers zoom = params->zoom;
    for (int i = 0; i < zoom.count; i++)
        shrinks |= fabs(gp_numbers_next(&zoom)) < 1;
    return params->antialias || (shrinks && !params->no_antialias);
}

/* The `squares` of gp_widening, for an affine map. */
static double squares_along(const gp_warp_map *map, int axis) {
    double squares = 0;
    for (int along = 0; along < map->out.axes; along++) {
        const double step = map->matrix.at[axis][along] / map->matrix.at[GP_SHIFT][GP_SHIFT];
        squares += step * step;
    }
    return squares;
}

static int reduce_steep_axes(gp_plan *plan, gp_warp_map *map, gp_error *err) {
    gp_resize_params resize = gp_resize_defaults;
    resize.size.count = map->out.axes;
    resize.filter = GP_FILTER_LINEAR;
    gp_matrix to_reduced = gp_matrix_identity();
    bool any = false;
    for (int axis = 0; axis < map->out.axes; axis++) {
        const double shrink = sqrt(squares_along(map, axis));
        const double length = (double)gp_desc_length(&plan->out, "whd"[axis]);
        const double reduced =
            shrink > STEEP ? fmax(ceil(length * LEFT_TO_THE_FILTER / shrink), 1) : length;
        resize.size.values[axis] = (int64_t)reduced;
        to_reduced.at[axis][axis] = reduced / length;
        to_reduced.at[axis][GP_SHIFT] = (reduced / length - 1) / 2;
        any |= reduced < length;
    }
    if (!any)
        return GP_OK;
    map->matrix = gp_matrix_then(map->matrix, to_reduced);
    const gp_request floats = {.dtype = gp_dtype_arithmetic(plan->out.dtype),
                               .wide = gp_dtype_is_wide(plan->out.dtype),
                               .streams = true};
    return gp_resize_plan(&resize, &floats, plan, err);
}

int gp_warp_antialias(const gp_warp_params *params, gp_plan *plan, gp_sampler *s, gp_error *err) {
    if (params->antialias && gp_op_check_mixable(&plan->out, "--antialias", err) < 0)
        return GP_EDATA;
    if (params->antialias && s->filter == GP_WARP_NEAREST)
        return GP_FAIL(err, GP_EUSAGE,
                       "--antialias widens a filter, and the transform file's has no width; choose "
                       "a --filter");
    if (!is_wanted(params) || s->filter == GP_WARP_NEAREST || plan->out.meaning.labels)
        return GP_OK;
    s->widens = s->adapts = s->map.through || gp_matrix_is_projective(&s->map.matrix);
    const int rc = s->adapts ? GP_OK : reduce_steep_axes(plan, &s->map, err);
    for (int axis = 0; !s->adapts && axis < s->map.out.axes; axis++) {
        s->widening[axis] = gp_widening(squares_along(&s->map, axis));
        s->widens |= s->widening[axis] > 1;
    }
    /* The interpolating spline has no end, and Lanczos is the nearest filter that has one. */
    if (s->widens && s->filter == GP_WARP_BSPLINE)
        s->filter = GP_WARP_LANCZOS3;
    return rc;
}
