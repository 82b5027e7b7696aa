#include "src/ops/warp/prefilter.h"

#include "kernels/math/wide/spline.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/wide.h"

#include <stdlib.h>

/* The other borders give the spline's coefficients their own symmetry. These two do not, so the
 * coefficients are worked out as far beyond the edges as they differ. */
static int pad_for_prefilter(gp_plan *plan, gp_sampler *s, gp_error *err) {
    if (s->border != GP_BORDER_CONSTANT && s->border != GP_BORDER_CLAMP)
        return GP_OK;
    const int reach = s->wide ? GP_WIDE_SPLINE_REACH : GP_SPLINE_REACH;
    gp_sampler pad = *s;
    double in_to_padded[GP_MAX_SPATIAL] = {0};
    pad.map = (gp_warp_map){s->map.out, .matrix = gp_matrix_identity()};
    for (int axis = 0; axis < s->map.out.axes; axis++) {
        pad.map.out.size[axis] = gp_desc_length(&plan->out, "whd"[axis]) + (int64_t)2 * reach;
        pad.map.matrix.at[axis][GP_SHIFT] = -reach;
        in_to_padded[axis] = reach;
    }
    pad.filter = GP_WARP_LINEAR; /* which decodes, as nearest does not */
    pad.reach = s->reach ? 1 : 0;
    pad.unpremultiplies = s->premultiplies = false;
    s->map.matrix = gp_matrix_then(s->map.matrix, gp_matrix_shift(in_to_padded));
    return gp_sampler_add(plan, &pad, s->wide ? GP_F64 : GP_F32, err);
}

static gp_stencil prefilter_extent(int axis, int reach) {
    gp_stencil pass = {.size = {1, 1, 1}};
    pass.size[axis] = 2 * reach + 1;
    pass.before[axis] = reach;
    return pass;
}

static void store_prefilter(gp_dtype dtype, void *weights, int reach) {
    double by_distance[GP_WIDE_SPLINE_REACH + 1];
    gp_spline_weights(by_distance);
    for (int t = -reach; t <= reach; t++)
        gp_sample_store_wide(dtype, weights, reach + t, by_distance[abs(t)]);
}

/* Along z, or along x and y. */
static int add_prefilter_step(gp_plan *plan, gp_sampler *s, gp_range axes, gp_border border,
                              gp_error *err) {
    gp_step *step;
    const int rc = gp_op_add_convolve(plan, GP_STEP_SPLINE, GP_F32, &step, err);
    if (rc < 0)
        return rc;
    gp_convolve *convolve = &step->convolve;
    convolve->border = border;
    step->load.alpha = s->premultiplies ? (int)convolve->inner : 0;
    s->premultiplies = false;
    for (int axis = (int)axes.begin; axis < axes.end; axis++) {
        gp_stencil *pass = &convolve->passes[convolve->pass_count++];
        *pass = prefilter_extent(axis, GP_SPLINE_REACH);
        if (!(pass->weights = gp_plan_table(gp_stencil_taps(pass), sizeof(float), err)))
            return GP_EMEMORY;
        store_prefilter(GP_F32, pass->weights, GP_SPLINE_REACH);
    }
    gp_convolve_merge_axes(convolve, &step->rows, &step->row_samples);
    return GP_OK;
}

int gp_warp_add_prefilter(gp_plan *plan, gp_sampler *s, gp_error *err) {
    const int axes = s->map.out.axes;
    const gp_border border = s->border == GP_BORDER_CONSTANT ? GP_BORDER_CLAMP : s->border;
    int rc = pad_for_prefilter(plan, s, err);
    for (int axis = axes - 1; s->wide && axis >= 0 && rc == GP_OK; axis--) {
        const gp_stencil extent = prefilter_extent(axis, GP_WIDE_SPLINE_REACH);
        gp_wide_convolve *pass;
        if ((rc = gp_plan_wide_pass(plan, GP_STEP_SPLINE, &extent, border, &pass, err)) == GP_OK)
            store_prefilter(GP_F64, pass->weights, GP_WIDE_SPLINE_REACH);
    }
    if (rc < 0 || s->wide)
        return rc;
    if (axes > GP_Z)
        rc = add_prefilter_step(plan, s, (gp_range){GP_Z, axes}, border, err);
    return rc < 0 ? rc
                  : add_prefilter_step(plan, s, (gp_range){GP_X, gp_min(axes, GP_Z)}, border, err);
}
