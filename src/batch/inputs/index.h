/* --index: a table that says which file each row of a stack came from, and its class. */
#ifndef GP_BATCH_INPUTS_INDEX_H
#define GP_BATCH_INPUTS_INDEX_H

#include "src/batch/inputs/resume.h"

/* `done` has an entry for each item. A failure of the stream is the caller's to notice. */
int gp_index_write(FILE *file, const gp_listing *listing, const gp_progress *done, gp_error *err);

#endif
