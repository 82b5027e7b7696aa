/* GP_STEP_LUCY_PHASE on the CPU. */
#include "kernels/cpu/runtime/device.h"

static void run_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const gp_work *work = task->work;
    const int64_t first = task->rows.begin * step->row_samples;
    const float *a = gp_work_input(work, step, first);
    const float *b = work->in[1] ? (const float *)work->in[1] + (first - work->in_first[1]) : a;
    task->dsp->lucy_phase(&step->lucy, a, b, gp_cpu_output_at(task, first),
                          gp_length(task->rows) * step->row_samples);
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    return gp_cpu_run(device, step, NULL, work,
                      &(gp_cpu_split){run_rows, step->row_samples, 1, 1, 0}, err);
}

const gp_kernel gp_lucy_phase_cpu = {.run = run};
