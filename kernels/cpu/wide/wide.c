/* The float64 steps on the CPU. */
#include "kernels/cpu/runtime/device.h"
#include "kernels/cpu/wide/strip.h"

static void run_rows(const gp_cpu_task *task) {
    task->dsp->run_wide(task->step, task->work, task->rows, (gp_range){0, task->step->row_samples});
}

/* A turned strip lies across many rows of the input. */
static int64_t strip_of(const gp_step *step) {
    return step->kind == GP_STEP_WIDE_WARP ? GP_WIDE_STRIP / 4 : GP_WIDE_STRIP;
}

static void run_strip(const gp_cpu_task *task) {
    const int64_t begin = task->column * strip_of(task->step);
    const int64_t end = gp_min(begin + strip_of(task->step), task->step->row_samples);
    task->dsp->run_wide(task->step, task->work, task->rows, (gp_range){begin, end});
}

static int64_t cost_of(const gp_step *step, int64_t samples) {
    return samples * (1 + (int64_t)gp_step_cost(step));
}

static int run_in_rows(gp_device *device, const gp_step *step, void *state, const gp_work *work,
                       gp_error *err) {
    const gp_cpu_split split = {run_rows, cost_of(step, step->row_samples), 1, 1, 0};
    return gp_cpu_run(device, step, NULL, work, &split, err);
}

static int run_in_strips(gp_device *device, const gp_step *step, void *state, const gp_work *work,
                         gp_error *err) {
    const gp_cpu_split split = {run_strip, cost_of(step, gp_min(step->row_samples, strip_of(step))),
                                1, gp_ceil_div(step->row_samples, strip_of(step)), 0};
    return gp_cpu_run(device, step, NULL, work, &split, err);
}

const gp_kernel gp_wide_convert_cpu = {.run = run_in_rows};
const gp_kernel gp_wide_resample_cpu = {.run = run_in_strips};
const gp_kernel gp_wide_convolve_cpu = {.run = run_in_strips};
const gp_kernel gp_wide_warp_cpu = {.run = run_in_strips};
