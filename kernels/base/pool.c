#include "kernels/base/pool.h"

#include "kernels/base/budget.h"
#include "kernels/base/host.h"
#include "kernels/base/size.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct worker {
    gp_pool *pool;
    int index;
    pthread_t thread;
} worker;

struct gp_pool {
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t wake, done;
    gp_task_fn *run;
    void *context;
    const gp_limits *limits;
    int64_t next, finished, count;
    bool closing;
    int size, started, allowed;
    worker workers[];
};

/* Called with the lock held. */
static void drain(gp_pool *pool, int index) {
    while (pool->next < pool->count && index < pool->allowed) {
        const int64_t task = pool->next++;
        pthread_mutex_unlock(&pool->lock);
        pool->run(pool->context, task, index);
        pthread_mutex_lock(&pool->lock);
        if (++pool->finished == pool->count)
            pthread_cond_signal(&pool->done);
    }
}

static void *worker_main(void *argument) {
    const worker *self = argument;
    gp_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        gp_limits_bind(pool->limits);
        drain(pool, self->index);
        pthread_cond_wait(&pool->wake, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

gp_pool *gp_pool_create(int size) {
    gp_pool *pool = calloc(1, sizeof *pool + (size_t)size * sizeof(worker));
    if (pool)
        *pool = (gp_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          PTHREAD_COND_INITIALIZER, .size = size, .started = 1};
    return pool;
}

/* The threads of all pools. Their stacks must not take the room that is meant for buffers. */
static atomic_int running;

static bool start(worker *fresh) {
    if (++running < gp_host_most_threads() &&
        pthread_create(&fresh->thread, NULL, worker_main, fresh) == 0)
        return true;
    running--;
    return false;
}

void gp_pool_run(gp_pool *pool, int threads, int64_t count, gp_task_fn *run, void *context) {
    pthread_mutex_lock(&pool->lock);
    pool->run = run;
    pool->context = context;
    pool->limits = gp_limits_current();
    pool->next = pool->finished = 0;
    pool->count = count;
    pool->allowed = (int)gp_min(gp_min(pool->size, threads), count);
    while (pool->started < pool->allowed) {
        worker *fresh = &pool->workers[pool->started];
        *fresh = (worker){.pool = pool, .index = pool->started};
        if (!start(fresh))
            break; /* fewer threads give the same result */
        pool->started++;
    }
    if (pool->allowed > 1)
        pthread_cond_broadcast(&pool->wake);
    drain(pool, 0);
    while (pool->finished < count)
        pthread_cond_wait(&pool->done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void gp_pool_free(gp_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 1; i < pool->started; i++)
        pthread_join(pool->workers[i].thread, NULL);
    running -= pool->started - 1;
    free(pool);
}
