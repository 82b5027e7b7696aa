/* Running a job, from listing its inputs to publishing its report. */
#ifndef GP_BATCH_RUN_H
#define GP_BATCH_RUN_H

#include "src/batch/context.h"

/* A file that fails is passed to the observer and counted, and the job goes on. The return value is
 * for failures of the job as a whole. */
int gp_job_run(gp_context *context, const gp_job *job, const gp_observer *observer,
               gp_totals *totals, gp_error *err);

#endif
