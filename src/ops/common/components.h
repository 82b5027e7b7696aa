/* Steps for the vectors and symmetric matrices that a volume's channels may be. */
#ifndef GP_OPS_COMMON_COMPONENTS_H
#define GP_OPS_COMMON_COMPONENTS_H

#include "src/ops/common/plan.h"

int gp_plan_channels_last(gp_plan *plan, gp_error *err);

/* Multiplies each pixel's channels by the weights, unless those change nothing. It puts the
 * channels last, and fills in the rest of `mix`. */
int gp_plan_mix(gp_plan *plan, gp_mix mix, gp_dtype dtype, gp_error *err);

/* Puts displacements in LPS, and matrices in the order of their upper triangle. */
int gp_plan_itk_components(gp_plan *plan, gp_error *err);

#endif
