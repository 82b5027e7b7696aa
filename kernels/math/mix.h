/* One sample of GP_STEP_MIX. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_MIX_H
#define GP_KERNELS_MATH_MIX_H

#include "kernels/math/sample.h"
#include "kernels/steps/mix.h"

/* In float64, where every product and every sum is rounded by itself. An input of weight 0 is left
 * out, so that its NaN does not spread. */
GP_MATH double gp_mix_channel(const gp_mix *mix, gp_dtype dtype, const void *in, int64_t pixel,
                              int channel) {
    double sum = 0;
    for (int c = 0; c < mix->channels; c++) {
        const double weight = mix->weights[channel][c];
        if (weight == 0)
            continue;
        const double sample = gp_sample_load_wide(dtype, in, pixel * mix->channels + c);
        if (mix->has_missing && sample == mix->missing)
            return sample;
        sum += weight * sample;
    }
    return sum;
}

#endif
