#include "kernels/steps/posenc.h"

#include <stdlib.h>

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_posenc *plan = params;
    return (gp_range){rows.begin * plan->width, rows.end * plan->width};
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    const gp_posenc *plan = params;
    return plan->projection ? (int64_t)sizeof(double) * plan->width * plan->channels : 0;
}

static void free_tables(void *params) {
    gp_posenc *plan = params;
    free(plan->projection);
    free(plan->frequencies);
    free(plan->weights);
}

static double cost(const void *params) {
    const gp_posenc *plan = params;
    const double per_sincos = 1.5;
    const double per_term = 0.3;
    return per_sincos + (plan->projection ? per_term * plan->width / 2 : 0);
}

const gp_step_descriptor gp_posenc_step = {
    .name = "posenc",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
