/* The rounds of Richardson-Lucy as steps of the device. */
#include "kernels/common/deconvolve.h"

/* The blur, and the blur back. */
typedef struct convolutions {
    gp_step steps[2];
    gp_program programs[2];
} convolutions;

static gp_step step_for(const gp_lucy_block *block, bool back) {
    const gp_deconvolve *plan = block->plan;
    gp_convolve own = back ? plan->back : plan->blur;
    own.images = block->images;
    own.size[gp_deconvolve_axis(plan)] = block->length;
    return (gp_step){plan->by_fft ? GP_STEP_FFT : GP_STEP_CONVOLVE,
                     own.images * own.size[GP_Z] * own.size[GP_Y],
                     own.size[GP_X] * own.inner,
                     {.dtype = GP_F32},
                     {.dtype = GP_F32},
                     .convolve = own};
}

static int load(const gp_lucy_block *block, gp_error *err) {
    convolutions *own = block->state;
    int rc = own->programs->device ? block->device->backend->wait(block->device, err) : GP_OK;
    for (int i = 0; i < GP_COUNT(own->steps) && rc == GP_OK; i++) {
        gp_program_unload(&own->programs[i]);
        own->steps[i] = step_for(block, i);
        rc = gp_program_load(&own->programs[i], block->device, &own->steps[i], err);
    }
    return rc;
}

static int ready(const gp_lucy_block *block, gp_error *err) {
    const convolutions *own = block->state;
    int rc = GP_OK;
    for (int i = 0; i < GP_COUNT(own->programs) && rc == GP_OK; i++)
        rc = gp_program_ready(&own->programs[i], (gp_range){0, own->steps[i].rows}, err);
    return rc;
}

static void release(const gp_lucy_block *block) {
    convolutions *own = block->state;
    for (int i = 0; i < GP_COUNT(own->programs); i++)
        gp_program_unload(&own->programs[i]);
}

static int64_t buffer_bytes(const gp_lucy_block *block) {
    const gp_step step = step_for(block, false);
    return step.rows * gp_step_row_bytes(&step);
}

/* The convolutions share the device's scratch memory, but each has its own spectrum. */
static int64_t other_bytes(const gp_lucy_block *block) {
    const convolutions *own = block->state;
    const int64_t rows = gp_ceil_div(buffer_bytes(block), gp_step_row_bytes(own->steps));
    return (block->plan->by_fft ? 2 : 1) *
           gp_program_memory(own->programs, (gp_range){0, gp_min(rows, own->steps->rows)});
}

// NOLINTNEXTLINE(readability-non-const-parameter): other methods write to them
static int convolve(const gp_lucy_block *block, bool back, float *in, float *spare, float *out,
                    gp_error *err) {
    const gp_program *program = &((convolutions *)block->state)->programs[back];
    return gp_program_run(program, &(gp_work){{0, program->step->rows}, {in}, .out = {out}}, err);
}

/* `work` counts its rows in samples. A phase has nothing to prepare. */
static int run_phase(const gp_lucy_block *block, gp_lucy lucy, gp_work work, gp_error *err) {
    const int64_t inner = block->plan->blur.inner;
    work.rows.end /= inner;
    const gp_step step = {GP_STEP_LUCY_PHASE, work.rows.end,     inner,
                          {.dtype = GP_F32},  {.dtype = GP_F32}, .lucy = lucy};
    return gp_program_run(&(gp_program){.device = block->device, &step}, &work, err);
}

static int phase(const gp_lucy_block *block, gp_lucy lucy, const float *a, const float *b,
                 float *out, gp_error *err) {
    const int64_t samples = buffer_bytes(block) / (int64_t)sizeof(float);
    return run_phase(block, lucy, (gp_work){{0, samples}, {a, b}, .out = {out}}, err);
}

static int finish(const gp_lucy_block *block, gp_range samples, const float *estimate, float *out,
                  gp_error *err) {
    gp_lucy lucy = block->plan->lucy;
    lucy.phase = GP_LUCY_FINISH;
    const gp_work work = {{0, gp_length(samples)},
                          {block->image + samples.begin, estimate + samples.begin},
                          .out = {out}};
    return run_phase(block, lucy, work, err);
}

const gp_lucy_method gp_lucy_by_steps = {
    sizeof(convolutions), load, ready, release, buffer_bytes, other_bytes, convolve, phase, finish};
