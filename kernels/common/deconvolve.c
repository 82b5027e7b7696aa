#include "kernels/common/deconvolve.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK_SAMPLES = 4 << 20, /* of small images together, or of a long signal */
    ESTIMATE = 0,
    RATIO,
    BLURRED,
    BUFFERS,
    IMAGE,
};

typedef struct deconvolve_state {
    const gp_lucy_method *method;
    gp_lucy_block block; /* The method is loaded for its shape. */
    gp_buffer buffers[BUFFERS];
} deconvolve_state;

static int64_t length_of(const gp_deconvolve *plan) {
    return plan->blur.size[gp_deconvolve_axis(plan)];
}

static gp_block take_block(const gp_step *step, gp_range *rows) {
    const gp_deconvolve *plan = &step->deconvolve;
    const int64_t length = length_of(plan);
    int64_t most = gp_max(BLOCK_SAMPLES / step->row_samples / length, 1) * length;
    if (gp_deconvolve_axis(plan) == GP_X)
        most = gp_min(most, gp_max(BLOCK_SAMPLES, 8 * plan->halo));
    gp_range front = {rows->begin, gp_min(rows->end, rows->begin + most)};
    const gp_block block = gp_take_block(length, &front);
    rows->begin = front.begin;
    return block;
}

static gp_lucy_block shaped_like(const deconvolve_state *state, gp_block outputs) {
    gp_lucy_block block = state->block;
    block.images = gp_length(outputs.images);
    block.length = gp_length(gp_deconvolve_span(block.plan, outputs.y));
    return block;
}

static int load(deconvolve_state *state, gp_block outputs, gp_error *err) {
    const gp_lucy_block block = shaped_like(state, outputs);
    if (block.images == state->block.images && block.length == state->block.length)
        return GP_OK;
    const int rc = state->method->load(&block, err);
    state->block = block;
    state->block.images = rc < 0 ? 0 : block.images;
    return rc;
}

int gp_deconvolve_prepare(gp_device *device, const gp_step *step, const gp_lucy_method *method,
                          void **opaque, gp_error *err) {
    deconvolve_state *state = *opaque = calloc(1, sizeof *state);
    if (!state)
        return GP_FAIL_MEMORY(err);
    state->method = method;
    state->block =
        (gp_lucy_block){device, &step->deconvolve, .state = calloc(1, method->state_bytes)};
    return state->block.state ? load(state, take_block(step, &(gp_range){0, step->rows}), err)
                              : GP_FAIL_MEMORY(err);
}

static int convolve(const deconvolve_state *state, bool back, int in, int out, gp_error *err) {
    const gp_buffer *buffers = state->buffers;
    return state->method->convolve(&state->block, back, buffers[in].data, buffers[RATIO].data,
                                   buffers[out].data, err);
}

static int run_phase(const deconvolve_state *state, gp_lucy_phase phase, int a, int b, int out,
                     gp_error *err) {
    const gp_lucy_block *block = &state->block;
    gp_lucy lucy = a == IMAGE ? block->plan->lucy : (gp_lucy){.missing = NAN};
    lucy.phase = phase;
    return state->method->phase(block, lucy, a == IMAGE ? block->image : state->buffers[a].data,
                                b == IMAGE ? block->image : state->buffers[b].data,
                                state->buffers[out].data, err);
}

/* From a flat start, the first round only blurs the image back. Here that is a mean of the samples
 * that are known, so the others leave no dark ring. Beyond a constant border all is known, as 0. */
static int run_first_round(deconvolve_state *state, gp_error *err) {
    const bool constant = state->block.plan->blur.border == GP_BORDER_CONSTANT;
    int rc = run_phase(state, GP_LUCY_MARK, IMAGE, IMAGE, ESTIMATE, err);
    if (rc < 0 || (rc = convolve(state, !constant, ESTIMATE, BLURRED, err)) < 0 ||
        (rc = run_phase(state, GP_LUCY_SHARE, IMAGE, constant ? BLURRED : ESTIMATE, RATIO, err)) <
            0 ||
        (rc = convolve(state, true, RATIO, ESTIMATE, err)) < 0)
        return rc;
    rc = run_phase(state, constant ? GP_LUCY_CLIP : GP_LUCY_SHARE, ESTIMATE, BLURRED, RATIO, err);
    const gp_buffer estimate = state->buffers[RATIO];
    state->buffers[RATIO] = state->buffers[ESTIMATE];
    state->buffers[ESTIMATE] = estimate;
    return rc;
}

