/* A pool of threads that share out numbered tasks. */
#ifndef GP_KERNELS_BASE_POOL_H
#define GP_KERNELS_BASE_POOL_H

#include <stdint.h>

typedef struct gp_pool gp_pool;

/* `worker` is below both the run's threads and its task count, and runs one task at a time. */
typedef void gp_task_fn(void *context, int64_t task, int worker);

/* Threads start when there is work for them. NULL if out of memory. */
gp_pool *gp_pool_create(int size);

/* Returns when tasks 0 to count - 1 are done, by at most `threads` of the pool's. The caller works
 * too, as worker 0. */
void gp_pool_run(gp_pool *pool, int threads, int64_t count, gp_task_fn *run, void *context);

void gp_pool_free(gp_pool *pool);

#endif
