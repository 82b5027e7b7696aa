#include "src/batch/schedule/scheduler.h"

#include "kernels/base/host.h"
#include "src/batch/schedule/file_run.h"

#include <stdlib.h>

enum {
    LEAST_SHARE = 64 << 20, /* bytes of memory for a worker */
    SHORT_PHASE = 4,        /* files for each worker */
};

/* One thing for a worker to do. */
typedef struct work_item {
    enum { NOTHING, LOAD_BATCH, RUN_BATCH, RUN_FILE } kind;
    gp_decode_batch *batch;
    gp_task *task;
} work_item;

static work_item choose(gp_scheduler *scheduler, gp_worker *worker) {
    gp_gpu *gpu = scheduler->plan->gpu_decodes ? worker->gpu : NULL;
    const int64_t left = gp_task_queue_left(scheduler->queue);
    const bool starting = gpu && gpu->state == GP_STARTING;
    const bool decodes = gpu && gpu->state == GP_READY && gpu->codec;
    /* While a GPU starts, all the cores but one work. Then it needs them to read and write. */
    const bool assists = starting && scheduler->busy < gp_max(scheduler->size - 1, 1) &&
                         gp_device_plan_cpu_helps(scheduler->plan, left);
    work_item item = {NOTHING, NULL, NULL};
    if ((item.task = gp_task_pop(&worker->fallbacks))) {
        item.kind = RUN_FILE;
    } else if (left && decodes && (item.batch = gp_gpu_take_empty(gpu))) {
        item.kind = LOAD_BATCH;
    } else if (decodes && (item.batch = gp_gpu_take_decoded(gpu))) {
        item.kind = RUN_BATCH;
    } else if (left && (assists || !(starting || decodes)) &&
               (item.task = gp_task_queue_claim(scheduler->queue, false))) {
        item.kind = RUN_FILE;
        item.task->on_cpu |= assists;
    }
    return item;
}

static void perform(const gp_scheduler *scheduler, gp_worker *worker, work_item item) {
    gp_memory_set_shares(scheduler->shares);
    if (item.kind == RUN_FILE) {
        gp_run_on_host(worker, item.task);
    } else if (item.kind == RUN_BATCH) {
        gp_run_decoded(worker, item.batch);
    } else {
        gp_worker_open(worker, &worker->on_gpu, &(gp_error){0});
        gp_decode_batch_load(item.batch, scheduler->queue, worker->on_gpu.device,
                             worker->gpu->batch_bytes, &worker->fallbacks);
    }
}

static bool is_over(const gp_scheduler *scheduler) {
    bool over = !scheduler->busy;
    for (int i = 0; i < scheduler->gpu_count; i++)
        over &= scheduler->gpus[i]->batches_out == 0;
    return over && gp_task_queue_left(scheduler->queue) == 0;
}

static void work(void *context, int64_t task, int thread) {
    gp_scheduler *scheduler = context;
    gp_worker *worker = scheduler->workers[thread];
    gp_monitor *monitor = &scheduler->monitor;
    pthread_mutex_lock(&monitor->lock);
    while (worker->fallbacks || !is_over(scheduler)) {
        const work_item item = choose(scheduler, worker);
        if (item.kind == NOTHING) {
            pthread_cond_wait(&monitor->changed, &monitor->lock);
            continue;
        }
        scheduler->busy++;
        pthread_mutex_unlock(&monitor->lock);
        perform(scheduler, worker, item);
        pthread_mutex_lock(&monitor->lock);
        scheduler->busy--;
        if (item.kind == LOAD_BATCH && item.batch->count)
            gp_gpu_submit(worker->gpu, item.batch);
        else if (item.batch)
            gp_gpu_give_back(worker->gpu, item.batch);
        pthread_cond_broadcast(&monitor->changed);
    }
    pthread_mutex_unlock(&monitor->lock);
}

static void release_worker(void *context, int64_t index, int thread) {
    gp_worker_release(((gp_scheduler *)context)->workers[index]);
}

void gp_scheduler_release(gp_scheduler *scheduler) {
    if (scheduler->pool)
        gp_pool_run(scheduler->pool, (int)gp_max(scheduler->size, 1), scheduler->worker_count,
                    release_worker, scheduler);
}

/* What workers kept under another division of the memory might not fit beside the new one's. */
static void divide_memory(gp_scheduler *scheduler, int shares) {
    if (scheduler->shares && scheduler->shares != shares) {
        gp_scheduler_release(scheduler);
        for (int i = 0; i < scheduler->gpu_count; i++)
            gp_gpu_free_batches(scheduler->gpus[i]);
    }
    scheduler->shares = shares;
}

/* It lasts until the job ends or a file must be done alone. */
static void run_parallel_phase(gp_scheduler *scheduler, int size) {
    /* A decoder's batches take half of the memory. */
    divide_memory(scheduler, size * (scheduler->plan->gpu_decodes ? 2 : 1));
    scheduler->size = size;
    gp_pool_run(scheduler->pool, size, size, work, scheduler);
}

static void run_alone(gp_scheduler *scheduler, gp_task *task) {
    gp_worker *worker = scheduler->workers[0];
    divide_memory(scheduler, 1);
    for (; task; task = gp_task_pop(&worker->fallbacks))
        perform(scheduler, worker, (work_item){RUN_FILE, .task = task});
}

static int most_workers(const gp_scheduler *scheduler) {
    const int64_t files = scheduler->queue->listing->to_do;
    if (files <= 1 ||
        scheduler->queue->job->repeat > 1) /* Timings need the device to themselves. */
        return 1;
    const int64_t wanted = gp_min(gp_max(scheduler->plan->threads, scheduler->gpu_count), files);
    return (int)gp_clamp(gp_memory_budget(INT64_MAX) / LEAST_SHARE, 1,
                         gp_min(wanted, gp_min(GP_MAX_WORKERS, gp_host_most_workers())));
}

static int assign_workers(gp_scheduler *scheduler, int count, gp_error *err) {
    if (!scheduler->pool && !(scheduler->pool = gp_pool_create(GP_MAX_WORKERS)))
        return GP_FAIL_MEMORY(err);
    for (int i = 0; i < count; i++) {
        if (!scheduler->workers[i] && !(scheduler->workers[i] = calloc(1, sizeof(gp_worker))))
            return GP_FAIL_MEMORY(err);
        scheduler->worker_count = (int)gp_max(scheduler->worker_count, i + 1);
        gp_worker *worker = scheduler->workers[i];
        worker->plan = scheduler->plan;
        worker->queue = scheduler->queue;
        worker->gpu = scheduler->gpu_count ? scheduler->gpus[i % scheduler->gpu_count] : NULL;
        worker->at_work = &scheduler->at_work;
    }
    return GP_OK;
}

int gp_scheduler_run(gp_scheduler *scheduler, const gp_device_plan *plan, gp_task_queue *queue,
                     gp_gpu *const *gpus, int gpu_count, gp_error *err) {
    scheduler->plan = plan;
    scheduler->queue = queue;
    scheduler->gpus = gpus;
    scheduler->gpu_count = gpu_count;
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
}

void gp_scheduler_free(gp_scheduler *scheduler) {
    gp_pool_free(scheduler->pool);
    for (int i = 0; i < scheduler->worker_count; i++)
        free(scheduler->workers[i]);
}
