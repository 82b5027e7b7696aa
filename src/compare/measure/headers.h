/* How two frames differ in all but their samples. No tolerance covers these differences. */
#ifndef GP_COMPARE_MEASURE_HEADERS_H
#define GP_COMPARE_MEASURE_HEADERS_H

#include "src/compare/measure/side.h"

/* Makes that the summary, which stays empty if they are alike. */
void gp_headers_compare(const gp_comparison *c, const gp_side sides[GP_SIDES],
                        gp_compare_result *result);

#endif
