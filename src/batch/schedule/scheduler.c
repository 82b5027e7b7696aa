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
    gp_crew *crew;
    gp_worker worker;
    pthread_t thread;
    bool started;
} member;

/* One thing for a worker to do. */
typedef struct errand {
    enum { NOTHING, LOAD, DELIVER, RUN, ASSIST } kind;
    gp_tray *tray;
    gp_task *task;
} errand;

static errand choose(gp_crew *crew, gp_gpu *gpu) {
    const int64_t left = gp_ledger_left(crew->ledger);
    const bool starting = gpu && gpu->decodes && gpu->state == GP_STARTING;
    const bool decodes = gpu && gpu->state == GP_READY && gpu->codec;
    /* While a GPU starts, all the cores but one work. Then it needs them to read and write. */
    const bool assists = starting && crew->busy < gp_max(crew->size - 1, 1) &&
                         gp_strategy_cpu_helps(crew->strategy, left);
    errand e = {NOTHING, NULL, NULL};
    if (left && decodes && !crew->strays && (e.tray = gp_gpu_take_empty(gpu)))
        e.kind = LOAD;
    else if (decodes && (e.tray = gp_gpu_take_decoded(gpu)))
        e.kind = DELIVER;
    else if ((e.task = gp_task_pop(&crew->strays)) ||
             (left && (assists || !(starting || decodes)) &&
              (e.task = gp_ledger_claim(crew->ledger))))
        e.kind = assists ? ASSIST : RUN;
    return e;
}

/* Returns the strays. */
static gp_task *perform(gp_worker *worker, errand e) {
    if (e.kind == DELIVER)
        return gp_tray_deliver(e.tray, worker);
    if (e.kind != LOAD) {
        gp_worker_run(worker, e.task, e.kind == RUN);
        return NULL;
    }
    if (gp_worker_open_gpu(worker, &(gp_error){0}) == GP_OK)
        return gp_tray_load(e.tray, worker->ledger, worker->on_gpu.device, worker->gpu->tray_bytes);
    e.tray->count = 0;
    gp_task *strays = NULL;
    gp_task *task = gp_ledger_claim(worker->ledger);
    if (task)
        gp_task_push(&strays, task);
    return strays;
}

static bool is_over(const gp_crew *crew) {
    bool over = !crew->busy && !crew->strays;
    for (int i = 0; i < crew->gpu_count; i++)
        over &= crew->gpus[i].trays_out == 0;
    return over && gp_ledger_left(crew->ledger) == 0;
}

static void *work(void *opaque) {
    gp_crew *crew = ((member *)opaque)->crew;
    gp_worker *worker = &((member *)opaque)->worker;
    gp_monitor *monitor = crew->monitor;
    gp_memory_set_shares(worker->shares);
    pthread_mutex_lock(&monitor->lock);
    while (!is_over(crew)) {
        const errand e = choose(crew, worker->gpu);
        if (e.kind == NOTHING) {
            pthread_cond_wait(&monitor->changed, &monitor->lock);
            continue;
        }
        crew->busy++;
        pthread_mutex_unlock(&monitor->lock);
        gp_task *strays = perform(worker, e);
        pthread_mutex_lock(&monitor->lock);
        crew->busy--;
        while (strays)
            gp_task_push(&crew->strays, gp_task_pop(&strays));
        if (e.kind == LOAD && e.tray->count)
            gp_gpu_submit(worker->gpu, e.tray);
        else if (e.tray)
            gp_gpu_give_back(worker->gpu, e.tray);
        pthread_cond_broadcast(&monitor->changed);
    }
    pthread_mutex_unlock(&monitor->lock);
    gp_worker_rest(worker);
    gp_memory_set_shares(1);
    return NULL;
}

static gp_worker make_worker(gp_crew *crew, int index, int shares) {
    return (gp_worker){.job = crew->job,
                       .strategy = crew->strategy,
                       .ledger = crew->ledger,
                       .gpu = crew->gpu_count ? &crew->gpus[index % crew->gpu_count] : NULL,
                       .at_work = &crew->at_work,
                       .shares = shares};
}

/* Until the job ends or a file must be done alone. It does nothing if out of memory. */
static void run_shift(gp_crew *crew, int size) {
    member *members = calloc((size_t)size, sizeof *members);
    if (!members)
        return;
    crew->size = size;
    for (int i = 0; i < size; i++) {
        members[i] =
            (member){.crew = crew,
                     .worker = make_worker(crew, i, size * (crew->strategy->gpu_decodes ? 2 : 1))};
        members[i].started =
            i > 0 && pthread_create(&members[i].thread, NULL, work, &members[i]) == 0;
    }
    work(members);
    for (int i = 0; i < size; i++) {
        if (members[i].started)
            pthread_join(members[i].thread, NULL);
    }
    free(members);
    pthread_mutex_lock(&crew->monitor->lock);
    for (int i = 0; i < crew->gpu_count; i++)
        gp_gpu_free_trays(&crew->gpus[i]);
    pthread_mutex_unlock(&crew->monitor->lock);
}

static int most_workers(const gp_crew *crew) {
    const int64_t files = crew->ledger->listing->to_do;
    if (files <= 1 || crew->job->repeat > 1) /* timings need the device to themselves */
        return 1;
    const int64_t wanted = gp_min(gp_max(crew->strategy->threads, crew->gpu_count), files);
    return (int)gp_clamp(gp_memory_budget(INT64_MAX) / LEAST_SHARE, 1,
                         gp_min(wanted, gp_min(MOST_WORKERS, gp_host_most_workers())));
}

void gp_crew_run(gp_crew *crew) {
    gp_ledger *ledger = crew->ledger;
    const int most = most_workers(crew);
    gp_worker alone = make_worker(crew, 0, 1);
    for (int size = most;;) {
        const int64_t left = gp_ledger_left(ledger);
        if (left && (most > 1 || crew->strategy->gpu_decodes)) {
            gp_worker_rest(&alone);
            const int64_t before = ledger->claimed;
            run_shift(crew, size);
            /* Where files keep needing more than a share of memory, fewer workers are faster. */
            const bool crowded =
                ledger->postponed && ledger->claimed - before < (int64_t)SHORT_SHIFT * size;
            size = (int)gp_clamp(crowded ? size / 2 : size * 2, 1, most);
        }
        gp_task *task = gp_ledger_claim_alone(ledger);
        if (!task)
            break;
        gp_worker_run(&alone, task, true);
    }
    gp_worker_rest(&alone);
}
