#include "kernels/steps/resample.h"

#include <math.h>
#include <stdlib.h>

gp_range gp_axis_needs(const gp_axis *axis, gp_range outputs) {
    return (gp_range){axis->first[outputs.begin], axis->first[outputs.end - 1] + axis->taps};
}

int64_t gp_axis_widest(const gp_axis *axis, int64_t count) {
    int64_t widest = 0;
    for (int64_t o = 0; o < axis->out; o++)
        widest = gp_max(
            widest, gp_length(gp_axis_needs(axis, (gp_range){o, gp_min(o + count, axis->out)})));
    return widest;
}

bool gp_resample_sums_bytes(const gp_resample *plan, const gp_load *load) {
    const gp_axis *y = &plan->y;
    if (!plan->y_first || y->steep || load->dtype != GP_U8 || load->alpha ||
        load->srgb_white != 0.0F)
        return false;
    for (int64_t o = 0; o < y->out; o++) {
        float magnitude = 0;
        for (int64_t t = 0; t < y->taps; t++) {
            const float units = fabsf(y->weights[o * y->taps + t]) * GP_FIXED_ONE;
            magnitude += units;
            if (units != rintf(units) || units > INT16_MAX || magnitude * UINT8_MAX > 0x1p24F)
                return false;
        }
    }
    return true;
}

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_resample *plan = params;
    const gp_axis *y = &plan->y;
    const int64_t pitch = plan->x.in * plan->inner;
    const int64_t last = rows.end - 1;
    return (gp_range){(rows.begin / y->out * y->in + y->first[rows.begin % y->out]) * pitch,
                      (last / y->out * y->in + y->first[last % y->out] + y->taps) * pitch};
}

static int64_t axis_bytes(const gp_axis *axis) {
    return axis->out * ((int64_t)sizeof(int64_t) + axis->taps * (int64_t)sizeof(float));
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    const gp_resample *plan = params;
    return axis_bytes(&plan->x) + axis_bytes(&plan->y);
}

static void free_tables(void *params) {
    gp_resample *plan = params;
    free(plan->x.first);
    free(plan->x.weights);
    free(plan->y.first);
    free(plan->y.weights);
}

/* The taps of the pass that runs first count for each sample that it makes. */
static double cost(const void *params) {
    const gp_resample *plan = params;
    const gp_axis *first = plan->y_first ? &plan->y : &plan->x;
    const gp_axis *second = plan->y_first ? &plan->x : &plan->y;
    return GP_TAP_COST *
           ((double)first->taps * (double)second->in / (double)second->out + (double)second->taps);
}

const gp_step_descriptor gp_resample_step = {
    .name = "resample",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};

const gp_step_descriptor gp_byte_resample_step = {
    .name = "byte_resample",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
