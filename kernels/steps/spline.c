/* GP_STEP_SPLINE finds a B-spline's coefficients. Its parameters are those of a wide convolution
 * if it writes float64, and otherwise a direct one's. It is that step, followed by the repair of
 * kernels/math/wide/spline.h. */
#include "kernels/steps/wide.h"

#include <stdlib.h>

static bool is_wide(const gp_convolve *plan) {
    return !plan->passes[0].weights;
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return (1 + is_wide(params)) * gp_convolve_table_bytes(params, shape);
}

/* The rest of a step's union is zero, so this is safe for either kind. */
static void free_tables(void *params) {
    gp_convolve_free_tables(params);
    free(((gp_wide_convolve *)params)->weights);
}

static double cost(const void *params) {
    return GP_TAP_COST * (double)table_bytes(params, (gp_step_shape){0}) / sizeof(float);
}

const gp_step_descriptor gp_spline_step = {
    .name = "spline",
    .needs = gp_convolve_needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
