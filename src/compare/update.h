/* --update: A's files replace B's. */
#ifndef GP_COMPARE_UPDATE_H
#define GP_COMPARE_UPDATE_H

#include "src/compare/pairs.h"

/* Fails with GP_EUSAGE if the arguments are not such that files can be copied. */
int gp_update_check(const gp_pairs *pairs, const char *const arguments[GP_SIDES], gp_error *err);

/* Copies a pair's A, with any data file that it names. `reference` is the argument B. */
int gp_update_pair(const gp_pairs *pairs, const gp_pair *pair, const char *reference,
                   gp_error *err);

#endif
