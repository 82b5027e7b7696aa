/* A context owns what outlasts a job: the limits, the threads, the GPUs, and each worker's devices
 * and buffers. It runs any number of jobs, from one thread. */
#ifndef GP_BATCH_CONTEXT_H
#define GP_BATCH_CONTEXT_H

#include "src/batch/schedule/scheduler.h"

typedef struct gp_context {
    gp_limits limits;
    gp_scheduler scheduler;
    gp_gpu *gpus[GP_MAX_GPUS]; /* those that the last job on a GPU used */
    int gpu_count;
    double repaid; /* of a GPU's start; see gp_device_plan_choose */
} gp_context;

/* Starts no thread, and does not touch the driver. The limits hold for the calling thread too,
 * until the context is closed. Returns NULL if out of memory. */
gp_context *gp_context_open(const gp_limits *limits);

/* Gives up whatever was sized for the old limits. No job may be running. */
void gp_context_set_limits(gp_context *context, const gp_limits *limits);

/* Starts the GPUs that the job is to use, unless they are running already. Waits only for what the
 * user has demanded. */
int gp_context_start_gpus(gp_context *context, const gp_job *job, const gp_device_plan *plan,
                          gp_error *err);

/* Takes NULL too. */
void gp_context_close(gp_context *context);

#endif
