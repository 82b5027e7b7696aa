/* The figures of a pair of files, over all their frames, and its verdict. */
#ifndef GP_COMPARE_MEASURE_METRICS_H
#define GP_COMPARE_MEASURE_METRICS_H

#include "src/compare/measure/frames.h"

/* Starts from the first frame of each file. A failure's message is the result's summary. */
int gp_metrics_measure(gp_frames *frames, gp_compare_result *result);

/* The same for a file and its copy, from the header alone. */
void gp_metrics_measure_copy(const gp_side *side, gp_compare_result *result);

#endif
