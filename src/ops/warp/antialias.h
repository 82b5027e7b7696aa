/* Widening the filter where a warp shrinks. */
#ifndef GP_OPS_WARP_ANTIALIAS_H
#define GP_OPS_WARP_ANTIALIAS_H

#include "src/ops/warp/sampler.h"

/* Sets the sampler's widening, if the options ask for any. Before a steep shrink it adds steps that
 * make the input smaller, and changes the sampler's map to suit. */
int gp_warp_antialias(const gp_warp_params *params, gp_plan *plan, gp_sampler *s, gp_error *err);

#endif
