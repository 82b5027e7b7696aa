#include "src/formats/inflate/prefetch.h"

#include "kernels/base/budget.h"
#include "kernels/base/size.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    RING_BYTES =
        8 << 20, /* which the reader uses up in about one round of the inflater's threads */
    STEP_BYTES = 256 << 10,
};

struct gp_prefetcher {
    gp_inflater *inflater;
    const gp_limits *limits;
    gp_buffer ring;
    pthread_t thread;

    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t changed;
    int64_t made, taken;
    bool ended, stopping;
};

static void *run(void *opaque) {
    gp_prefetcher *p = opaque;
    gp_limits_bind(p->limits);
    pthread_mutex_lock(&p->lock);
    while (!p->ended && !p->stopping) {
        if (p->made + STEP_BYTES - p->taken > RING_BYTES) {
            pthread_cond_wait(&p->changed, &p->lock);
            continue;
        }
        char *to = (char *)p->ring.data + p->made % RING_BYTES;
        pthread_mutex_unlock(&p->lock);
        const int64_t size = gp_inflater_read(p->inflater, to, STEP_BYTES);
        pthread_mutex_lock(&p->lock);
        p->made += size;
        p->ended = size < STEP_BYTES;
        pthread_cond_broadcast(&p->changed);
    }
    pthread_mutex_unlock(&p->lock);
    return NULL;
}

gp_prefetcher *gp_prefetcher_start(gp_inflater *inflater) {
    gp_prefetcher *p = gp_inflater_has_threads(inflater) ? malloc(sizeof *p) : NULL;
    if (!p)
        return NULL;
    *p = (gp_prefetcher){inflater, gp_limits_current(), .lock = PTHREAD_MUTEX_INITIALIZER,
                         .changed = PTHREAD_COND_INITIALIZER};
    if (gp_buffer_reserve(&p->ring, RING_BYTES, &(gp_error){0}) == GP_OK &&
        pthread_create(&p->thread, NULL, run, p) == 0)
        return p;
    gp_buffer_free(&p->ring);
    free(p);
    return NULL;
}

int64_t gp_prefetcher_read(gp_prefetcher *p, void *to, int64_t count) {
    int64_t done = 0;
    pthread_mutex_lock(&p->lock);
    while (done < count && (p->taken < p->made || !p->ended)) {
        const int64_t left_of_step = STEP_BYTES - p->taken % STEP_BYTES;
        const int64_t size = gp_min(gp_min(count - done, p->made - p->taken), left_of_step);
        if (size <= 0) {
            pthread_cond_wait(&p->changed, &p->lock);
            continue;
        }
        if (to)
            memcpy((char *)to + done, (char *)p->ring.data + p->taken % RING_BYTES, (size_t)size);
        done += size;
        p->taken += size;
        if (size == left_of_step)
            pthread_cond_broadcast(&p->changed);
    }
    pthread_mutex_unlock(&p->lock);
    return done;
}

void gp_prefetcher_stop(gp_prefetcher *p) {
    if (!p)
        return;
    pthread_mutex_lock(&p->lock);
    p->stopping = true;
    pthread_cond_broadcast(&p->changed);
    pthread_mutex_unlock(&p->lock);
    pthread_join(p->thread, NULL);
    gp_buffer_free(&p->ring);
    free(p);
}
