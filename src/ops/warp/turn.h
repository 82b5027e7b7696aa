/* The vectors and tensors in a volume turn with it. */
#ifndef GP_OPS_WARP_TURN_H
#define GP_OPS_WARP_TURN_H

#include "src/ops/common/plan.h"
#include "src/ops/warp/map.h"

/* Adds the steps that do this, if the input has any. They come before the sampling, so that a fill
 * and a gain are not turned. */
int gp_warp_turn_components(const gp_warp_params *params, const gp_warp_map *map, gp_plan *plan,
                            gp_error *err);

#endif
