/* Comparing two files or two folders. */
#ifndef GP_COMPARE_COMPARE_H
#define GP_COMPARE_COMPARE_H

#include "src/compare/measure/comparison.h"

typedef void gp_result_callback(const gp_comparison *comparison, const gp_compare_result *result);

/* Compares two files or two folders, and passes on the results in the order of their names. The
 * return value is for failures of the whole. */
int gp_compare(const gp_comparison *comparison, const char *const arguments[GP_SIDES],
               gp_result_callback *on_result, gp_compare_totals *totals, gp_error *err);

#endif
