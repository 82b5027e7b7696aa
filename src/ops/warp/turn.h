/* The vectors and tensors in a volume turn with it. */
#ifndef GP_OPS_WARP_TURN_H
#define GP_OPS_WARP_TURN_H

#include "src/ops/common/plan.h"
#include "src/ops/warp/map.h"

static inline bool gp_warp_turns_components(const gp_desc *desc) {
    return desc->meaning.components != GP_SEPARATE && !desc->meaning.labels;
}

/* Under one linear map, this adds the steps that turn them. Those come before the sampling, so that
 * a fill and a gain are not turned. Under any other map it only puts the components last, and fills
 * in `how` for a step after the sampling. */
int gp_warp_turn_components(const gp_warp_params *params, const gp_warp_map *map, gp_plan *plan,
                            gp_reorient *how, gp_error *err);

#endif
