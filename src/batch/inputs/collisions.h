/* Refusing, before any work, a job that would lose a file. */
#ifndef GP_BATCH_INPUTS_COLLISIONS_H
#define GP_BATCH_INPUTS_COLLISIONS_H

#include "src/batch/inputs/item.h"

/* GP_EUSAGE if two outputs would be one file, the report would replace an input, or an output would
 * replace an input without --in-place, or any but its own with it. Marks the items that it does
 * replace. */
int gp_check_collisions(gp_listing *listing, const gp_job *job, gp_error *err);

/* The same for a file that an option names. */
int gp_check_operand(const char *path, const gp_listing *listing, const gp_job *job, gp_error *err);

/* Whether two outputs, either of which may be NULL, would be one file. */
bool gp_outputs_collide(const char *a, const char *b);

#endif
