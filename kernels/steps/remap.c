#include "kernels/steps/remap.h"

#include <stdlib.h>

gp_range gp_remap_span(const int64_t *offsets, gp_range indices) {
    gp_range span = {INT64_MAX, 0};
    for (int64_t i = indices.begin; i < indices.end; i++) {
        if (offsets[i] >= 0)
            span = (gp_range){gp_min(span.begin, offsets[i]), gp_max(span.end, offsets[i] + 1)};
    }
    return span;
}

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_remap *plan = params;
    const gp_range down = gp_remap_span(plan->rows, rows), across = plan->column_span;
    if (down.end == 0 || across.end == 0)
        return (gp_range){0, 0};
    return (gp_range){down.begin + across.begin, down.end + across.end - 1};
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return (shape.rows + shape.row_samples) * (int64_t)sizeof(int64_t);
}

static void free_tables(void *params) {
    gp_remap *plan = params;
    free(plan->rows);
    free(plan->columns);
    free(plan->fill);
}

static double cost(const void *params) {
    return 1;
}

static bool is_identity(const void *params, gp_step_shape shape) {
    const gp_remap *plan = params;
    bool same = true;
    for (int64_t row = 0; row < shape.rows; row++)
        same &= plan->rows[row] == row * shape.row_samples;
    for (int64_t column = 0; column < shape.row_samples; column++)
        same &= plan->columns[column] == column;
    return same;
}

const gp_step_descriptor gp_remap_step = {
    .name = "remap",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = is_identity,
};
