#include "kernels/steps/mix.h"

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    return (gp_range){rows.begin * shape.row_samples, rows.end * shape.row_samples};
}

static double cost(const void *params) {
    return 1.5 * ((const gp_mix *)params)->channels;
}

const gp_step_descriptor gp_mix_step = {
    .name = "mix",
    .needs = needs,
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = cost,
    .is_identity = gp_never_identity,
};
