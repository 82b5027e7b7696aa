/* Luma, inks, alpha and the sRGB curve. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_COLOUR_H
#define GP_KERNELS_MATH_COLOUR_H

#include "kernels/math/sample.h"

/* Rec. 601 in 16 bits, as Pillow has it. */
GP_MATH uint32_t gp_luma(uint32_t red, uint32_t green, uint32_t blue) {
    return (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16;
}

/* The red, green or blue that an ink and black leave of white, with no colour management. */
GP_MATH uint32_t gp_ink_to_light(uint32_t ink, uint32_t black, uint32_t white) {
    return ((white - ink) * (white - black) + white / 2) / white;
}

/* x^power for normal x > 0, within a few ulps for the results that sRGB meets. libm's and CUDA's
 * differ. */
GP_MATH float gp_power(float x, float power) {
    /* x = m * 2^e with m in [sqrt(1/2), sqrt(2)); log2 m by the series of atanh. */
    const uint32_t shifted = gp_float_bits(x) + (0x3f800000U - 0x3f3504f3U);
    const float e = (float)((int32_t)(shifted >> 23) - 127);
    const float m = gp_bits_float((shifted & 0x7fffffU) + 0x3f3504f3U);
    const float s = (m - 1.0F) / (m + 1.0F);
    const float s2 = s * s;
    float series = fmaf(s2, 0.320598898F, 0.412198583F);
    series = fmaf(s2, series, 0.577078016F);
    series = fmaf(s2, series, 0.961796694F);
    series = fmaf(s2, series, 2.885390082F);
    const float log_m = s * series;

    /* 2^(n + f) with |f| <= 1/2, by the series of exp. */
    const float n = rintf(power * (e + log_m));
    const float f = fmaf(power, log_m, fmaf(power, e, -n));
    float result = fmaf(f, 1.52527338e-5F, 1.54035304e-4F);
    result = fmaf(f, result, 1.33335581e-3F);
    result = fmaf(f, result, 9.61812911e-3F);
    result = fmaf(f, result, 5.55041087e-2F);
    result = fmaf(f, result, 2.40226507e-1F);
    result = fmaf(f, result, 6.93147181e-1F);
    result = fmaf(f, result, 1.0F);
    return gp_choose(n < 128.0F, result * gp_bits_float((uint32_t)((int32_t)n + 127) << 23),
                     INFINITY);
}

/* From [0, white] to [0, 1]. The straight part continues below zero. */
GP_MATH float gp_srgb_to_linear(float value, float white) {
    const float x = value / white;
    const bool curved = (x > 0.04045F) & (x < INFINITY);
    const float base = gp_choose(curved, fmaf(x, 1.0F / 1.055F, 0.055F / 1.055F), 1.0F);
    return gp_choose(curved, gp_power(base, 2.4F), x * (1.0F / 12.92F));
}

GP_MATH float gp_linear_to_srgb(float x, float white) {
    const bool curved = (x > 0.0031308F) & (x < INFINITY);
    const float root = gp_power(gp_choose(curved, x, 1.0F), 1.0F / 2.4F);
    return gp_choose(curved, fmaf(root, 1.055F, -0.055F), x * 12.92F) * white;
}

/* Alpha keeps its own scale throughout, which cancels here and keeps 8-bit products exact. */
GP_MATH float gp_unpremultiply(float colour, float alpha) {
    return alpha > 0.0F ? colour / alpha : 0.0F;
}

#endif
