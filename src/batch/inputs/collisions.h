/* Refusing, before any work, a job that would lose a file. */
#ifndef GP_BATCH_INPUTS_COLLISIONS_H
#define GP_BATCH_INPUTS_COLLISIONS_H

#include "src/batch/inputs/item.h"

/* GP_EUSAGE if two outputs would be one file, the report would replace an input, or an output would
 * replace an input without --in-place, or any but its own with it. Marks the items that it does
 * replace. It takes the first of a job's listings, and checks them all. */
int gp_check_collisions(gp_listing *listing, gp_error *err);

/* The same for a file that an option names. It first waits for any earlier job that writes it. */
int gp_check_operand(const char *path, const gp_listing *listing, gp_error *err);

#endif
