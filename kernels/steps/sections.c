#include "kernels/steps/sections.h"

gp_section gp_section_at(const gp_sections *plan, int64_t row) {
    const int64_t begin = row % plan->out / plan->length * plan->length;
    return plan->planner->place(plan->recipe,
                                (gp_range){begin, gp_min(begin + plan->length, plan->out)});
}

static gp_range needs(const void *params, gp_step_shape shape, gp_range rows) {
    const gp_sections *plan = params;
    gp_range needed = {INT64_MAX, 0};
    for (int64_t row = rows.begin; row < rows.end;) {
        const int64_t signal = row / plan->out;
        const gp_section section = gp_section_at(plan, row);
        needed.begin = gp_min(needed.begin, signal * plan->in + section.inputs.begin);
        needed.end = gp_max(needed.end, signal * plan->in + section.inputs.end);
        row = signal * plan->out + section.outputs.end;
    }
    return (gp_range){needed.begin * plan->in_samples, needed.end * plan->in_samples};
}

static int64_t table_bytes(const void *params, gp_step_shape shape) {
    return ((const gp_sections *)params)->table_bytes;
}

static void free_recipe(void *params) {
    const gp_sections *plan = params;
    if (plan->recipe)
        plan->planner->free(plan->recipe);
}

static double cost(const void *params) {
    return ((const gp_sections *)params)->cost;
}

const gp_step_descriptor gp_sections_step = {
    .name = "sections",
    .needs = needs,
    .table_bytes = table_bytes,
    .free_tables = free_recipe,
    .cost = cost,
    .is_identity = gp_never_identity,
};
