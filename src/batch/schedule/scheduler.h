/* The workers that do a job's files, side by side as far as the memory allows. */
#ifndef GP_BATCH_SCHEDULE_SCHEDULER_H
#define GP_BATCH_SCHEDULE_SCHEDULER_H

#include "src/batch/schedule/dispatch.h"
#include "src/batch/schedule/worker.h"

enum { GP_MAX_WORKERS = 256 };

/* Start from a zeroed struct, and initialise it. Its threads and workers serve job after job. */
typedef struct gp_scheduler {
    gp_monitor monitor;
    gp_pool *pool;
    gp_worker *workers[GP_MAX_WORKERS];
    int worker_count;
    atomic_int at_work;

    /* These describe the jobs that are running. */
    gp_task_queue *queue;
    gp_dispatch dispatch;
} gp_scheduler;

void gp_scheduler_init(gp_scheduler *scheduler);

/* Returns when the queue has no more files. The caller's thread works too. */
int gp_scheduler_run(gp_scheduler *scheduler, const gp_device_plan *plan, gp_task_queue *queue,
                     gp_gpu *const *gpus, int gpu_count, gp_error *err);

/* Has the workers give up their devices and their memory. */
void gp_scheduler_release(gp_scheduler *scheduler);

/* Comes after that. */
void gp_scheduler_free(gp_scheduler *scheduler);

#endif
