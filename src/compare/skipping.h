/* Which files of a folder `compare` skips. */
#ifndef GP_COMPARE_SKIPPING_H
#define GP_COMPARE_SKIPPING_H

#include "src/batch/inputs/item.h"

/* What a run skips stays skipped, except a file that is named as an image, a tensor or raw data, or
 * that cannot be opened: that could hide a wrong result. The data files of headers are skipped too.
 */
int gp_choose_skipped(gp_listing *listing, gp_error *err);

#endif
