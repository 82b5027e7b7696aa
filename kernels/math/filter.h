/* The definition of one filtered sample (see gp_axis). Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_FILTER_H
#define GP_KERNELS_MATH_FILTER_H

#include "kernels/math/sample.h"
#include "kernels/step.h"

/* Zero weights are left out so that padding a window never spreads a NaN or an infinity. */
GP_MATH float gp_tap(float weight, float sample, float sum) {
    return weight != 0.0F ? fmaf(weight, sample, sum) : sum;
}

/* Where the sum that includes tap `t` ends, in a window that starts at input `first`. */
GP_MATH int64_t gp_run_end(const gp_axis *axis, int64_t first, int64_t t) {
    const int64_t end = axis->steep ? t + GP_RUN - (first + t) % GP_RUN : axis->taps;
    return end < axis->taps ? end : axis->taps;
}

/* Output `o`. Its first tap is samples[index], and the others follow `stride` apart. */
GP_MATH float gp_filter_sample(const gp_axis *axis, int64_t o, gp_dtype dtype, const void *samples,
                               int64_t index, int64_t stride) {
    const float *weights = axis->weights + o * axis->taps;
    double total = 0.0;
    for (int64_t t = 0; t < axis->taps;) {
        float sum = 0.0F;
        for (const int64_t end = gp_run_end(axis, axis->first[o], t); t < end; t++)
            sum = gp_tap(weights[t], gp_sample_load(dtype, samples, index + t * stride), sum);
        if (!axis->steep)
            return sum;
        total += (double)sum;
    }
    return (float)total;
}

#endif
