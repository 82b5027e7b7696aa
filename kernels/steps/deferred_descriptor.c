/* It answers by asking the steps within, so unlike the other descriptors it is built on step.h. */
#include "kernels/steps/step.h"

#include <stdlib.h>

const gp_step *gp_deferred_take(const gp_deferred *plan, gp_range *rows, gp_range *taken) {
    const int64_t *size = plan->steps->warp.out;
    const int64_t own_rows =
        plan->count == 1 ? plan->steps->rows : plan->stride * size[GP_Y] * size[GP_Z];
    const int64_t turn = rows->begin / own_rows;
    *taken = (gp_range){rows->begin, gp_min((turn + 1) * own_rows, rows->end)};
    rows->begin = taken->end;
    return &plan->steps[turn % plan->count];
}

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    gp_range needed = {INT64_MAX, 0};
    while (rows.begin < rows.end) {
        gp_range taken;
        const gp_step *step = gp_deferred_take(params, &rows, &taken);
        const gp_range own = gp_step_needs(step, taken);
        needed = (gp_range){gp_min(needed.begin, own.begin), gp_max(needed.end, own.end)};
    }
    return needed;
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return gp_step_table_bytes(((const gp_deferred *)params)->steps);
}

static void free_steps(void *params) {
    const gp_deferred *plan = params;
    for (int64_t i = 0; i < plan->count; i++)
        gp_step_free(&plan->steps[i]);
    free(plan->steps);
}

static double cost(const void *params) {
    return gp_step_cost(((const gp_deferred *)params)->steps);
}

const gp_step_descriptor gp_deferred_step = {
    .name = "deferred",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_steps,
    .cost = cost,
    .is_identity = gp_never_identity,
};
