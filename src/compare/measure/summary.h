/* The line that says how a pair differs. */
#ifndef GP_COMPARE_MEASURE_SUMMARY_H
#define GP_COMPARE_MEASURE_SUMMARY_H

#include "src/compare/measure/side.h"

/* The first starts a clause, and the second goes on with it. */
__attribute__((format(printf, 2, 3))) void gp_summary_add(gp_compare_result *result,
                                                          const char *format, ...);
__attribute__((format(printf, 2, 3))) void gp_summary_append(gp_compare_result *result,
                                                             const char *format, ...);

typedef struct gp_frame_name {
    char text[256];
} gp_frame_name;

/* Such as "frame 2", or an array's name in quotes. */
gp_frame_name gp_name_frame(const gp_side *side);

#endif
