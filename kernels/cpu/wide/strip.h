/* The float64 steps on the CPU go down strips of columns. */
#ifndef GP_KERNELS_CPU_WIDE_STRIP_H
#define GP_KERNELS_CPU_WIDE_STRIP_H

#include "kernels/backend.h"
#include "kernels/math/sample.h"

enum {
    GP_WIDE_STRIP = 1024, /* samples, so that the rows under a strip stay in the cache */
    GP_WIDE_LANES = 32,   /* sums that are formed side by side */
};

/* gp_sample_store_wide for each, in a form that compiles to vectors. */
GP_MATH void gp_store_doubles(double *restrict out, const double *restrict values, int count) {
    const uint64_t bits = GP_NAN_F64;
    double nan;
    memcpy(&nan, &bits, sizeof nan);
    for (int i = 0; i < count; i++)
        out[i] = isnan(values[i]) ? nan : values[i];
}

#endif
