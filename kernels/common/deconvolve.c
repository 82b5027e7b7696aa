/* GP_STEP_DECONVOLVE on any device. */
#include "kernels/backend.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK_SAMPLES = 4 << 20, /* of small images together, or of a long signal */
    ESTIMATE = 0,
    RATIO,
    CORRECTION,
    BUFFERS,
};

/* The two convolutions are loaded for the shape of the last block. */
typedef struct deconvolve_state {
    gp_device *device;
    gp_step steps[2];
    gp_program programs[2];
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

/* With its halo. */
static int64_t samples_of(const gp_step *step, gp_block block) {
    return gp_length(block.images) * gp_length(gp_deconvolve_span(&step->deconvolve, block.y)) *
           step->row_samples;
}

static int load(deconvolve_state *state, const gp_deconvolve *plan, gp_block block, gp_error *err) {
    const int axis = gp_deconvolve_axis(plan);
    const int64_t length = gp_length(gp_deconvolve_span(plan, block.y));
    if (state->steps->convolve.images == gp_length(block.images) &&
        state->steps->convolve.size[axis] == length)
        return GP_OK;
    int rc = state->programs->device ? state->device->backend->wait(state->device, err) : GP_OK;
    for (int i = 0; i < GP_COUNT(state->steps) && rc == GP_OK; i++) {
        gp_program_unload(&state->programs[i]);
        gp_convolve own = i ? plan->back : plan->blur;
        own.images = gp_length(block.images);
        own.size[axis] = length;
        state->steps[i] = (gp_step){plan->by_fft ? GP_STEP_FFT : GP_STEP_CONVOLVE,
                                    own.images * own.size[GP_Z] * own.size[GP_Y],
                                    own.size[GP_X] * own.inner,
                                    {.dtype = GP_F32},
                                    {.dtype = GP_F32},
                                    .convolve = own};
        rc = gp_program_load(&state->programs[i], state->device, &state->steps[i], err);
    }
    if (rc < 0)
        state->steps->convolve.images = 0;
    return rc;
}

static int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    deconvolve_state *state = *opaque = calloc(1, sizeof *state);
    if (!state)
        return GP_FAIL_MEMORY(err);
    state->device = device;
    return load(state, &step->deconvolve, take_block(step, &(gp_range){0, step->rows}), err);
}

static int convolve(const gp_program *program, const float *in, float *out, gp_error *err) {
    return gp_program_run(program, &(gp_work){{0, program->step->rows}, {in}, .out = {out}}, err);
}

/* `work` counts its rows in samples. A phase has nothing to prepare. */
static int run_phase(const deconvolve_state *state, gp_lucy lucy, gp_lucy_phase phase, gp_work work,
                     gp_error *err) {
    const int64_t inner = state->steps->convolve.inner;
    work.rows.end /= inner;
    lucy.phase = phase;
    const gp_step step = {GP_STEP_LUCY_PHASE, work.rows.end,     inner,
                          {.dtype = GP_F32},  {.dtype = GP_F32}, .lucy = lucy};
    return gp_program_run(&(gp_program){.device = state->device, &step}, &work, err);
}

/* From a flat start, the first round only blurs the image back. Here that is a mean of the samples
 * that are known, so the others leave no dark ring. Beyond a constant border all is known, as 0. */
static int run_first_round(deconvolve_state *state, const gp_deconvolve *plan, const float *image,
                           int64_t samples, gp_error *err) {
    float *estimate = state->buffers[ESTIMATE].data;
    float *shares = state->buffers[RATIO].data;
    float *sums = state->buffers[CORRECTION].data;
    const bool constant = plan->blur.border == GP_BORDER_CONSTANT;
    const gp_work marking = {{0, samples}, {image}, .out = {estimate}};
    const gp_work masking = {
        {0, samples}, {image, constant ? shares : estimate}, .out = {estimate}};
    const gp_work dividing = {{0, samples}, {sums, shares}, .out = {estimate}};
    int rc = run_phase(state, plan->lucy, GP_LUCY_MARK, marking, err);
    if (rc < 0 || (rc = convolve(&state->programs[!constant], estimate, shares, err)) < 0 ||
        (rc = run_phase(state, plan->lucy, GP_LUCY_SHARE, masking, err)) < 0 ||
        (rc = convolve(&state->programs[1], estimate, sums, err)) < 0)
        return rc;
    return run_phase(state, (gp_lucy){.missing = NAN}, constant ? GP_LUCY_CLIP : GP_LUCY_SHARE,
                     dividing, err);
}

