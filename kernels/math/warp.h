/* The arithmetic of a warp (see gp_warp). Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WARP_H
#define GP_KERNELS_MATH_WARP_H

#include "kernels/math/border.h"

/* A homography's positions are clamped to this, on either side of 0. */
#define GP_WARP_FAR 0x1p28F

GP_MATH int gp_warp_taps(const gp_warp *plan, int axis) {
    return axis < plan->axes ? plan->taps : 1;
}

GP_MATH bool gp_in_bounds(gp_range bounds, int64_t first_tap, uint32_t fraction) {
    const int64_t halves = 2 * first_tap + (fraction >> 31);
    return halves >= bounds.begin && halves < bounds.end;
}

/* The first 23 bits, as a number below 1. */
GP_MATH float gp_fraction(uint32_t fraction) {
    return gp_bits_float(0x3f800000U + (fraction >> 9)) - 1.0F;
}

/* To between -limit and limit; NaN becomes -limit. */
GP_MATH float gp_limit(float value, float limit) {
#ifdef __CUDA_ARCH__
    return fminf(fmaxf(value, -limit), limit);
#else
    return gp_choose(fabsf(value) < limit, value, gp_choose(value > -limit, limit, -limit));
#endif
}

/* A homography's positions fit this, before and after the division. */
typedef struct gp_fixed {
    int32_t whole;
    uint32_t fraction;
} gp_fixed;

/* top / (bottom * scale): a float32 quotient, rounded to a whole number, and a second one of what
 * that left over. Each whole part and each fraction is exact as a float. */
GP_MATH gp_fixed gp_project(gp_fixed top, gp_fixed bottom, float scale) {
    const float high = (float)bottom.whole * scale;
    const float low = gp_fraction(bottom.fraction) * scale;
    const float reciprocal = 1.0F / (high + low);
    const float rough = ((float)top.whole + gp_fraction(top.fraction)) * reciprocal;
    const int32_t whole = (int32_t)rintf(gp_limit(rough, GP_WARP_FAR));
    const float left = fmaf(-(float)whole, high, (float)top.whole) +
                       fmaf(-(float)whole, low, gp_fraction(top.fraction));
    const int32_t units = (int32_t)rintf(gp_limit(left * (reciprocal * 0x1p23F), 0x1p30F));
    const gp_fixed quotient = {whole + (units >> 23), (uint32_t)units << 9};
    return quotient;
}

GP_MATH gp_position gp_project_position(gp_position top, gp_position bottom, float scale) {
    const gp_fixed parts[] = {{(int32_t)gp_first_tap(top), (uint32_t)top.rest},
                              {(int32_t)gp_first_tap(bottom), (uint32_t)bottom.rest}};
    const gp_fixed quotient = gp_project(parts[0], parts[1], scale);
    const gp_position position = {0, (int64_t)((uint64_t)quotient.whole << 32 | quotient.fraction)};
    return position;
}

typedef struct gp_weights_at {
    float weights[GP_WARP_MAX_TAPS];
    bool spreads; /* or only the tap at the position counts */
} gp_weights_at;

/* For two taps or four. */
GP_MATH gp_weights_at gp_warp_weights(const gp_warp *plan, int taps, uint32_t fraction) {
    const float f = gp_fraction(fraction);
    gp_weights_at at = {{1.0F - f, f, 0.0F, 0.0F}, f != 0.0F || (taps == 4 && plan->smooths)};
    for (int t = 0; taps == 4 && t < taps; t++) {
        const float *cubic = plan->basis[t];
        at.weights[t] = fmaf(fmaf(fmaf(cubic[0], f, cubic[1]), f, cubic[2]), f, cubic[3]);
    }
    return at;
}

/* The tap at or just before the position comes first, then the others in rising order. An axis that
 * the data lacks has one tap. */
GP_MATH float gp_warp_mix(int taps, const gp_weights_at *at, const float *samples) {
    if (taps == 1)
        return samples[0];
    const int own = taps / 2 - 1;
    float sum = at->weights[own] * samples[own];
    for (int t = 0; t < taps; t++) {
        if (t != own && at->spreads)
            sum = fmaf(at->weights[t], samples[t], sum);
    }
    return sum;
}

/* As in gp_load, from whichever end of the step has alpha. */
GP_MATH int gp_warp_alpha(const gp_step *step) {
    return step->load.alpha | step->store.alpha;
}

#endif
