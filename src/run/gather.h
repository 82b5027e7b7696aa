/* Finding a job's inputs: its arguments, its list of files, and what their folders hold. */
#ifndef GP_RUN_GATHER_H
#define GP_RUN_GATHER_H

#include "src/run/listing.h"

/* Adds the items, with no outputs yet. */
int gp_gather_inputs(gp_listing *listing, const gp_job *job, gp_error *err);

#endif
