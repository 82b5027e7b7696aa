/* The samples of a tar output: each picture, with the side files that share its name. */
#ifndef GP_BATCH_INPUTS_SAMPLES_H
#define GP_BATCH_INPUTS_SAMPLES_H

#include "src/batch/inputs/item.h"

/* Marks the items that are to be copied as they are, and stops ignoring them. */
void gp_mark_side_files(gp_listing *listing);

#endif
