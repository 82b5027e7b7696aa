/* Whether two files that are open are alike, and if not, how they differ. */
#ifndef GP_COMPARE_MEASURE_METRICS_H
#define GP_COMPARE_MEASURE_METRICS_H

#include "src/compare/measure/chunk_reader.h"

/* Reads all frames of both files, and sets the result's status, figures and summary; or fails,
 * with the cause in the summary. B's axes may be put in A's order. */
int gp_metrics_measure(const gp_comparison *comparison, gp_side sides[GP_SIDES],
                       gp_chunk_reader *chunks, gp_compare_result *result);

/* The same for two files with the same bytes, from the header of one. */
void gp_metrics_measure_copy(const gp_side *side, gp_compare_result *result);

#endif
