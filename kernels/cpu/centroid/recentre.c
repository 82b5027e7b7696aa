/* GP_STEP_RECENTRE on the CPU. */
#include "kernels/math/recentre.h"
#include "kernels/cpu/runtime/device.h"

static void run_rows(const gp_cpu_task *task) {
    gp_movement *movements = task->work->out[1];
    for (int64_t id = task->rows.begin; id < task->rows.end; id++)
        movements[id - task->work->rows.begin] = gp_recentre_cluster(
            &task->step->recentre, id, gp_work_output(task->work, task->step, id));
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    return gp_cpu_run(device, step, NULL, work,
                      &(gp_cpu_split){run_rows, step->row_samples, 1, 1, 0}, err);
}

const gp_kernel gp_recentre_cpu = {.run = run};
