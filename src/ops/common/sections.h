/* Planning steps along an axis so long that they must go a section at a time. */
#ifndef GP_OPS_COMMON_SECTIONS_H
#define GP_OPS_COMMON_SECTIONS_H

#include "src/ops/common/plan.h"

/* Completes a GP_STEP_SECTIONS that has its sizes and its recipe, by planning the first section. */
int gp_sections_describe(gp_step *step, gp_error *err);

/* Puts sections in place of each convolution or warp that runs along a few long rows. */
int gp_plan_cut_long_rows(gp_plan *plan, gp_error *err);

#endif
