/* Compares pairs on every thread, and lets a GPU decode them where that is faster. */
#ifndef GP_COMPARE_SCHEDULE_H
#define GP_COMPARE_SCHEDULE_H

#include "src/compare/pair_run.h"
#include "src/compare/pairs.h"

/* Gives `record` each result in the order of the pairs, on the caller's thread. */
int gp_compare_all(const gp_pair_setting *setting, const gp_pairs *pairs,
                   void (*record)(void *context, gp_compare_result *result), void *context,
                   gp_error *err);

#endif
