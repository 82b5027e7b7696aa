#include "kernels/steps/measure.h"

/* Each kind's parameters start with their shape. */
static gp_range needs(const void *params, gp_step_shape step, gp_range rows) {
    const gp_pair_shape *shape = params;
    const int64_t reach = shape->reach + shape->reach_z * shape->height;
    const int64_t pitch = shape->width * shape->channels;
    return (gp_range){gp_max(rows.begin - reach, 0) * pitch,
                      gp_min(rows.end + reach, step.rows) * pitch};
}

static bool always(const void *params) {
    return true;
}

static gp_dtype dtype_of(const void *params) {
    return ((const gp_pair_shape *)params)->dtype;
}

static gp_row_type one_total(const void *params) {
    return (gp_row_type){GP_I64, 1};
}

static double ssim_cost(const void *params) {
    const gp_ssim *ssim = params;
    return (double)ssim->counted * (4 + 2 * ssim->radius[2]);
}

static double flip_cost(const void *params) {
    const gp_flip *flip = params;
    return 45.0 * flip->backgrounds * (double)gp_max(flip->exposures, 1);
}

static double match_cost(const void *params) {
    return 1;
}

#define MEASURE(kind)                                                                              \
    const gp_step_descriptor gp_##kind##_step = {.name = #kind,                                    \
                                                 .needs = needs,                                   \
                                                 .second_input = {always, dtype_of, needs},        \
                                                 .second_output = {always, one_total},             \
                                                 .table_bytes = gp_no_table_bytes,                 \
                                                 .free_tables = gp_no_tables_to_free,              \
                                                 .cost = kind##_cost,                              \
                                                 .is_identity = gp_never_identity}

MEASURE(ssim);
MEASURE(flip);
MEASURE(match);
