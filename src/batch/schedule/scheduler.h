/* The threads that do a job's files. No thread has a fixed part: each takes whatever is most
 * urgent, so the cores go to whichever of reading, decoding and encoding is the slowest. */
#ifndef GP_BATCH_SCHEDULE_SCHEDULER_H
#define GP_BATCH_SCHEDULE_SCHEDULER_H

#include "src/batch/schedule/worker.h"

/* Set the first group, and zero the rest. */
typedef struct gp_scheduler {
    const gp_job *job;
    const gp_device_plan *strategy;
    gp_task_queue *queue;
    gp_monitor *monitor;
    gp_gpu *gpus; /* started */
    int gpu_count;

    atomic_int at_work;

    /* The monitor guards these. */
    int size, busy;
    gp_task *strays; /* that the decoder's way would not take */
} gp_scheduler;

/* Returns when the queue has no more. The caller's thread works too. */
void gp_scheduler_run(gp_scheduler *scheduler);

#endif
