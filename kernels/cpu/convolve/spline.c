/* GP_STEP_SPLINE on the CPU. */
#include "kernels/math/wide/spline.h"
#include "kernels/cpu/runtime/device.h"

static const gp_kernel *convolution_of(const gp_step *step) {
    return step->store.dtype == GP_F64 ? &gp_wide_convolve_cpu : &gp_convolve_cpu;
}

GP_MATH void repair_rows(const gp_cpu_task *task, gp_dtype dtype) {
    const gp_step *step = task->step;
    const gp_spline spline = gp_spline_of(step);
    const gp_samples in = {step->load, task->work->in[0], task->work->in_first[0]};
    for (gp_range band = {0, task->rows.begin}; band.end < task->rows.end;) {
        const int64_t image_end = gp_round_up(band.end + 1, spline.grid.size[GP_Y]);
        band = (gp_range){band.end, gp_min(band.end + gp_spline_band(&spline), image_end)};
        band.end = gp_min(band.end, task->rows.end);
        void *out = gp_work_output(task->work, step, band.begin);
        for (int64_t column = 0; column < step->row_samples; column++)
            gp_spline_repair_band(&spline, &in, band, true, column, dtype, out);
    }
}

static void repair(const gp_cpu_task *task) {
    if (task->step->store.dtype == GP_F64)
        repair_rows(task, GP_F64);
    else
        repair_rows(task, GP_F32);
}

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    const gp_kernel *kernel = convolution_of(step);
    return kernel->prepare ? kernel->prepare(device, step, state, err) : GP_OK;
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {repair, step->row_samples, 2 * GP_SPLINE_REACH + 1, 1, 0};
    const int rc = convolution_of(step)->run(device, step, state, work, err);
    return rc < 0 ? rc : gp_cpu_run(device, step, NULL, work, &split, err);
}

/* Only the float32 convolution has a state. */
static void release(void *state) {
    gp_convolve_cpu.release(state);
}

static int64_t memory(const gp_program *program, gp_range rows) {
    return program->state ? gp_convolve_cpu.memory(program, rows) : 0;
}

const gp_kernel gp_spline_cpu = {
    .prepare = prepare, .run = run, .release = release, .memory = memory};