static int run_rounds(deconvolve_state *state, const gp_deconvolve *plan, const float *image,
                      int64_t samples, gp_error *err) {
    float *estimate = state->buffers[ESTIMATE].data;
    float *ratio = state->buffers[RATIO].data;
    float *correction = state->buffers[CORRECTION].data;
    const gp_work dividing = {{0, samples}, {image, ratio}, .out = {ratio}};
    const gp_work correcting = {{0, samples}, {estimate, correction}, .out = {estimate}};
    int rc = run_first_round(state, plan, image, samples, err);
    for (int64_t round = 1; round < plan->rounds && rc == GP_OK; round++) {
        if ((rc = convolve(&state->programs[0], estimate, ratio, err)) == GP_OK &&
            (rc = run_phase(state, plan->lucy, GP_LUCY_RATIO, dividing, err)) == GP_OK &&
            (rc = convolve(&state->programs[1], ratio, correction, err)) == GP_OK)
            rc = run_phase(state, plan->lucy, GP_LUCY_CORRECT, correcting, err);
    }
    return rc;
}

static int64_t buffer_bytes(const gp_step *step, gp_range rows) {
    int64_t most = 0;
    while (rows.begin < rows.end)
        most = gp_max(most, samples_of(step, take_block(step, &rows)));
    return most * (int64_t)sizeof(float);
}

static int reserve(deconvolve_state *state, const gp_step *step, gp_range rows, gp_error *err) {
    const int64_t bytes = buffer_bytes(step, rows);
    int rc = GP_OK;
    for (int i = 0; i < BUFFERS && rc == GP_OK; i++)
        rc = gp_device_reserve(state->device, &state->buffers[i], bytes, err);
    return rc;
}

static int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work,
               gp_error *err) {
    deconvolve_state *state = opaque;
    const gp_deconvolve *plan = &step->deconvolve;
    int rc = reserve(state, step, work->rows, err);
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;) {
        const int64_t top = rows.begin;
        const gp_block block = take_block(step, &rows);
        const int64_t lead =
            (block.y.begin - gp_deconvolve_span(plan, block.y).begin) * step->row_samples;
        const float *image = gp_work_input(work, step, top * step->row_samples - lead);
        const gp_work finishing = {{0, (rows.begin - top) * step->row_samples},
                                   {image + lead, (float *)state->buffers[ESTIMATE].data + lead},
                                   .out = {gp_work_output(work, step, top)}};
        if ((rc = load(state, plan, block, err)) == GP_OK &&
            (rc = run_rounds(state, plan, image, samples_of(step, block), err)) == GP_OK)
            rc = run_phase(state, plan->lucy, GP_LUCY_FINISH, finishing, err);
    }
    return rc;
}

static void release(void *opaque) {
    deconvolve_state *state = opaque;
    for (int i = 0; i < GP_COUNT(state->programs); i++)
        gp_program_unload(&state->programs[i]);
    for (int i = 0; i < BUFFERS; i++)
        gp_device_release(state->device, &state->buffers[i]);
    free(state);
}

/* The convolutions share the device's scratch memory, but each has its own spectrum. */
static int64_t memory(const gp_program *program, gp_range rows) {
    const deconvolve_state *state = program->state;
    const int64_t bytes = buffer_bytes(program->step, rows);
    const int64_t own_rows = gp_ceil_div(bytes, gp_step_row_bytes(state->steps));
    const gp_range own = {0, gp_min(own_rows, state->steps->rows)};
    const int sets = state->steps->kind == GP_STEP_FFT ? 2 : 1;
    return BUFFERS * bytes + sets * gp_program_memory(state->programs, own);
}

static int ready(const gp_program *program, gp_range rows, gp_error *err) {
    deconvolve_state *state = program->state;
    int rc = reserve(state, program->step, rows, err);
    if (rc == GP_OK)
        rc = load(state, &program->step->deconvolve, take_block(program->step, &rows), err);
    for (int i = 0; i < GP_COUNT(state->programs) && rc == GP_OK; i++)
        rc = gp_program_ready(&state->programs[i], (gp_range){0, state->steps[i].rows}, err);
    return rc;
}

const gp_kernel gp_deconvolve_cpu = {prepare, run, release, memory, .ready = ready};
const gp_kernel gp_deconvolve_cuda = {prepare, run, release, memory, .ready = ready};
