#include "kernels/steps/residual.h"

bool gp_residual_finds_ids(const gp_residual *residual) {
    return residual->book.metric != GP_METRIC_NONE;
}

bool gp_residual_writes_ids(const void *params) {
    return gp_residual_finds_ids(params);
}

bool gp_residual_reads_ids(const void *params) {
    return !gp_residual_finds_ids(params);
}

gp_dtype gp_residual_id_dtype(const void *params) {
    return GP_I32;
}

gp_range gp_residual_ids_needed(const void *params, gp_step_shape shape, gp_range rows) {
    return rows;
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    const gp_residual *plan = params;
    const gp_codebook *book = &plan->book;
    return (book->count + 1) * (book->width + 1) * (int64_t)sizeof(float);
}

static double cost(const void *params) {
    const gp_residual *plan = params;
    const double per_search_term = 0.035;
    return gp_residual_finds_ids(plan) ? per_search_term * (double)plan->book.count : 0;
}

const gp_step_descriptor gp_residual_step = {
    .name = "residual",
    .needs = gp_needs_same_samples,
    .second_input = {gp_residual_reads_ids, gp_residual_id_dtype, gp_residual_ids_needed},
    .second_output = {gp_residual_writes_ids, {GP_I32, 1}},
    .table_bytes = table_bytes,
    .free_tables = gp_no_tables_to_free, /* The codebook is borrowed. */
    .cost = cost,
    .is_identity = gp_never_identity,
};
