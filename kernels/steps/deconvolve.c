#include "kernels/steps/deconvolve.h"

extern const gp_step_descriptor gp_convolve_step, gp_fft_step;

int gp_deconvolve_axis(const gp_deconvolve *plan) {
    return plan->blur.size[GP_Z] > 1 ? GP_Z : plan->blur.size[GP_Y] > 1 ? GP_Y : GP_X;
}

gp_range gp_deconvolve_span(const gp_deconvolve *plan, gp_range positions) {
    return (gp_range){
        gp_max(positions.begin - plan->halo, 0),
        gp_min(positions.end + plan->halo, plan->blur.size[gp_deconvolve_axis(plan)])};
}

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_deconvolve *plan = params;
    const int64_t length = plan->blur.size[gp_deconvolve_axis(plan)];
    const int64_t first = rows.begin / length * length;
    const int64_t last = (rows.end - 1) / length * length;
    const gp_range span = gp_deconvolve_span(plan, (gp_range){rows.begin - first, rows.end - last});
    return (gp_range){(first + span.begin) * shape.row_samples,
                      (last + span.end) * shape.row_samples};
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return 2 * gp_convolve_table_bytes(params, shape);
}

static void free_tables(void *params) {
    gp_deconvolve *plan = params;
    gp_convolve_free_tables(&plan->blur);
    gp_convolve_free_tables(&plan->back);
}

static double phase_cost(const void *params) {
    return 0.5;
}

static double cost(const void *params) {
    const gp_deconvolve *plan = params;
    const double convolution = (plan->by_fft ? &gp_fft_step : &gp_convolve_step)->cost(&plan->blur);
    return 2 * (double)plan->rounds * (convolution + phase_cost(&plan->lucy));
}

const gp_step_descriptor gp_deconvolve_step = {
    .name = "deconvolve",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};

static bool has_second(const void *params) {
    return ((const gp_lucy *)params)->phase != GP_LUCY_MARK;
}

static gp_dtype second_dtype(const void *params) {
    return GP_F32;
}

const gp_step_descriptor gp_lucy_phase_step = {
    .name = "lucy_phase",
    .needs = gp_needs_same_samples,
    .second_input = {has_second, second_dtype, gp_needs_same_samples},
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = phase_cost,
    .is_identity = gp_never_identity,
};
