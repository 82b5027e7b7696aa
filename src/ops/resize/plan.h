/* The steps of `resize`. */
#ifndef GP_OPS_RESIZE_PLAN_H
#define GP_OPS_RESIZE_PLAN_H

#include "src/ops/common/plan.h"
#include "src/ops/resize/params.h"

int gp_resize_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
