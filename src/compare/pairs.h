/* Deciding which file is compared with which, and which are skipped. */
#ifndef GP_COMPARE_PAIRS_H
#define GP_COMPARE_PAIRS_H

#include "src/batch/inputs/item.h"
#include "src/compare/measure/comparison.h"

/* Start from a zeroed struct, and free it even after a failure. */
typedef struct gp_pairs {
    gp_pair *items;
    size_t count;
    bool folders;
    gp_listing listings[GP_SIDES]; /* which hold the names */
} gp_pairs;

int gp_pairs_make(gp_pairs *pairs, const gp_comparison *comparison,
                  const char *const arguments[GP_SIDES], gp_error *err);
void gp_pairs_free(gp_pairs *pairs);

#endif
