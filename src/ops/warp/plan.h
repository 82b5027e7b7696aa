/* The steps of `warp`. */
#ifndef GP_OPS_WARP_PLAN_H
#define GP_OPS_WARP_PLAN_H

#include "src/ops/common/plan.h"
#include "src/ops/warp/params.h"

/* In the order of gp_warp_filter, ending with NULL. */
extern const char *const gp_warp_filters[];

int gp_warp_plan(const void *opaque, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
