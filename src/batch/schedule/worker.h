/* What one of a job's threads holds from file to file, and from job to job. */
#ifndef GP_BATCH_SCHEDULE_WORKER_H
#define GP_BATCH_SCHEDULE_WORKER_H

#include "src/batch/schedule/device_choice.h"
#include "src/batch/schedule/gpu.h"
#include "src/batch/schedule/task_queue.h"
#include "src/engine/executor.h"
#include "src/io/device_encoder.h"

#include <stdatomic.h>

/* Start from a zeroed struct, and set the first group for each job. */
typedef struct gp_worker {
    const gp_device_plan *plan;
    gp_task_queue *queue;
    gp_gpu *gpu;         /* or NULL */
    atomic_int *at_work; /* the workers that are decoding on the host, who divide the cores */

    gp_reader reader;
    gp_executor on_cpu, on_gpu;
    gp_encoder encoder;
    gp_buffer pixels;   /* of a decoded batch, on the GPU */
    gp_task *fallbacks; /* These failed one way, and are to be tried another. */
} gp_worker;

/* Gives the executor its device, if it has none yet. The GPU must be ready if that is `on_gpu`. */
int gp_worker_open(gp_worker *worker, gp_executor *executor, gp_error *err);

/* Forgets the plans, which borrow from the job, and closes its last input. */
void gp_worker_end_job(gp_worker *worker);

/* Gives up its devices and its memory. It may be used again. */
void gp_worker_release(gp_worker *worker);

#endif
