/* The steps of `convolve`. */
#ifndef GP_OPS_CONVOLVE_PLAN_H
#define GP_OPS_CONVOLVE_PLAN_H

#include "src/ops/common/plan.h"
#include "src/ops/convolve/params.h"

/* In the order of gp_convolve_method, ending with NULL. */
extern const char *const gp_convolve_methods[];

/* The kernel for an input with so many spatial axes. */
int gp_convolve_weights(const gp_convolve_params *params, int axes, const gp_geometry *geometry,
                        gp_weights *weights, gp_error *err);

int gp_convolve_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
