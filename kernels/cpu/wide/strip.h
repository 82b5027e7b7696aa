/* The float64 steps on the CPU go down strips of columns. */
#ifndef GP_KERNELS_CPU_WIDE_STRIP_H
#define GP_KERNELS_CPU_WIDE_STRIP_H

#include "kernels/backend.h"
#include "kernels/math/sample.h"

enum { GP_WIDE_STRIP = 512 }; /* samples, so that the rows under a strip stay in the cache */

/* gp_sample_store_wide for each, in a form that compiles to vectors. */
GP_MATH void gp_store_doubles(void *restrict out, const double *restrict values, int count) {
    for (int i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        bits = (int64_t)(bits & INT64_MAX) > 0x7ff0000000000000 ? GP_NAN_F64 : bits;
        memcpy((double *)out + i, &bits, sizeof bits);
    }
}

#endif
