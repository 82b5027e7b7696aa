/* The definition of one filtered sample (see gp_axis). Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_FILTER_H
#define GP_KERNELS_MATH_FILTER_H

#include "kernels/math/sample.h"
#include "kernels/steps/step.h"

/* Zero weights are left out so that padding a window never spreads a NaN or an infinity. */
GP_MATH float gp_tap(float weight, float sample, float sum) {
    return weight != 0.0F ? fmaf(weight, sample, sum) : sum;
}

/* Where the sum that includes tap `t` ends, in a window that starts at input `first`. */
GP_MATH int64_t gp_run_end(const gp_axis *axis, int64_t first, int64_t t) {
    const int64_t end = axis->steep ? t + GP_RUN - (first + t) % GP_RUN : axis->taps;
    return end < axis->taps ? end : axis->taps;
}

enum { GP_FILTER_LINES = 4 };

/* Output `o` of up to GP_FILTER_LINES lines. Line k's first tap is samples[starts[k]], and the
 * others follow `stride` apart. */
GP_MATH void gp_filter_lines(const gp_axis *axis, int64_t o, gp_dtype dtype, const void *samples,
                             const int64_t *starts, int64_t stride, int lines, float *out) {
    const float *weights = axis->weights + o * axis->taps;
    double totals[GP_FILTER_LINES] = {0};
    int64_t t = 0;
    do {
        for (int k = 0; k < lines; k++)
            out[k] = 0.0F;
        const int64_t end = gp_run_end(axis, axis->first[o], t);
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
        for (; t < end; t++) {
            for (int k = 0; k < lines; k++)
                out[k] = gp_tap(weights[t], gp_sample_load(dtype, samples, starts[k] + t * stride),
                                out[k]);
        }
        for (int k = 0; axis->steep && k < lines; k++) {
            totals[k] += (double)out[k];
            out[k] = (float)totals[k];
        }
    } while (t < axis->taps);
}

#endif
