/* Threads that share out numbered tasks. */
#ifndef GP_KERNELS_BASE_POOL_H
#define GP_KERNELS_BASE_POOL_H

#include <stdint.h>

typedef struct gp_pool gp_pool;

/* `worker` is below both the run's threads and its task count, and runs one task at a time. */
typedef void gp_task_fn(void *context, int64_t task, int worker);

/* Returns when tasks 0 to count - 1 are done, by at most `threads`. The caller works too, as worker
 * 0. All callers share one set of helpers, so codecs and kernels that run side by side do not each
 * start a thread for every core. */
void gp_run_tasks(int threads, int64_t count, gp_task_fn *run, void *context);

/* Tasks that wait for each other would hold up those helpers, so they get a pool of their own. Its
 * threads start when there is work for them. NULL if out of memory. */
gp_pool *gp_pool_create(void);
void gp_pool_run(gp_pool *pool, int threads, int64_t count, gp_task_fn *run, void *context);
void gp_pool_free(gp_pool *pool);

#endif
