/* Finding a job's inputs: its arguments, its list of files, and what their folders and archives
 * hold. */
#ifndef GP_BATCH_INPUTS_DISCOVER_H
#define GP_BATCH_INPUTS_DISCOVER_H

#include "src/batch/inputs/item.h"

/* Adds the items, with no outputs yet. */
int gp_discover_inputs(gp_listing *listing, const gp_job *job, gp_error *err);

/* Gives another of the job's listings the same items. They borrow from those of the first. */
int gp_copy_inputs(gp_listing *listing, const gp_listing *from, gp_error *err);

#endif
