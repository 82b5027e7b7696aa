#include "src/ops/common/wide.h"

#include "src/ops/common/planning.h"

int gp_plan_widen(gp_plan *plan, gp_error *err) {
    gp_desc out = plan->out;
    if (out.dtype == GP_F64 && !out.meaning.alpha)
        return GP_OK;
    out.dtype = GP_F64;
    gp_wide_convert *convert;
    return gp_plan_adjust(plan, out.meaning.alpha ? GP_PREMULTIPLY : GP_ADJUST_NOTHING, NULL, &out,
                          &convert, err);
}

int gp_plan_narrow(gp_plan *plan, const gp_request *request, gp_error *err) {
    if (!plan->out.meaning.alpha)
        return gp_plan_convert(plan, request, err);
    const gp_desc out = gp_desc_converted(&plan->out, request->dtype);
    gp_wide_convert *convert;
    const int rc = gp_plan_adjust(plan, GP_UNPREMULTIPLY, NULL, &out, &convert, err);
    return rc < 0 ? rc : gp_plan_gains(plan, request, err);
}

int gp_plan_wide_pass(gp_plan *plan, gp_step_kind kind, const gp_stencil *stencil, gp_border border,
                      gp_wide_convolve **pass, gp_error *err) {
    gp_step *step;
    const int rc = gp_op_add_convolve(plan, kind, GP_F64, &step, err);
    if (rc < 0)
        return rc;
    *pass = &step->wide_convolve;
    step->convolve.border = border;
    step->convolve.passes[step->convolve.pass_count++] = *stencil;
    gp_convolve_merge_axes(&step->convolve, &step->rows, &step->row_samples);
    (*pass)->weights = gp_plan_table(gp_stencil_taps(stencil), sizeof(double), err);
    return (*pass)->weights ? GP_OK : GP_EMEMORY;
}
