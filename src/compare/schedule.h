/* Compares pairs on every thread, and lets a GPU decode them where that is faster. */
#ifndef GP_COMPARE_SCHEDULE_H
#define GP_COMPARE_SCHEDULE_H

#include "src/compare/pairs.h"

/* Gives `record` each result in the order of the pairs, on the caller's thread. */
int gp_compare_all(const gp_comparison *comparison, const gp_pairs *pairs, bool diff_folder,
                   void (*record)(void *context, gp_compare_result *result), void *context,
                   gp_error *err);

#endif
