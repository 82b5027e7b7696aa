#include "src/ops/common/fill.h"

#include "kernels/math/sample.h"

bool gp_fill_fits(gp_dtype dtype, double value) {
    const double white = gp_dtype_white(dtype);
    if (gp_dtype_kind(dtype) == 'f')
        return dtype != GP_F16 || gp_from_f16(gp_to_f16((float)value)) == value;
    return value == floor(value) && value <= white &&
           value >= (gp_dtype_kind(dtype) == 'u' ? 0 : -white - 1);
}

int gp_fill_check_id(const gp_desc *desc, gp_dtype dtype, double value, gp_error *err) {
    if (desc->meaning.labels && !gp_fill_fits(dtype, value))
        return GP_FAIL(err, GP_EDATA,
                       "%s labels cannot hold the id %.10g that is to fill the edges",
                       gp_dtype_names[dtype], value);
    return GP_OK;
}

int gp_fill_add_alpha(gp_plan *plan, const gp_request *request, bool after_gains, gp_error *err) {
    if (!gp_background_adds_alpha(&request->background, &plan->out))
        return GP_OK;
    if (gp_desc_axis(&plan->out, 'c') < 0)
        gp_desc_append(&plan->out, 'c', 1);
    const int axis = gp_desc_axis(&plan->out, 'c');
    const int64_t colours = plan->out.shape[axis];
    int64_t indices[] = {0, 1, 2, 3};
    indices[colours] = -1;
    gp_pick picks[GP_MAX_RANK] = {0};
    picks[axis] = (gp_pick){colours + 1, indices};

    gp_desc out = plan->out;
    out.shape[axis]++;
    out.meaning.alpha = true;
    double opaque[4] = {0};
    opaque[colours] = gp_dtype_white(out.meaning.scale);
    if (after_gains)
        gp_request_apply_gains(request, &out, opaque);
    const int rc = gp_plan_pick(plan, picks, opaque, err);
    plan->out.meaning.alpha = true;
    return rc;
}

int gp_fill_background(const gp_request *request, const gp_desc *desc, double **values,
                       gp_error *err) {
    const int64_t channels = gp_desc_length(desc, 'c');
    if (!(*values = gp_plan_table(channels, sizeof **values, err)))
        return GP_EMEMORY;
    int rc = gp_background_values(&request->background, desc, *values, err);
    for (int64_t c = 0; rc == GP_OK && c < channels; c++)
        rc = gp_fill_check_id(desc, request->dtype, (*values)[c], err);
    return rc;
}
