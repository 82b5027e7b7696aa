#include "kernels/cpu/runtime/device.h"

#include "kernels/base/host.h"

#include <stdlib.h>
#include <string.h>

enum {
    TASKS_PER_THREAD = 4,    /* evens out cores of unequal speed */
    MIN_TASK_COST = 1 << 16, /* less is done before another thread wakes */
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

int gp_cpu_run(gp_device *device, const gp_step *step, const void *state, const gp_work *work,
               const gp_cpu_split *split, gp_error *err) {
    gp_cpu *cpu = (gp_cpu *)device;
    const int64_t rows = gp_length(work->rows);
    const int64_t threads = gp_max(cpu->threads / (cpu->sharers ? gp_max(*cpu->sharers, 1) : 1), 1);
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
    gp_pool_run(cpu->pool, (int)threads, tasks, run_task, &all);
    return GP_OK;
}

static int copy(gp_device *device, void *to, const void *from, int64_t bytes, gp_error *err) {
    memcpy(to, from, (size_t)bytes);
    return GP_OK;
}

static int record_event(gp_device *device, int number, gp_error *err) {
    ((gp_cpu *)device)->events[number] = gp_host_now_ms();
    return GP_OK;
}

static int wait_for_work(gp_device *device, gp_error *err) {
    return GP_OK; /* a run returns when it is done */
}

static double ms_between(gp_device *device, int from, int to) {
    const double *events = ((gp_cpu *)device)->events;
    return events[to] - events[from];
}

static void close_device(gp_device *device) {
    gp_cpu *cpu = (gp_cpu *)device;
    gp_pool_free(cpu->pool);
    gp_buffer_free(&cpu->scratch);
    for (int i = 0; i < GP_COUNT(cpu->between); i++)
        gp_buffer_free(&cpu->between[i]);
    gp_spectrum_cache_free(&cpu->spectrum_cache, device);
    free(cpu);
}

static const gp_backend backend = {
    .kind = "cpu",
    .shares_host_memory = true,
    .kernels = {[GP_STEP_CONVERT] = &gp_convert_cpu,
                [GP_STEP_REMAP] = &gp_remap_cpu,
                [GP_STEP_RESAMPLE] = &gp_resample_cpu,
                [GP_STEP_CONVOLVE] = &gp_convolve_cpu,
                [GP_STEP_FFT] = &gp_fft_cpu,
                [GP_STEP_WARP] = &gp_warp_cpu,
                [GP_STEP_POSENC] = &gp_posenc_cpu,
                [GP_STEP_RESIDUAL] = &gp_residual_cpu,
                [GP_STEP_CHANNELS] = &gp_channels_cpu},
    .reserve = gp_buffer_reserve,
    .release = gp_buffer_free,
    .pin = gp_buffer_reserve,
    .unpin = gp_buffer_free,
    .copy = copy,
    .record_event = record_event,
    .wait = wait_for_work,
    .ms_between = ms_between,
    .close = close_device,
};

int gp_cpu_open(gp_device **device, int level, int threads, gp_error *err) {
    gp_cpu *cpu = calloc(1, sizeof *cpu);
    if (!cpu || !(cpu->pool = gp_pool_create(threads))) {
        free(cpu);
        return GP_FAIL_MEMORY(err);
    }
    cpu->base.backend = &backend;
    gp_cpu_name(cpu->base.name, sizeof cpu->base.name);
    gp_dsp_init(&cpu->dsp, level);
    cpu->threads = threads;
    *device = &cpu->base;
    return GP_OK;
}

void gp_cpu_share_threads(gp_device *device, const atomic_int *sharers) {
    ((gp_cpu *)device)->sharers = sharers;
}
