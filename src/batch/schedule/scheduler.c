#include "src/batch/schedule/scheduler.h"

#include "kernels/base/host.h"
#include "src/batch/schedule/deliver.h"

#include <stdlib.h>

enum {
    LEAST_SHARE = 64 << 20, /* bytes of memory for a worker */
    MOST_WORKERS = 256,
    SHORT_SHIFT = 4, /* files for each worker */
};

typedef struct member {
    gp_scheduler *scheduler;
    gp_worker worker;
    pthread_t thread;
    bool started;
} member;

/* One thing for a worker to do. */
typedef struct errand {
    enum { NOTHING, LOAD, DELIVER, RUN, ASSIST } kind;
    gp_decode_batch *tray;
    gp_task *task;
} errand;

static errand choose(gp_scheduler *scheduler, gp_gpu *gpu) {
    const int64_t left = gp_task_queue_left(scheduler->queue);
    const bool starting = gpu && gpu->decodes && gpu->state == GP_STARTING;
    const bool decodes = gpu && gpu->state == GP_READY && gpu->codec;
    /* While a GPU starts, all the cores but one work. Then it needs them to read and write. */
    const bool assists = starting && scheduler->busy < gp_max(scheduler->size - 1, 1) &&
                         gp_device_plan_cpu_helps(scheduler->strategy, left);
    errand e = {NOTHING, NULL, NULL};
    if (left && decodes && !scheduler->strays && (e.tray = gp_gpu_take_empty(gpu)))
        e.kind = LOAD;
    else if (decodes && (e.tray = gp_gpu_take_decoded(gpu)))
        e.kind = DELIVER;
    else if ((e.task = gp_task_pop(&scheduler->strays)) ||
             (left && (assists || !(starting || decodes)) &&
              (e.task = gp_task_queue_claim(scheduler->queue))))
        e.kind = assists ? ASSIST : RUN;
    return e;
}

/* Returns the strays. */
static gp_task *perform(gp_worker *worker, errand e) {
    if (e.kind == DELIVER)
        return gp_decode_batch_deliver(e.tray, worker);
    if (e.kind != LOAD) {
        gp_worker_run(worker, e.task, e.kind == RUN);
        return NULL;
    }
    if (gp_worker_open_gpu(worker, &(gp_error){0}) == GP_OK)
        return gp_decode_batch_load(e.tray, worker->queue, worker->on_gpu.device,
                                    worker->gpu->tray_bytes);
    e.tray->count = 0;
    gp_task *strays = NULL;
    gp_task *task = gp_task_queue_claim(worker->queue);
    if (task)
        gp_task_push(&strays, task);
    return strays;
}

static bool is_over(const gp_scheduler *scheduler) {
    bool over = !scheduler->busy && !scheduler->strays;
    for (int i = 0; i < scheduler->gpu_count; i++)
        over &= scheduler->gpus[i].trays_out == 0;
    return over && gp_task_queue_left(scheduler->queue) == 0;
}

static void *work(void *opaque) {
    gp_scheduler *scheduler = ((member *)opaque)->scheduler;
    gp_worker *worker = &((member *)opaque)->worker;
    gp_monitor *monitor = scheduler->monitor;
    gp_memory_set_shares(worker->shares);
    pthread_mutex_lock(&monitor->lock);
    while (!is_over(scheduler)) {
        const errand e = choose(scheduler, worker->gpu);
        if (e.kind == NOTHING) {
            pthread_cond_wait(&monitor->changed, &monitor->lock);
            continue;
        }
        scheduler->busy++;
        pthread_mutex_unlock(&monitor->lock);
        gp_task *strays = perform(worker, e);
        pthread_mutex_lock(&monitor->lock);
        scheduler->busy--;
        while (strays)
            gp_task_push(&scheduler->strays, gp_task_pop(&strays));
        if (e.kind == LOAD && e.tray->count)
            gp_gpu_submit(worker->gpu, e.tray);
        else if (e.tray)
            gp_gpu_give_back(worker->gpu, e.tray);
        pthread_cond_broadcast(&monitor->changed);
    }
    pthread_mutex_unlock(&monitor->lock);
    gp_worker_release(worker);
    gp_memory_set_shares(1);
    return NULL;
}

static gp_worker make_worker(gp_scheduler *scheduler, int index, int shares) {
    return (gp_worker){.job = scheduler->job,
                       .strategy = scheduler->strategy,
                       .queue = scheduler->queue,
                       .gpu = scheduler->gpu_count ? &scheduler->gpus[index % scheduler->gpu_count]
                                                   : NULL,
                       .at_work = &scheduler->at_work,
                       .shares = shares};
}

/* Until the job ends or a file must be done alone. It does nothing if out of memory. */
static void run_shift(gp_scheduler *scheduler, int size) {
    member *members = calloc((size_t)size, sizeof *members);
    if (!members)
        return;
    scheduler->size = size;
    for (int i = 0; i < size; i++) {
        members[i] = (member){
            .scheduler = scheduler,
            .worker = make_worker(scheduler, i, size * (scheduler->strategy->gpu_decodes ? 2 : 1))};
        members[i].started =
            i > 0 && pthread_create(&members[i].thread, NULL, work, &members[i]) == 0;
    }
    work(members);
    for (int i = 0; i < size; i++) {
        if (members[i].started)
            pthread_join(members[i].thread, NULL);
    }
    free(members);
    pthread_mutex_lock(&scheduler->monitor->lock);
    for (int i = 0; i < scheduler->gpu_count; i++)
        gp_gpu_free_trays(&scheduler->gpus[i]);
    pthread_mutex_unlock(&scheduler->monitor->lock);
}

static int most_workers(const gp_scheduler *scheduler) {
    const int64_t files = scheduler->queue->listing->to_do;
    if (files <= 1 || scheduler->job->repeat > 1) /* timings need the device to themselves */
        return 1;
    const int64_t wanted =
        gp_min(gp_max(scheduler->strategy->threads, scheduler->gpu_count), files);
    return (int)gp_clamp(gp_memory_budget(INT64_MAX) / LEAST_SHARE, 1,
                         gp_min(wanted, gp_min(MOST_WORKERS, gp_host_most_workers())));
}

void gp_scheduler_run(gp_scheduler *scheduler) {
    gp_task_queue *queue = scheduler->queue;
    const int most = most_workers(scheduler);
    gp_worker alone = make_worker(scheduler, 0, 1);
    for (int size = most;;) {
        const int64_t left = gp_task_queue_left(queue);
        if (left && (most > 1 || scheduler->strategy->gpu_decodes)) {
            gp_worker_release(&alone);
            const int64_t before = queue->claimed;
            run_shift(scheduler, size);
            /* Where files keep needing more than a share of memory, fewer workers are faster. */
            const bool crowded =
                queue->postponed && queue->claimed - before < (int64_t)SHORT_SHIFT * size;
            size = (int)gp_clamp(crowded ? size / 2 : size * 2, 1, most);
        }
        gp_task *task = gp_task_queue_claim_alone(queue);
        if (!task)
            break;
        gp_worker_run(&alone, task, true);
    }
    gp_worker_release(&alone);
}
