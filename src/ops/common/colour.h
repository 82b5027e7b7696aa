/* Planning a colour step. */
#ifndef GP_OPS_COMMON_COLOUR_H
#define GP_OPS_COMMON_COLOUR_H

#include "src/ops/common/plan.h"

/* Converts a dense picture, unless the conversion is zeroed. Its channels come last, or it has no
 * such axis. The result has `dtype`, and stays on the picture's scale. The tables are copied. */
int gp_plan_colour(gp_plan *plan, const gp_colour_conversion *conversion, gp_dtype dtype,
                   gp_error *err);

#endif
