/* The threads that do a job's files. No thread has a fixed part: each takes whatever is most
 * urgent, so the cores go to whichever of reading, decoding and encoding is the slowest. */
#ifndef GP_BATCH_SCHEDULE_SCHEDULER_H
#define GP_BATCH_SCHEDULE_SCHEDULER_H

#include "src/batch/schedule/worker.h"

/* Set the first group, and zero the rest. */
typedef struct gp_crew {
    const gp_job *job;
    const gp_strategy *strategy;
    gp_ledger *ledger;
    gp_monitor *monitor;
    gp_gpu *gpus; /* started */
    int gpu_count;

    atomic_int at_work;

    /* The monitor guards these. */
    int size, busy;
    gp_task *strays; /* that the decoder's way would not take */
} gp_crew;

/* Returns when the ledger has no more. The caller's thread works too. */
void gp_crew_run(gp_crew *crew);

#endif
