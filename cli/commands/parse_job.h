/* From an operation's arguments to a job that has been checked. */
#ifndef GP_CLI_COMMANDS_PARSE_JOB_H
#define GP_CLI_COMMANDS_PARSE_JOB_H

#include "src/batch/job/job.h"

/* Start from a zeroed struct, and free it even after a failure. It borrows from the arguments. */
typedef struct gp_parsed_job {
    gp_job *outputs[GP_MAX_OUTPUTS]; /* The first is the job. */
    int count;
    const gp_op *op; /* the last that was named, or NULL */
    const char **operands;
    char *numbers[GP_MAX_OUTPUTS][2]; /* the gains and biases that stand for --mean and --std */
} gp_parsed_job;

/* `arguments` start with the operation's name. `defaults` gives the device and the limits. Returns
 * GP_ARGS_END, GP_ARGS_HELP, GP_ARGS_VERSION or a failure. */
int gp_parse_job(gp_parsed_job *parsed, char **arguments, const gp_job *defaults, gp_error *err);

void gp_parsed_job_free(gp_parsed_job *parsed);

#endif
