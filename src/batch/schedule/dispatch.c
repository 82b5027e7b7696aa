#include "src/batch/schedule/dispatch.h"

/* One thing for a thread to do. */
typedef struct step {
    enum { NOTHING, LOAD_BATCH, RUN_BATCH, RUN_FILE } kind;
    gp_decode_batch *batch;
    bool assists;
} step;

gp_gpu *gp_dispatch_gpu(const gp_dispatch *dispatch, int thread) {
    return dispatch->gpu_count ? dispatch->gpus[thread % dispatch->gpu_count] : NULL;
}

static step choose(const gp_dispatch *d, int thread) {
    gp_gpu *gpu = d->plan->gpu_decodes ? gp_dispatch_gpu(d, thread) : NULL;
    const int64_t left = d->work->left(d->context);
    const bool starting = gpu && gpu->state == GP_STARTING;
    const bool decodes = gpu && gpu->state == GP_READY && gpu->codec;
    /* While a GPU starts, all the cores but one work. Then it needs them to read and write. */
    const bool assists =
        starting && d->busy < gp_max(d->threads - 1, 1) && gp_device_plan_cpu_helps(d->plan, left);
    step next = {NOTHING, NULL, false};
    if (d->work->has_fallback(d->context, thread))
        next.kind = RUN_FILE;
    else if (left && decodes && (next.batch = gp_gpu_take_empty(gpu)))
        next.kind = LOAD_BATCH;
    else if (decodes && (next.batch = gp_gpu_take_decoded(gpu)))
        next.kind = RUN_BATCH;
    else if (left && (assists || !(starting || decodes)))
        next = (step){RUN_FILE, NULL, assists};
    return next;
}

static bool is_over(const gp_dispatch *d) {
    bool over = !d->busy;
    for (int i = 0; i < d->gpu_count; i++)
        over &= d->gpus[i]->batches_out == 0;
    return over && d->work->left(d->context) == 0;
}

static void work(void *context, int64_t task, int thread) {
    gp_dispatch *d = context;
    gp_monitor *monitor = d->monitor;
    pthread_mutex_lock(&monitor->lock);
    while (d->work->has_fallback(d->context, thread) || !is_over(d)) {
        const step next = choose(d, thread);
        if (next.kind == NOTHING) {
            pthread_cond_wait(&monitor->changed, &monitor->lock);
            continue;
        }
        d->busy++;
        pthread_mutex_unlock(&monitor->lock);
        gp_memory_set_shares(d->shares);
        if (next.kind == RUN_FILE)
            d->work->run_file(d->context, thread, next.assists);
        else
            (next.kind == RUN_BATCH ? d->work->run_batch : d->work->load_batch)(d->context, thread,
                                                                                next.batch);
        pthread_mutex_lock(&monitor->lock);
        d->busy--;
        if (next.kind == LOAD_BATCH && next.batch->count)
            gp_gpu_submit(gp_dispatch_gpu(d, thread), next.batch);
        else if (next.batch)
            gp_gpu_give_back(gp_dispatch_gpu(d, thread), next.batch);
        pthread_cond_broadcast(&monitor->changed);
    }
    pthread_mutex_unlock(&monitor->lock);
}

void gp_dispatch_run(gp_dispatch *dispatch, gp_pool *pool) {
    gp_pool_run(pool, dispatch->threads, dispatch->threads, work, dispatch);
}