static int run_rounds(deconvolve_state *state, gp_error *err) {
    int rc = run_first_round(state, err);
    for (int64_t round = 1; round < state->block.plan->rounds && rc == GP_OK; round++) {
        if ((rc = convolve(state, false, ESTIMATE, BLURRED, err)) == GP_OK &&
            (rc = run_phase(state, GP_LUCY_RATIO, IMAGE, BLURRED, RATIO, err)) == GP_OK &&
            (rc = convolve(state, true, RATIO, BLURRED, err)) == GP_OK)
            rc = run_phase(state, GP_LUCY_CORRECT, ESTIMATE, BLURRED, ESTIMATE, err);
    }
    return rc;
}

static gp_lucy_block largest_block(const deconvolve_state *state, const gp_step *step,
                                   gp_range rows) {
    gp_lucy_block largest = shaped_like(state, take_block(step, &rows));
    while (rows.begin < rows.end) {
        const gp_lucy_block block = shaped_like(state, take_block(step, &rows));
        if (block.images * block.length > largest.images * largest.length)
            largest = block;
    }
    return largest;
}

static int reserve(deconvolve_state *state, const gp_step *step, gp_range rows, gp_error *err) {
    const gp_lucy_block block = largest_block(state, step, rows);
    int rc = GP_OK;
    for (int i = 0; i < BUFFERS && rc == GP_OK; i++)
        rc = gp_device_reserve(block.device, &state->buffers[i],
                               state->method->buffer_bytes(&block), err);
    return rc;
}

int gp_deconvolve_run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work,
                      gp_error *err) {
    deconvolve_state *state = opaque;
    int rc = reserve(state, step, work->rows, err);
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;) {
        const int64_t top = rows.begin;
        const gp_block block = take_block(step, &rows);
        const int64_t lead =
            (block.y.begin - gp_deconvolve_span(&step->deconvolve, block.y).begin) *
            step->row_samples;
        const gp_range samples = {lead, lead + (rows.begin - top) * step->row_samples};
        state->block.image = gp_work_input(work, step, top * step->row_samples - lead);
        if ((rc = load(state, block, err)) == GP_OK && (rc = run_rounds(state, err)) == GP_OK)
            rc = state->method->finish(&state->block, samples, state->buffers[ESTIMATE].data,
                                       gp_work_output(work, step, top), err);
    }
    return rc;
}

void gp_deconvolve_release(void *opaque) {
    deconvolve_state *state = opaque;
    if (state->block.state)
        state->method->release(&state->block);
    for (int i = 0; i < BUFFERS; i++)
        gp_device_release(state->block.device, &state->buffers[i]);
    free(state->block.state);
    free(state);
}

int64_t gp_deconvolve_memory(const gp_program *program, gp_range rows) {
    const deconvolve_state *state = program->state;
    const gp_lucy_block block = largest_block(state, program->step, rows);
    return BUFFERS * state->method->buffer_bytes(&block) + state->method->other_bytes(&block);
}

int gp_deconvolve_ready(const gp_program *program, gp_range rows, gp_error *err) {
    deconvolve_state *state = program->state;
    int rc = reserve(state, program->step, rows, err);
    if (rc == GP_OK)
        rc = load(state, take_block(program->step, &rows), err);
    return rc < 0 ? rc : state->method->ready(&state->block, err);
}

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    return gp_deconvolve_prepare(device, step, &gp_lucy_by_steps, state, err);
}

const gp_kernel gp_deconvolve_cpu = {prepare, gp_deconvolve_run, gp_deconvolve_release,
                                     gp_deconvolve_memory, .ready = gp_deconvolve_ready};
