#include "src/batch/schedule/scheduler.h"

#include "kernels/base/host.h"
#include "src/batch/schedule/file_run.h"

#include <stdlib.h>

enum {
    LEAST_SHARE = 64 << 20, /* bytes of memory for a worker */
    SHORT_PHASE = 4,        /* files for each worker */
};

static int64_t files_left(void *context) {
    return gp_task_queue_left(((gp_scheduler *)context)->queue);
}

static gp_worker *worker_of(void *context, int thread) {
    return ((gp_scheduler *)context)->workers[thread];
}

static bool has_fallback(void *context, int thread) {
    return worker_of(context, thread)->fallbacks;
}

static void run_file(void *context, int thread, bool assists) {
    gp_worker *worker = worker_of(context, thread);
    gp_task *task = gp_task_pop(&worker->fallbacks);
    if (!task && !(task = gp_task_queue_claim(worker->queue, false)))
        return;
    for (gp_task *each = task; each; each = each->also)
        each->on_cpu |= assists;
    gp_run_on_host(worker, task);
}

static void load_batch(void *context, int thread, gp_decode_batch *batch) {
    gp_load_batch(worker_of(context, thread), batch);
}

static void run_batch(void *context, int thread, gp_decode_batch *batch) {
    gp_run_decoded(worker_of(context, thread), batch);
}

static const gp_file_work file_work = {files_left, has_fallback, run_file, load_batch, run_batch};

static void release_worker(void *context, int64_t index, int thread) {
    gp_worker_release(worker_of(context, (int)index));
}

void gp_scheduler_release(gp_scheduler *scheduler) {
    if (scheduler->pool)
        gp_pool_run(scheduler->pool, (int)gp_max(scheduler->dispatch.threads, 1),
                    scheduler->worker_count, release_worker, scheduler);
}

/* What workers kept under another division of the memory might not fit beside the new one's. */
static void divide_memory(gp_scheduler *scheduler, int shares) {
    if (scheduler->dispatch.shares && scheduler->dispatch.shares != shares) {
        gp_scheduler_release(scheduler);
        for (int i = 0; i < scheduler->dispatch.gpu_count; i++)
            gp_gpu_free_batches(scheduler->dispatch.gpus[i]);
    }
    scheduler->dispatch.shares = shares;
}

/* It lasts until the job ends or a file must be done alone. */
static void run_parallel_phase(gp_scheduler *scheduler, int size) {
    /* A decoder's batches take half of the memory. */
    divide_memory(scheduler, size * (scheduler->dispatch.plan->gpu_decodes ? 2 : 1));
    scheduler->dispatch.threads = size;
    gp_dispatch_run(&scheduler->dispatch, scheduler->pool);
}

static void run_alone(gp_scheduler *scheduler, gp_task *task) {
    gp_worker *worker = scheduler->workers[0];
    divide_memory(scheduler, 1);
    for (; task; task = gp_task_pop(&worker->fallbacks)) {
        gp_memory_set_shares(1);
        gp_run_on_host(worker, task);
    }
}

static int most_workers(const gp_scheduler *scheduler) {
    const int64_t files = scheduler->queue->inputs;
    if (files <= 1 ||
        scheduler->queue->jobs->job->repeat > 1) /* Timings need the device to themselves. */
        return 1;
    const int64_t wanted =
        gp_min(gp_max(scheduler->dispatch.plan->threads, scheduler->dispatch.gpu_count), files);
    return (int)gp_clamp(gp_memory_budget(INT64_MAX) / LEAST_SHARE, 1,
                         gp_min(wanted, gp_min(GP_MAX_WORKERS, gp_host_most_workers())));
}

static int assign_workers(gp_scheduler *scheduler, int count, gp_error *err) {
    if (!scheduler->pool && !(scheduler->pool = gp_pool_create()))
        return GP_FAIL_MEMORY(err);
    for (int i = 0; i < count; i++) {
        if (!scheduler->workers[i] && !(scheduler->workers[i] = calloc(1, sizeof(gp_worker))))
            return GP_FAIL_MEMORY(err);
        scheduler->worker_count = (int)gp_max(scheduler->worker_count, i + 1);
        gp_worker *worker = scheduler->workers[i];
        worker->plan = scheduler->dispatch.plan;
        worker->queue = scheduler->queue;
        worker->gpu = gp_dispatch_gpu(&scheduler->dispatch, i);
        worker->at_work = &scheduler->at_work;
    }
    return GP_OK;
}

int gp_scheduler_run(gp_scheduler *scheduler, const gp_device_plan *plan, gp_task_queue *queue,
                     gp_gpu *const *gpus, int gpu_count, gp_error *err) {
    scheduler->dispatch.plan = plan;
    scheduler->queue = queue;
    scheduler->dispatch.gpus = gpus;
    scheduler->dispatch.gpu_count = gpu_count;
    const int most = most_workers(scheduler);
    const int rc = assign_workers(scheduler, most, err);
    if (rc < 0)
        return rc;
    for (int size = most;;) {
        if (gp_task_queue_left(queue) && (most > 1 || plan->gpu_decodes)) {
            const int64_t before = queue->claimed;
            run_parallel_phase(scheduler, size);
            /* Where files keep needing more than a share of memory, fewer workers are faster. */
            const bool crowded =
                queue->postponed && queue->claimed - before < (int64_t)SHORT_PHASE * size;
            size = (int)gp_clamp(crowded ? size / 2 : size * 2, 1, most);
        }
        gp_task *task = gp_task_queue_claim(queue, true);
        if (!task)
            break;
        run_alone(scheduler, task);
    }
    for (int i = 0; i < most; i++)
        gp_worker_end_job(scheduler->workers[i]);
    gp_memory_set_shares(1);
    return GP_OK;
}

void gp_scheduler_init(gp_scheduler *scheduler) {
    scheduler->monitor = (gp_monitor){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    scheduler->dispatch = (gp_dispatch){&file_work, scheduler, .monitor = &scheduler->monitor};
}

void gp_scheduler_free(gp_scheduler *scheduler) {
    gp_pool_free(scheduler->pool);
    for (int i = 0; i < scheduler->worker_count; i++)
        free(scheduler->workers[i]);
}
