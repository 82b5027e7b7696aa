/* The loop of a gp_lucy step, for the compiler to vectorise at each level. */
#ifndef GP_KERNELS_CPU_DECONVOLVE_LOOPS_H
#define GP_KERNELS_CPU_DECONVOLVE_LOOPS_H

#include "kernels/math/deconvolve.h"

GP_MATH void gp_lucy_loop(gp_lucy plan, gp_lucy_phase phase, const float *a, const float *b,
                          float *out, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = gp_lucy_sample(&plan, phase, a[i], b[i], true);
}

static inline void gp_run_lucy_phase(const gp_lucy *plan, const float *a, const float *b,
                                     float *out, int64_t count) {
    if (plan->phase == GP_LUCY_CORRECT) {
        gp_lucy_loop(*plan, GP_LUCY_CORRECT, a, b, out, count);
    } else if (plan->phase == GP_LUCY_RATIO && !plan->alpha) {
        gp_lucy_loop(*plan, GP_LUCY_RATIO, a, b, out, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            out[i] = gp_lucy_sample(plan, plan->phase, a[i], b[i], gp_lucy_is_visible(plan, a, i));
    }
}

#endif
