#include "kernels/steps/general_warp.h"

static double cost(const void *params) {
    const gp_general_warp *plan = params;
    const gp_warp *grid = &plan->wide.grid;
    const double positions = plan->adapts ? 1 + 2 * grid->axes : 1;
    const double setting_up = 15 * grid->axes + positions * gp_deformation_cost(&grid->deformation);
    /* A wider filter is applied to as many times fewer outputs, unless a border repeats. */
    return setting_up / (double)grid->inner + pow(2 * gp_filter_radius(plan->filter), grid->axes);
}

const gp_step_descriptor gp_general_warp_step = {
    .name = "general_warp",
    .needs = gp_warp_needs,
    .table_bytes = gp_warp_table_bytes,
    .free_tables = gp_warp_free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
