#include "src/engine/pipeline.h"

#include "kernels/base/budget.h"

#include <pthread.h>
#include <stdbool.h>

typedef struct shared {
    const gp_pipeline *pipeline;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t items, done[GP_MAX_PIPELINE_STAGES];
    int status;
    gp_error *err;
    const gp_limits *limits;
} shared;

typedef struct worker {
    shared *all;
    pthread_t thread;
    int stage;
    bool started;
} worker;

static bool may_start(const shared *all, int stage) {
    const int64_t item = all->done[stage];
    return (stage == 0 || all->done[stage - 1] > item) &&
           (stage == all->pipeline->count - 1 ||
            all->done[stage + 1] > item - all->pipeline->depth);
}

static void *work(void *opaque) {
    const worker *self = opaque;
    shared *all = self->all;
    int64_t *done = &all->done[self->stage];
    gp_error err;
    gp_limits_bind(all->limits);
    pthread_mutex_lock(&all->lock);
    while (all->status == GP_OK && *done < all->items) {
        if (!may_start(all, self->stage)) {
            pthread_cond_wait(&all->changed, &all->lock);
            continue;
        }
        pthread_mutex_unlock(&all->lock);
        const int rc = all->pipeline->stages[self->stage](all->pipeline->context, *done, &err);
        pthread_mutex_lock(&all->lock);
        if (rc < 0 && all->status == GP_OK) {
            all->status = rc;
            *all->err = err;
        }
        ++*done;
        pthread_cond_broadcast(&all->changed);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

/* False, with nothing done, if the system refuses a thread. */
static bool run_overlapped(shared *all) {
    const gp_pipeline *pipeline = all->pipeline;
    worker workers[GP_MAX_PIPELINE_STAGES] = {0};
    bool all_started = true;
    pthread_mutex_lock(&all->lock);
    for (int i = 0; i < pipeline->count; i++) {
        worker *w = &workers[i];
        *w = (worker){.all = all, .stage = i};
        if (i != pipeline->caller_stage && all_started)
            all_started = w->started = pthread_create(&w->thread, NULL, work, w) == 0;
    }
    if (!all_started)
        all->items = 0;
    pthread_mutex_unlock(&all->lock);
    work(&(worker){.all = all, .stage = pipeline->caller_stage});
    for (int i = 0; i < pipeline->count; i++) {
        if (workers[i].started)
            pthread_join(workers[i].thread, NULL);
    }
    return all_started;
}

int gp_pipeline_run(const gp_pipeline *pipeline, int64_t items, gp_error *err) {
    shared all = {.pipeline = pipeline,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .changed = PTHREAD_COND_INITIALIZER,
                  .items = items,
                  .err = err,
                  .limits = gp_limits_current()};
    if (pipeline->depth > 1 && run_overlapped(&all))
        return all.status;
    int rc = GP_OK;
    for (int64_t item = 0; item < items && rc == GP_OK; item++) {
        for (int i = 0; i < pipeline->count && rc == GP_OK; i++)
            rc = pipeline->stages[i](pipeline->context, item, err);
    }
    return rc;
}
