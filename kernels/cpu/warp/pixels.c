/* The steps that make one pixel at a time on the CPU: GP_STEP_GENERAL_WARP and GP_STEP_REORIENT. */
#include "kernels/cpu/runtime/device.h"

enum { STRIP = 128 }; /* pixels; a turned strip lies across many rows of the input */

static void run_strip(const gp_cpu_task *task) {
    const int64_t begin = task->column * STRIP;
    task->dsp->run_pixels(task->step, task->work, task->rows,
                          (gp_range){begin, gp_min(begin + STRIP, task->step->warp.out[GP_X])});
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_warp *grid = &step->warp;
    const int64_t samples = gp_min(grid->out[GP_X], STRIP) * grid->inner;
    const gp_cpu_split split = {run_strip, samples * (1 + (int64_t)gp_step_cost(step)), 1,
                                gp_ceil_div(grid->out[GP_X], STRIP), 0};
    return gp_cpu_run(device, step, NULL, work, &split, err);
}

const gp_kernel gp_general_warp_cpu = {.run = run};
const gp_kernel gp_reorient_cpu = {.run = run};
