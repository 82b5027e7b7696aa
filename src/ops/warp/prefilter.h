/* The steps that make a B-spline's coefficients from the samples that it is to pass through. */
#ifndef GP_OPS_WARP_PREFILTER_H
#define GP_OPS_WARP_PREFILTER_H

#include "src/ops/warp/sampler.h"

/* Changes the sampler to read the coefficients. */
int gp_warp_add_prefilter(gp_plan *plan, gp_sampler *s, gp_error *err);

#endif
