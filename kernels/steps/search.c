#include "kernels/steps/search.h"

/* Each of the steps' structs starts with its quantiser. */
static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return gp_quantiser_bytes(params);
}

static bool finds_ids(const void *params) {
    return ((const gp_quantiser *)params)->metric != GP_METRIC_NONE;
}

static bool reads_ids(const void *params) {
    return !finds_ids(params);
}

static gp_dtype id_dtype(const void *params) {
    return GP_I32;
}

static gp_dtype wide_dtype(const void *params) {
    return GP_F64;
}

static gp_range ids_needed(const void *params, gp_step_shape shape, gp_range rows) {
    const int64_t parts = ((const gp_quantiser *)params)->subspaces;
    return (gp_range){rows.begin * parts, rows.end * parts};
}

static gp_row_type residual_ids(const void *params) {
    return (gp_row_type){GP_I32, ((const gp_quantiser *)params)->subspaces};
}

static double residual_cost(const void *params) {
    const gp_quantiser *quantiser = params;
    return finds_ids(params) ? GP_SEARCH_TERM_COST * (double)quantiser->count : 0;
}

const gp_step_descriptor gp_residual_step = {
    .name = "residual",
    .needs = gp_needs_same_samples,
    .second_input = {reads_ids, id_dtype, ids_needed},
    .second_output = {finds_ids, residual_ids},
    .table_bytes = table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = residual_cost,
    .is_identity = gp_never_identity,
};

static gp_range all_vectors(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_cluster *plan = params;
    return (gp_range){0, plan->vectors * plan->quantiser.subspaces * plan->quantiser.width};
}

static bool continues(const void *params) {
    return ((const gp_cluster *)params)->continues;
}

static gp_row_type cluster_ids(const void *params) {
    const gp_cluster *plan = params;
    return (gp_row_type){GP_I32, plan->vectors * plan->quantiser.subspaces};
}

static double cluster_cost(const void *params) {
    return GP_SEARCH_TERM_COST * (double)((const gp_cluster *)params)->vectors / 2;
}

const gp_step_descriptor gp_cluster_step = {
    .name = "cluster",
    .needs = all_vectors,
    .second_input = {continues, wide_dtype, gp_needs_same_samples},
    .second_output = {finds_ids, cluster_ids},
    .table_bytes = table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = cluster_cost,
    .is_identity = gp_never_identity,
};

static bool always(const void *params) {
    return true;
}

static gp_row_type movement_row(const void *params) {
    return (gp_row_type){GP_I64, sizeof(gp_movement) / sizeof(int64_t)};
}

static double recentre_cost(const void *params) {
    return 2;
}

const gp_step_descriptor gp_recentre_step = {
    .name = "recentre",
    .needs = gp_needs_same_samples,
    .second_output = {always, movement_row},
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = recentre_cost,
    .is_identity = gp_never_identity,
};

static gp_range queries_needed(const void *params, gp_step_shape shape, gp_range rows) {
    const int64_t width = ((const gp_nearest *)params)->row_width;
    return (gp_range){rows.begin * width, rows.end * width};
}

static bool has_earlier_parts(const void *params) {
    return ((const gp_nearest *)params)->first_id;
}

static double nearest_cost(const void *params) {
    const gp_nearest *plan = params;
    return GP_SEARCH_TERM_COST * (double)gp_quantiser_samples(&plan->base) / 2 / (double)plan->top;
}

const gp_step_descriptor gp_nearest_step = {
    .name = "nearest",
    .needs = queries_needed,
    .second_input = {has_earlier_parts, wide_dtype, gp_needs_same_samples},
    .table_bytes = table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = nearest_cost,
    .is_identity = gp_never_identity,
};
