#include "kernels/steps/descriptor.h"

gp_range gp_needs_same_samples(const void *params, gp_step_shape shape, gp_range rows) {
    return (gp_range){rows.begin * shape.row_samples, rows.end * shape.row_samples};
}

int64_t gp_no_table_bytes(const void *params, gp_step_shape shape) {
    return 0;
}

void gp_no_tables_to_free(void *params) {
}

bool gp_never_identity(const void *params, gp_step_shape shape) {
    return false;
}
