/* The options that say how to read files, checked against the files that a command names. */
#ifndef GP_CLI_READING_H
#define GP_CLI_READING_H

#include "src/batch/job/job.h"

/* Fails if --raw or --in-format applies to none of the operands, which end with NULL. */
int gp_check_reading_options(const gp_job *job, const char *const *operands, gp_error *err);

#endif
