/* GP_STEP_COLOUR on the CPU. */
#include "kernels/cpu/runtime/device.h"

static void convert_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const int64_t first = task->rows.begin;
    task->dsp->convert_colour(
        step, gp_work_output(task->work, step, first),
        gp_work_input(task->work, step, gp_step_needs(step, task->rows).begin),
        gp_length(task->rows));
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {convert_rows, 4 * step->row_samples, 1, 1, 0};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_colour_cpu = {.run = run};
