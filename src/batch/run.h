/* The stages of one job, before and after its files are done. group.c takes it through them. */
#ifndef GP_BATCH_RUN_H
#define GP_BATCH_RUN_H

#include "src/batch/schedule/gpu.h"
#include "src/batch/schedule/job_state.h"

/* Lists the files and loads the operands. It writes nothing. Free the state even if this fails. */
int gp_job_list(gp_job_state **state, const gp_job *job, gp_observer *observer,
                gp_file_order *order, gp_error *err);

/* Opens the files that gather the results of many: stacks, archives and the report. */
int gp_job_open(gp_job_state *state, gp_error *err);

/* Both publish what there is to publish, and tell the observer. `gpu` is the first that the job was
 * given, or NULL. */
void gp_job_end(gp_job_state *state, gp_gpu *gpu);
void gp_job_end_interrupted(gp_job_state *state, gp_gpu *gpu);

/* No worker may still have a plan of the job. Takes NULL too. */
void gp_job_free(gp_job_state *state);

#endif
