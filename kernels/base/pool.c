#include "kernels/base/pool.h"

#include "kernels/base/budget.h"
#include "kernels/base/host.h"
#include "kernels/base/size.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 1024,
    FAN_OUT = 2, /* Each thread that joins a run starts so many more, which spares the caller. */
};

/* The next run often comes sooner than a sleeping thread could be woken for it. */
static const double polling_ms = 0.1;

/* One caller's tasks. */
typedef struct job {
    struct job *next;
    gp_task_fn *run;
    void *context;
    const gp_limits *limits;
    int64_t count;
    int workers, joined;
    atomic_int_fast64_t claimed;
    atomic_int helping;
} job;

struct gp_pool {
    pthread_mutex_t lock; /* guards all that follows, and each job's `next` and `joined` */
    pthread_cond_t wake, done;
    job *jobs;
    atomic_int posted; /* jobs so far */
    bool closing;
    int most, started, idle; /* A thread that is starting counts as idle. */
    int joinable;
    pthread_t threads[MOST_THREADS];
};

/* The threads of all pools. Their stacks must not take the room that is meant for buffers. */
static atomic_int running;

static int vacancies(const job *j) {
    return (int)gp_clamp(j->count - j->claimed, 0, j->workers - j->joined);
}

static void *serve(void *argument);

/* Called with the lock held. Fewer threads give the same result, so a refusal is no failure. */
static void recruit(gp_pool *pool) {
    for (int i = 0; i < FAN_OUT && pool->started < pool->most; i++) {
        int wanted = 0;
        for (const job *j = pool->jobs; j; j = j->next)
            wanted += vacancies(j);
        if (wanted <= pool->idle)
            return;
        pool->started++;
        pool->idle++;
        pthread_mutex_unlock(&pool->lock);
        pthread_t thread;
        const bool started =
            ++running < gp_host_most_threads() && pthread_create(&thread, NULL, serve, pool) == 0;
        pthread_mutex_lock(&pool->lock);
        if (!started) {
            running--;
            pool->started--;
            pool->idle--;
            return;
        }
        pool->threads[pool->joinable++] = thread;
    }
}

static void drain(job *j, int worker) {
    for (int64_t task; (task = j->claimed++) < j->count;)
        j->run(j->context, task, worker);
}

static void poll_for_change(const atomic_int *value, int from) {
    const double end = gp_host_now_ms() + polling_ms;
    while (*value == from && gp_host_now_ms() < end)
        sched_yield();
}

/* These two are called with the lock held. */
static void help(gp_pool *pool, job *j) {
    const int worker = j->joined++;
    j->helping++;
    pool->idle--;
    recruit(pool);
    pthread_mutex_unlock(&pool->lock);
    gp_limits_bind(j->limits);
    drain(j, worker);
    pthread_mutex_lock(&pool->lock);
    pool->idle++;
    if (--j->helping == 0)
        pthread_cond_broadcast(&pool->done);
}

static void await_job(gp_pool *pool) {
    const int seen = pool->posted;
    pthread_mutex_unlock(&pool->lock);
    poll_for_change(&pool->posted, seen);
    pthread_mutex_lock(&pool->lock);
    while (pool->posted == seen && !pool->closing)
        pthread_cond_wait(&pool->wake, &pool->lock);
}

static void *serve(void *argument) {
    gp_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        job *j = pool->jobs;
        while (j && !vacancies(j))
            j = j->next;
        if (j)
            help(pool, j);
        else
            await_job(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* The pool may grow to `size` threads, with the caller's. */
static void run_job(gp_pool *pool, int size, job *j) {
    if (j->workers <= 1) {
        drain(j, 0);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->most = (int)gp_clamp(size - 1, pool->most, MOST_THREADS);
    j->next = pool->jobs;
    pool->jobs = j;
    pool->posted++;
    pthread_cond_broadcast(&pool->wake);
    recruit(pool);
    pthread_mutex_unlock(&pool->lock);
    drain(j, 0);
    for (int left = j->helping; left > 0; left--)
        poll_for_change(&j->helping, left);
    pthread_mutex_lock(&pool->lock);
    job **link = &pool->jobs;
    while (*link != j)
        link = &(*link)->next;
    *link = j->next;
    while (j->helping)
        pthread_cond_wait(&pool->done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

static job job_of(int threads, int64_t count, gp_task_fn *run, void *context) {
    return (job){NULL,       run, context, gp_limits_current(), count, (int)gp_min(threads, count),
                 .joined = 1};
}

#define EMPTY_POOL                                                                                 \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER,                       \
        .done = PTHREAD_COND_INITIALIZER                                                           \
    }

void gp_run_tasks(int threads, int64_t count, gp_task_fn *run, void *context) {
    static gp_pool shared = EMPTY_POOL;
    job j = job_of(threads, count, run, context);
    run_job(&shared, (int)gp_max(threads, gp_limits_threads()), &j);
}

gp_pool *gp_pool_create(void) {
    gp_pool *pool = malloc(sizeof *pool);
    if (pool)
        *pool = (gp_pool)EMPTY_POOL;
    return pool;
}

void gp_pool_run(gp_pool *pool, int threads, int64_t count, gp_task_fn *run, void *context) {
    job j = job_of(threads, count, run, context);
    run_job(pool, threads, &j);
}

void gp_pool_free(gp_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->joinable; i++)
        pthread_join(pool->threads[i], NULL);
    running -= pool->joinable;
    free(pool);
}
