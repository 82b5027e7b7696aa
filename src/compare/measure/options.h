/* What `compare` is asked. */
#ifndef GP_COMPARE_MEASURE_OPTIONS_H
#define GP_COMPARE_MEASURE_OPTIONS_H

#include "src/batch/job/job.h"

enum { GP_A, GP_B, GP_SIDES }; /* B is the reference */

/* 0 unless it is given. */
typedef struct gp_limit {
    bool given, percent;
    double value;
} gp_limit;

typedef struct gp_comparison {
    gp_job reading; /* how the files are read, and the report */
    gp_limit atol, rtol, max_differing, min_psnr;
    double peak; /* 0 to go by the dtype */
    bool ignore_dtype, ignore_extension;
    const char *diff, *junit;
} gp_comparison;

static inline bool gp_comparison_limits_samples(const gp_comparison *c) {
    return c->atol.given || c->rtol.given || c->max_differing.given;
}

#endif
