/* Refusing options that none of a job's outputs can obey. */
#ifndef GP_BATCH_INPUTS_APPLICABLE_H
#define GP_BATCH_INPUTS_APPLICABLE_H

#include "src/batch/inputs/item.h"

/* GP_EUSAGE if --lossless meets a lossy format, or if --quality, --compression, --background or
 * --skip-existing can affect no output, in any shard. */
int gp_check_applicable(const gp_listing *listing, const gp_job *job, gp_error *err);

/* The same for the only output, where its format was not known before its input was read. */
int gp_check_applicable_to(const gp_format *format, const gp_job *job, gp_error *err);

#endif
