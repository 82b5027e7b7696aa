/* Listing a job's files: finding the inputs, and naming each one's output. */
#ifndef GP_BATCH_INPUTS_LISTING_H
#define GP_BATCH_INPUTS_LISTING_H

#include "src/batch/inputs/item.h"

/* Takes the first of a job's listings, which have only their first group set, and fills them all.
 * Writes nothing. Refuses outputs that collide or would replace an input, in any shard. Free the
 * listings even if this fails. */
int gp_listing_make(gp_listing *listing, gp_error *err);

/* `format` is --format, or NULL. */
bool gp_output_is_folder(const char *path, const char *format);

#endif
