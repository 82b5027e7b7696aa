#include "src/ops/common/sections.h"

#include <stdlib.h>

enum {
    SECTION_SAMPLES = 256 << 10,
    LEAST_SECTIONS = 16,
    WINDOWS = 8, /* in a section, so that few outputs are made twice */
};

int gp_sections_describe(gp_step *step, gp_error *err) {
    gp_sections *sections = &step->sections;
    const gp_section first = gp_section_at(sections, 0);
    gp_step own;
    const int rc = gp_step_plan_section(step, 0, &first, &own, err);
    if (rc == GP_OK) {
        sections->kind = (int)own.kind;
        sections->cost = gp_step_cost(&own);
        sections->table_bytes = gp_step_table_bytes(&own);
    }
    gp_step_release_section(step, &own);
    return rc;
}

/* For both planners the recipe is the step that was cut. */
static void free_whole(void *recipe) {
    gp_step_free(recipe);
    free(recipe);
}

static int64_t convolution_length(const gp_convolve *plan) {
    return gp_max(SECTION_SAMPLES / plan->inner, WINDOWS * gp_convolve_window(plan).size[GP_X]);
}

/* The outputs near a cut are wrong, so they are dropped. */
static gp_section place_convolution(const void *recipe, gp_range outputs) {
    const gp_convolve *plan = &((const gp_step *)recipe)->convolve;
    const gp_stencil window = gp_convolve_window(plan);
    const gp_range taps = {outputs.begin - window.before[GP_X],
                           outputs.end - window.before[GP_X] + window.size[GP_X] - 1};
    const gp_range inputs = gp_border_span(plan->border, taps, plan->size[GP_X]);
    const bool typical = taps.begin >= 0 && taps.end <= plan->size[GP_X] &&
                         gp_length(outputs) == convolution_length(plan);
    return (gp_section){outputs, inputs, inputs, typical};
}

static int plan_convolution(const void *recipe, int64_t signal, const gp_section *section,
                            gp_step *step, gp_error *err) {
    *step = *(const gp_step *)recipe;
    step->rows = step->convolve.size[GP_Y] = 1;
    step->convolve.size[GP_X] = gp_length(section->inputs);
    step->row_samples = gp_length(section->inputs) * step->convolve.inner;
    return GP_OK;
}

/* Sections start where cells do, so every position is rounded as before. */
static int64_t warp_length(const gp_warp *plan) {
    const int64_t stride = 1 + (llabs(plan->steps[GP_X][GP_X]) >> 32);
    return gp_round_up(SECTION_SAMPLES / plan->inner / stride + 1, GP_WARP_CELL);
}

static gp_section place_warp(const void *recipe, gp_range outputs) {
    const gp_warp *plan = &((const gp_step *)recipe)->warp;
    const gp_box box = {{0, 1}, {outputs, {0, 1}, {0, 1}}};
    return (gp_section){outputs, gp_warp_slowest_needs(plan, &box), outputs, false};
}

static int plan_warp(const void *recipe, int64_t signal, const gp_section *section, gp_step *step,
                     gp_error *err) {
    *step = *(const gp_step *)recipe;
    gp_warp *warp = &step->warp;
    const int64_t skipped = section->inputs.begin;
    step->rows = warp->images = 1;
    step->row_samples = gp_length(section->outputs) * warp->inner;
    warp->in[GP_X] = gp_length(section->inputs);
    warp->out[GP_X] = gp_length(section->outputs);
    warp->matrix[GP_X][GP_MAX_SPATIAL] +=
        warp->matrix[GP_X][GP_X] * section->outputs.begin - ((gp_wide)skipped << 64);
    warp->bounds[GP_X].begin -= 2 * skipped;
    warp->bounds[GP_X].end -= 2 * skipped;
    if (step->kind != GP_STEP_WARP) {
        step->wide_warp.first_output = section->outputs.begin;
        step->wide_warp.first_input = skipped;
    }
    return GP_OK;
}

/* Its `length` is 0 if the step cannot be cut. A border that wraps needs both ends at once. */
static gp_sections sections_for(const gp_step *step) {
    static const gp_section_planner convolving = {place_convolution, plan_convolution, true,
                                                  free_whole};
    static const gp_section_planner warping = {place_warp, plan_warp, true, free_whole};
    const gp_warp *warp = &step->warp;
    if (gp_step_descriptors[step->kind]->needs == gp_warp_needs && warp->axes == 1 &&
        warp->depth_scale == 0.0F && warp->border != GP_BORDER_WRAP)
        return (gp_sections){warp->in[GP_X], warp->out[GP_X], warp_length(warp), warp->inner,
                             .planner = &warping};
    const gp_convolve *plan = &step->convolve;
    if (gp_step_descriptors[step->kind]->needs != gp_convolve_needs ||
        plan->border == GP_BORDER_WRAP)
        return (gp_sections){0};
    const gp_stencil window = gp_convolve_window(plan);
    const bool along_x = gp_stencil_taps(&window) == window.size[GP_X];
    return (gp_sections){plan->size[GP_X], plan->size[GP_X], along_x ? convolution_length(plan) : 0,
                         plan->inner, .planner = &convolving};
}

static int cut(gp_step *step, gp_sections sections, gp_error *err) {
    gp_step *whole = sections.recipe = malloc(sizeof *whole);
    if (!whole)
        return GP_FAIL_MEMORY(err);
    *whole = *step;
    whole->store.gains = NULL;
    step->kind = GP_STEP_SECTIONS;
    step->rows *= sections.out;
    step->row_samples = sections.in_samples;
    step->sections = sections;
    return gp_sections_describe(step, err);
}

int gp_plan_cut_long_rows(gp_plan *plan, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < plan->count && rc == GP_OK; i++) {
        const gp_sections sections = sections_for(&plan->steps[i]);
        if (sections.length && sections.out / sections.length >= LEAST_SECTIONS &&
            sections.in_samples < SECTION_SAMPLES / GP_WARP_CELL)
            rc = cut(&plan->steps[i], sections, err);
    }
    return rc;
}
