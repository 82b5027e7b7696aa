#include "kernels/steps/wide.h"

#include <math.h>
#include <stdlib.h>

/* In nanoseconds. */
static const double sample_cost = 3;
static const double tap_cost = 1;

static gp_range convert_needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_adjustment adjustment = ((const gp_wide_convert *)params)->adjustment;
    shape.row_samples = adjustment == GP_PAIR          ? 1
                        : adjustment == GP_RENORMALISE ? 2
                                                       : shape.row_samples;
    return gp_needs_same_samples(params, shape, rows);
}

static bool reads_original(const void *params) {
    return ((const gp_wide_convert *)params)->adjustment >= GP_RENORMALISE;
}

static gp_dtype original_dtype(const void *params) {
    return ((const gp_wide_convert *)params)->second_dtype;
}

static void free_gains(void *params) {
    free(((gp_wide_convert *)params)->gains);
}

static double convert_cost(const void *params) {
    return sample_cost;
}

static bool converts_nothing(const void *params, gp_step_shape shape) {
    const gp_wide_convert *plan = params;
    bool same = plan->adjustment == GP_ADJUST_NOTHING;
    for (int64_t c = 0; plan->gains && c < plan->channels.count; c++)
        same &= plan->gains[c].gain == 1 && plan->gains[c].bias == 0;
    return same;
}

const gp_step_descriptor gp_wide_convert_step = {
    .name = "wide_convert",
    .needs = convert_needs,
    .second_input = {reads_original, original_dtype, gp_needs_same_samples},
    .table_bytes = gp_no_table_bytes,
    .free_tables = free_gains,
    .cost = convert_cost,
    .is_identity = converts_nothing,
};

static gp_range inputs_under(const gp_axis *axis, gp_range outputs) {
    return axis->first ? gp_axis_needs(axis, outputs) : outputs;
}

static gp_range resample_needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_wide_resample *plan = params;
    const gp_axis *axes = plan->axes;
    const int64_t size[] = {axes[GP_X].out, axes[GP_Y].out, axes[GP_Z].out};
    gp_range needed = {INT64_MAX, 0};
    while (rows.begin < rows.end) {
        const gp_box box = gp_take_box(size, &rows);
        const gp_range y = inputs_under(&axes[GP_Y], box.along[GP_Y]);
        const gp_range z = inputs_under(&axes[GP_Z], box.along[GP_Z]);
        const int64_t first_slice = box.images.begin * axes[GP_Z].in + z.begin;
        const int64_t last_slice = (box.images.end - 1) * axes[GP_Z].in + z.end - 1;
        needed.begin = gp_min(needed.begin, first_slice * axes[GP_Y].in + y.begin);
        needed.end = gp_max(needed.end, last_slice * axes[GP_Y].in + y.end);
    }
    const int64_t pitch = axes[GP_X].in * plan->inner;
    return (gp_range){needed.begin * pitch, needed.end * pitch};
}

static int64_t resample_table_bytes(const void *params, gp_step_shape shape) {
    const gp_axis *axes = ((const gp_wide_resample *)params)->axes;
    int64_t bytes = 0;
    for (int i = 0; i < GP_MAX_SPATIAL; i++)
        bytes += axes[i].first ? axes[i].out * (axes[i].taps + 1) * (int64_t)sizeof(double) : 0;
    return bytes;
}

static void free_axes(void *params) {
    gp_axis *axes = ((gp_wide_resample *)params)->axes;
    for (int i = 0; i < GP_MAX_SPATIAL; i++) {
        free(axes[i].first);
        free(axes[i].wide_weights);
    }
}

static double resample_cost(const void *params) {
    const gp_axis *axes = ((const gp_wide_resample *)params)->axes;
    return sample_cost + tap_cost * (double)(axes[GP_X].taps * axes[GP_Y].taps * axes[GP_Z].taps);
}

const gp_step_descriptor gp_wide_resample_step = {
    .name = "wide_resample",
    .needs = resample_needs,
    .table_bytes = resample_table_bytes,
    .free_tables = free_axes,
    .cost = resample_cost,
    .is_identity = gp_never_identity,
};

static int64_t convolve_table_bytes(const void *params, gp_step_shape shape) {
    return 2 * gp_convolve_table_bytes(params, shape);
}

static void free_weights(void *params) {
    free(((gp_wide_convolve *)params)->weights);
}

static double convolve_cost(const void *params) {
    return 2 * GP_TAP_COST * (double)gp_stencil_taps(((const gp_convolve *)params)->passes);
}

const gp_step_descriptor gp_wide_convolve_step = {
    .name = "wide_convolve",
    .needs = gp_convolve_needs,
    .table_bytes = convolve_table_bytes,
    .free_tables = free_weights,
    .cost = convolve_cost,
    .is_identity = gp_never_identity,
};

static double fft_cost(const void *params) {
    return 10 * sample_cost;
}

const gp_step_descriptor gp_wide_fft_step = {
    .name = "wide_fft",
    .needs = gp_convolve_needs,
    .table_bytes = convolve_table_bytes,
    .free_tables = free_weights,
    .cost = fft_cost,
    .is_identity = gp_never_identity,
};

static double warp_cost(const void *params) {
    const gp_warp *plan = params;
    return sample_cost * plan->axes + 2 * tap_cost * pow(plan->taps, plan->axes);
}

const gp_step_descriptor gp_wide_warp_step = {
    .name = "wide_warp",
    .needs = gp_warp_needs,
    .table_bytes = gp_no_table_bytes,
    .free_tables = gp_no_tables_to_free,
    .cost = warp_cost,
    .is_identity = gp_never_identity,
};
