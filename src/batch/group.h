/* Jobs that run together, with the results that they would give in turn. Their files pass through
 * one queue, so many small jobs fill the cores and a GPU's decoder as one folder does. */
#ifndef GP_BATCH_GROUP_H
#define GP_BATCH_GROUP_H

#include "src/batch/context.h"

typedef struct gp_job_group {
    gp_file_order order;
    gp_context *context;
    gp_job_state *first, *last; /* that wait to be run */
    int count, descriptors;
    bool alone; /* It has one job, which no other comes before or after. */

    /* These are for the time that they run. */
    gp_task_queue queue;
    gp_gpu *gpu; /* the first of those that they use, or NULL */
    pthread_mutex_t ending;
    gp_job_state *next_to_end;
} gp_job_group;

void gp_group_init(gp_job_group *group, gp_context *context);

/* Lists the job's files, and leaves it waiting. It first runs the earlier jobs, if this one cannot
 * go with them. After a failure the observer is told nothing. Otherwise the job and the observer
 * must last until it has been run. */
int gp_group_add(gp_job_group *group, const gp_job *job, gp_observer *observer, gp_error *err);

/* Runs the jobs that are waiting, if any. A file that fails is passed to its job's observer and
 * counted, and the job goes on. */
void gp_group_run(gp_job_group *group);

/* Adds and runs a job that no other follows. */
int gp_job_run(gp_context *context, const gp_job *job, gp_observer *observer, gp_error *err);

#endif
