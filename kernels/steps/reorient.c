#include "kernels/steps/reorient.h"

static double cost(const void *params) {
    const gp_warp *grid = params;
    const double turning = 200;
    return (turning + (1 + 2 * grid->axes) * gp_deformation_cost(&grid->deformation)) /
           (double)grid->inner;
}

const gp_step_descriptor gp_reorient_step = {
    .name = "reorient",
    .needs = gp_needs_same_samples,
    .table_bytes = gp_warp_table_bytes,
    .free_tables = gp_warp_free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
