#include "kernels/cpu/runtime/device.h"

#include "kernels/base/pool.h"

enum {
    TASKS_PER_THREAD = 4,    /* evens out cores of unequal speed */
    MIN_TASK_COST = 1 << 18, /* less is done before another thread wakes */
    SCRATCH_ALIGNMENT = 64,
};

typedef struct dispatch {
    gp_cpu_task common;
    const gp_cpu_split *split;
    int64_t band_rows, scratch_pitch;
} dispatch;

static void run_task(void *context, int64_t index, int worker) {
    const dispatch *all = context;
    gp_cpu_task task = all->common;
    task.column = index % all->split->columns;
    task.rows.begin += index / all->split->columns * all->band_rows;
    task.rows.end = gp_min(task.rows.begin + all->band_rows, task.rows.end);
    task.scratch = (char *)task.scratch + worker * all->scratch_pitch;
    all->split->run(&task);
}

int64_t gp_cpu_threads(const gp_device *device) {
    const gp_cpu *cpu = (const gp_cpu *)device;
    return gp_max(cpu->threads / (cpu->sharers ? gp_max(*cpu->sharers, 1) : 1), 1);
}

int gp_cpu_run(gp_device *device, const gp_step *step, const void *state, const gp_work *work,
               const gp_cpu_split *split, gp_error *err) {
    gp_cpu *cpu = (gp_cpu *)device;
    const int64_t rows = gp_length(work->rows);
    const int64_t threads = gp_cpu_threads(device);
    const int64_t bands =
        threads == 1 ? 1 : gp_ceil_div(threads * TASKS_PER_THREAD, split->columns);
    const int64_t min_rows = gp_max(split->min_rows, MIN_TASK_COST / split->row_cost);
    dispatch all = {.split = split,
                    .band_rows = gp_max(gp_ceil_div(rows, bands), min_rows),
                    .scratch_pitch = gp_round_up(split->scratch_bytes, SCRATCH_ALIGNMENT)};
    const int64_t tasks = gp_ceil_div(rows, all.band_rows) * split->columns;
    const int rc =
        gp_buffer_reserve(&cpu->scratch, all.scratch_pitch * gp_min(tasks, threads), err);
    if (rc < 0)
        return rc;
    all.common = (gp_cpu_task){&cpu->dsp, step, state, work, work->rows, 0, cpu->scratch.data};
    gp_run_tasks((int)threads, tasks, run_task, &all);
    return GP_OK;
}
