/* Which files of a folder `compare` skips. */
#ifndef GP_COMPARE_SKIPPING_H
#define GP_COMPARE_SKIPPING_H

#include "src/batch/inputs/listing.h"

/* A run skips all that it cannot read, but here that could hide a wrong result. This leaves a
 * `skip_reason` only on what holds no results, and gives one to the data files of headers. */
int gp_choose_skipped(gp_listing *listing, gp_error *err);

#endif
