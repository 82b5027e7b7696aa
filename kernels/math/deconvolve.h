/* The arithmetic of a gp_lucy step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_DECONVOLVE_H
#define GP_KERNELS_MATH_DECONVOLVE_H

#include "kernels/math/sample.h"
#include "kernels/steps/deconvolve.h"

/* In the dark, a blur by FFT is only rounding noise, and a huge ratio there would spoil the whole
 * of its tile in the next transform. */
#define GP_LUCY_MOST_RATIO 0x1p20F

/* Estimates fade towards 0 where there is no light, and denormal numbers are slow. */
#define GP_LUCY_FAINTEST 0x1p-110F

/* Whether the image says anything about this sample. `visible` is false for alpha, and for the
 * colours of a transparent pixel. */
GP_MATH bool gp_lucy_is_known(const gp_lucy *plan, float image, bool visible) {
    return visible & (fabsf(image) < INFINITY) & (image != plan->missing);
}

/* Where nothing is known, a ratio of 1 leaves the estimate as it is. */
GP_MATH float gp_lucy_ratio(bool known, float image, float blurred) {
    const float ratio = gp_choose((image > 0) & (blurred > 0), image / blurred, 0);
    return gp_choose(known, ratio > GP_LUCY_MOST_RATIO ? GP_LUCY_MOST_RATIO : ratio, 1);
}

GP_MATH float gp_lucy_sample(const gp_lucy *plan, gp_lucy_phase phase, float a, float b,
                             bool visible) {
    const bool known = gp_lucy_is_known(plan, a, visible);
    if (phase == GP_LUCY_MARK)
        return gp_choose(known, 1, 0);
    if (phase == GP_LUCY_SHARE)
        return gp_choose(known & (a > 0) & (b > 1 / GP_LUCY_MOST_RATIO), a / b, 0);
    if (phase == GP_LUCY_RATIO)
        return gp_lucy_ratio(known, a, b);
    if (phase == GP_LUCY_FINISH)
        return gp_choose(known, b, a);
    const float next = phase == GP_LUCY_CLIP ? a : a * b;
    return gp_choose(next > GP_LUCY_FAINTEST, next, 0);
}

/* `image` starts at a pixel. */
GP_MATH bool gp_lucy_is_visible(const gp_lucy *plan, const float *image, int64_t i) {
    if (!plan->alpha || plan->phase == GP_LUCY_CORRECT)
        return true;
    const int64_t alpha = i | (plan->alpha - 1);
    return i != alpha && image[alpha] > 0;
}

#endif
