/* Filtering in float64. Its steps take plain float64, so others before and after them see to types,
 * alpha and gains. */
#ifndef GP_OPS_COMMON_WIDE_H
#define GP_OPS_COMMON_WIDE_H

#include "src/ops/common/plan.h"

/* To float64, with colours multiplied by any alpha. */
int gp_plan_widen(gp_plan *plan, gp_error *err);

/* From there to the request's result. */
int gp_plan_narrow(gp_plan *plan, const gp_request *request, gp_error *err);

/* Appends a wide convolution or a spline step over the working layout. Its pass has the extent of
 * `stencil`, and the caller fills in the weights. */
int gp_plan_wide_pass(gp_plan *plan, gp_step_kind kind, const gp_stencil *stencil, gp_border border,
                      gp_wide_convolve **pass, gp_error *err);

#endif
