#include "kernels/steps/channels.h"

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_channel_conversion *plan = params;
    return (gp_range){rows.begin * plan->stride, rows.end * plan->stride};
}

static double cost(const void *params) {
    return 0.4;
}

const gp_step_descriptor gp_channels_step = {
    .name = "channels",
    .needs = needs,
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = cost,
    .is_identity = gp_never_identity,
};
