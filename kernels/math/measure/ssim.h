/* SSIM, by Wang, Bovik, Sheikh and Simoncelli (2004). Compiles as C and as CUDA.
 *
 * It is worked out from the sum and the difference of the two inputs. That needs four means in
 * place of five, and loses no digits where the two are nearly alike. Each mean is filtered along z,
 * x and then y, and each sum starts at +0 and takes one fmaf for each tap, in rising order. */
#ifndef GP_KERNELS_MATH_MEASURE_SSIM_H
#define GP_KERNELS_MATH_MEASURE_SSIM_H

#include "kernels/math/measure/pair.h"

enum { GP_SUM, GP_DIFFERENCE, GP_SUM_SQUARED, GP_DIFFERENCE_SQUARED, GP_MOMENTS };

typedef struct gp_moments {
    float of[GP_MOMENTS];
} gp_moments;

/* What is not finite counts as the centre. The bound keeps products of squares finite. */
GP_MATH float gp_ssim_level(const gp_ssim *plan, gp_dtype dtype, const void *samples, int64_t i) {
    const bool small = dtype == GP_U8 || dtype == GP_I8 || dtype == GP_U16 || dtype == GP_I16;
    if (small)
        return gp_within((gp_sample_load(dtype, samples, i) - (float)plan->centre) *
                             (float)plan->scale,
                         -1e8F, 1e8F);
    const double level = (gp_sample_load_wide(dtype, samples, i) - plan->centre) * plan->scale;
    return fabs(level) < INFINITY ? gp_within((float)level, -1e8F, 1e8F) : 0.0F;
}

GP_MATH gp_moments gp_moments_of(float a, float b) {
    const gp_moments moments = {{a + b, a - b, (a + b) * (a + b), (a - b) * (a - b)}};
    return moments;
}

/* The moments of sample `i`, filtered along z. */
GP_MATH gp_moments gp_ssim_load(const gp_ssim *plan, gp_dtype dtype, gp_pair_samples in,
                                int64_t i) {
    const int radius = plan->radius[GP_Z];
    if (!radius)
        return gp_moments_of(gp_ssim_level(plan, dtype, in.of[0], i),
                             gp_ssim_level(plan, dtype, in.of[1], i));
    const int64_t slice = plan->shape.width * plan->shape.height * plan->shape.channels;
    gp_moments sums = {{0}};
    for (int z = -radius; z <= radius; z++) {
        const gp_moments own = gp_moments_of(gp_ssim_level(plan, dtype, in.of[0], i + z * slice),
                                             gp_ssim_level(plan, dtype, in.of[1], i + z * slice));
        GP_UNROLL
        for (int m = 0; m < GP_MOMENTS; m++)
            sums.of[m] = fmaf(plan->weights[GP_Z][GP_SSIM_RADIUS + z], own.of[m], sums.of[m]);
    }
    return sums;
}

/* 1 less the SSIM of a window with these means. Its constants are doubled, as the sums are. */
GP_MATH float gp_dissimilarity(gp_moments means, float offset) {
    const float sum = means.of[GP_SUM];
    const float difference = means.of[GP_DIFFERENCE];
    const float light = fmaf(sum + offset, sum + offset, 2 * 0.01F * 0.01F);
    const float apart = difference * difference;
    const float contrast =
        gp_within(fmaf(-sum, sum, means.of[GP_SUM_SQUARED]), 0, INFINITY) + 2 * 0.03F * 0.03F;
    const float noise = gp_within(means.of[GP_DIFFERENCE_SQUARED] - apart, 0, INFINITY);
    return 1 - (light - apart) / (light + apart) * ((contrast - noise) / (contrast + noise));
}

/* Whether the window about this index lies within an axis of this length. */
GP_MATH bool gp_window_fits(const gp_ssim *plan, int axis, int64_t index, int64_t length) {
    return index >= plan->radius[axis] && index < length - plan->radius[axis];
}

#endif
