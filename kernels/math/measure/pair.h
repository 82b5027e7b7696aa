/* What the measures share. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_MEASURE_PAIR_H
#define GP_KERNELS_MATH_MEASURE_PAIR_H

#include "kernels/math/sample.h"
#include "kernels/steps/measure.h"

/* Where the first sample of each whole input would be. */
typedef struct gp_pair_samples {
    const void *of[2];
} gp_pair_samples;

/* What a pixel of a map adds to a total. */
GP_MATH int64_t gp_total_of(float score) {
    return (int32_t)rintf(score * (float)GP_TOTAL_UNIT);
}

GP_MATH float gp_at_most(float x, float most) {
    return gp_choose(x < most, x, most);
}

/* NaN becomes the least. */
GP_MATH float gp_within(float x, float least, float most) {
    return gp_at_most(gp_choose(x > least, x, least), most);
}

GP_MATH float gp_length_of(float x, float y) {
    return sqrtf(fmaf(x, x, y * y));
}

#endif
