/* GP_STEP_CONVERT loads each sample and stores it, where no other step can apply a type or a gain.
 * It has no parameters. */
#include "kernels/steps/descriptor.h"

static double cost(const void *params) {
    return 0;
}

static bool is_identity(const void *params, gp_step_shape shape) {
    return true;
}

const gp_step_descriptor gp_convert_step = {
    .name = "convert",
    .needs = gp_needs_same_samples,
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = cost,
    .is_identity = is_identity,
};
