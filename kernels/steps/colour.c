#include "kernels/steps/colour.h"

#include <stdlib.h>

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_colour_conversion *plan = params;
    const int64_t stride = plan->from + plan->extra;
    return (gp_range){rows.begin * stride, rows.end * stride};
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return ((const gp_colour_conversion *)params)->table_bytes;
}

static void free_tables(void *params) {
    free(((gp_colour_conversion *)params)->tables);
}

static double cost(const void *params) {
    return ((const gp_colour_conversion *)params)->method == GP_COLOUR_FLOAT ? 7 : 0.8;
}

const gp_step_descriptor gp_colour_step = {
    .name = "colour",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
