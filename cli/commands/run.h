#ifndef GP_CLI_COMMANDS_RUN_H
#define GP_CLI_COMMANDS_RUN_H

#include "src/batch/context.h"

/* `arguments` start with the operation's name. The job runs in `*context`; if that is NULL, one is
 * opened with the job's limits, for the caller to close. Returns the exit status. */
int gp_run_operations(char **arguments, gp_context **context);

/* The exit status of a job that has ended with this status. */
int gp_job_exit_status(int status, const gp_totals *totals);

#endif
