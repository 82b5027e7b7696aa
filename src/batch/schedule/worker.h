/* What one thread holds, and the ordinary way for a file: read and decoded on the host, then
 * through its chain on the CPU or on a GPU. */
#ifndef GP_BATCH_SCHEDULE_WORKER_H
#define GP_BATCH_SCHEDULE_WORKER_H

#include "src/batch/schedule/device_choice.h"
#include "src/batch/schedule/gpu.h"
#include "src/engine/plan_cache.h"
#include "src/io/device_encoder.h"

#include <stdatomic.h>

/* Set the first group, and zero the rest. Only one thread may use it. */
typedef struct gp_worker {
    const gp_job *job;
    const gp_device_plan *strategy;
    gp_task_queue *queue;
    gp_gpu *gpu;         /* or NULL */
    atomic_int *at_work; /* workers on the ordinary way, who divide the cores */
    int shares;          /* of the memory, of which it has one */

    gp_reader input;
    gp_runner on_cpu, on_gpu;
    gp_encoder encoder;
} gp_worker;

/* Finishes the task, or postpones it if it needs more than the worker's share of memory. */
void gp_worker_run(gp_worker *worker, gp_task *task, bool may_use_gpu);

/* Commits the task's outputs if `status` is GP_OK, and records its result. */
void gp_worker_finish(gp_worker *worker, gp_task *task, gp_commit *commit, int status);

/* Gives `on_gpu` its device, if it has none yet. The GPU must be ready. */
int gp_worker_open_gpu(gp_worker *worker, gp_error *err);

/* As gp_runner_prepare. A job that mixes devices keeps what is not exact off the GPU. */
int gp_worker_prepare(gp_worker *worker, gp_runner *runner, const gp_tensor *in,
                      const gp_format *format, gp_executor **executor, gp_error *err);

/* Where this chain's result goes. It borrows the input's profile. */
gp_writer gp_worker_sink(const gp_worker *worker, const gp_task *task, const gp_chain *chain,
                         const gp_tensor *in);

/* Gives up its devices and its memory. It may be used again. */
void gp_worker_release(gp_worker *worker);

#endif
