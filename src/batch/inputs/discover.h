/* Finding a job's inputs: its arguments, its list of files, and what their folders hold. */
#ifndef GP_BATCH_INPUTS_DISCOVER_H
#define GP_BATCH_INPUTS_DISCOVER_H

#include "src/batch/inputs/item.h"

/* Adds the items, with no outputs yet. */
int gp_discover_inputs(gp_listing *listing, const gp_job *job, gp_error *err);

#endif
