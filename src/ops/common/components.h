/* Steps for the vectors and symmetric matrices that a volume's channels may be. */
#ifndef GP_OPS_COMMON_COMPONENTS_H
#define GP_OPS_COMMON_COMPONENTS_H

#include "src/core/matrix.h"
#include "src/ops/common/plan.h"

/* Multiplies each pixel's channels by the weights, unless those change nothing. It puts the
 * channels last, and fills in the rest of `mix`. */
int gp_plan_mix(gp_plan *plan, gp_mix mix, gp_dtype dtype, gp_error *err);

/* Takes each vector v to M v, or each matrix T to M T M'. The result has room for fractions. */
int gp_plan_turn(gp_plan *plan, const gp_matrix *m, gp_error *err);

/* Puts displacements in LPS, and matrices in the order of their upper triangle. */
int gp_plan_itk_components(gp_plan *plan, gp_error *err);

#endif
