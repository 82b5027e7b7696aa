#include "kernels/steps/step.h"

#include <stdlib.h>
#include <string.h>

#define DECLARE(kind, name) extern const gp_step_descriptor gp_##name##_step;
GP_FOR_EACH_STEP_KIND(DECLARE)

#define ADDRESS(kind, name) &gp_##name##_step,
const gp_step_descriptor *const gp_step_descriptors[] = {GP_FOR_EACH_STEP_KIND(ADDRESS)};

static const gp_step_descriptor *descriptor_of(const gp_step *step) {
    return gp_step_descriptors[step->kind];
}

/* Every member of the union starts at this address. */
static const void *params_of(const gp_step *step) {
    return &step->remap;
}

static gp_step_shape shape_of(const gp_step *step) {
    return (gp_step_shape){step->rows, step->row_samples};
}

gp_step_kind gp_step_working_kind(const gp_step *step) {
    if (step->kind == GP_STEP_DEFERRED)
        return step->deferred.steps->kind;
    return step->kind == GP_STEP_SECTIONS ? (gp_step_kind)step->sections.kind : step->kind;
}

int gp_step_input_count(const gp_step *step) {
    const gp_input_port *port = &descriptor_of(step)->second_input;
    return 1 + (port->is_used && port->is_used(params_of(step)));
}

int gp_step_output_count(const gp_step *step) {
    const gp_output_port *port = &descriptor_of(step)->second_output;
    return 1 + (port->is_used && port->is_used(params_of(step)));
}

gp_dtype gp_step_input_dtype(const gp_step *step, int input) {
    return input ? descriptor_of(step)->second_input.dtype(params_of(step)) : step->load.dtype;
}

gp_row_type gp_step_output_row(const gp_step *step, int output) {
    return output ? descriptor_of(step)->second_output.row(params_of(step))
                  : (gp_row_type){step->store.dtype, step->row_samples};
}

gp_range gp_step_input_needs(const gp_step *step, int input, gp_range rows) {
    gp_needs_fn *needs =
        input ? descriptor_of(step)->second_input.needs : descriptor_of(step)->needs;
    return needs(params_of(step), shape_of(step), rows);
}

gp_range gp_step_needs(const gp_step *step, gp_range rows) {
    return gp_step_input_needs(step, 0, rows);
}

double gp_step_cost(const gp_step *step) {
    return descriptor_of(step)->cost(params_of(step));
}

gp_range gp_step_rows(const gp_step *step, gp_range samples) {
    return (gp_range){samples.begin / step->row_samples,
                      gp_ceil_div(samples.end, step->row_samples)};
}

int64_t gp_step_row_bytes(const gp_step *step) {
    return step->row_samples * gp_dtype_size(step->store.dtype);
}

int64_t gp_step_table_bytes(const gp_step *step) {
    return descriptor_of(step)->table_bytes(params_of(step), shape_of(step));
}

bool gp_step_is_identity(const gp_step *step) {
    bool same = step->load.dtype == step->store.dtype;
    for (int64_t c = 0; step->store.gains && c < step->store.channels.count; c++)
        same &= step->store.gains[c].gain == 1 && step->store.gains[c].bias == 0;
    return same && descriptor_of(step)->is_identity(params_of(step), shape_of(step));
}

bool gp_step_votes(const gp_step *step) {
    return (step->kind == GP_STEP_WIDE_RESAMPLE && step->wide_resample.vote.held) ||
           (step->kind == GP_STEP_WIDE_WARP && step->wide_warp.vote.held);
}

int gp_step_plan_section(const gp_step *whole, int64_t signal, const gp_section *section,
                         gp_step *step, gp_error *err) {
    const gp_sections *plan = &whole->sections;
    memset(step, 0, sizeof *step);
    const int rc = plan->planner->plan(plan->recipe, signal, section, step, err);
    step->load = whole->load;
    step->store = whole->store;
    const gp_channels channels = whole->store.channels;
    const int64_t samples = plan->out * whole->row_samples;
    if (step->store.gains && channels.stride >= samples) { /* The signal is all of one channel. */
        step->store.gains += signal * samples / channels.stride % channels.count;
        step->store.channels = (gp_channels){1, 1};
    }
    return rc;
}

void gp_step_release_section(const gp_step *whole, gp_step *step) {
    step->store.gains = NULL;
    if (!whole->sections.planner->lends_tables)
        gp_step_free(step);
    *step = (gp_step){0};
}

void gp_step_free(gp_step *step) {
    descriptor_of(step)->free_tables(&step->remap);
    free(step->store.gains);
    *step = (gp_step){0};
}
