/* The arithmetic of a gp_posenc step. An angle is kept as a fraction of a turn, so doubling it is a
 * shift and loses nothing. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_POSENC_H
#define GP_KERNELS_MATH_POSENC_H

#include "kernels/math/sample.h"

enum { GP_PHASE_BANDS = 32 }; /* that one phase has the bits for */

/* In units of 2^-64, without the whole turns. */
GP_MATH uint64_t gp_turn_fraction(double turns) {
    return fabs(turns) < 0x1p52 ? (uint64_t)(int64_t)((turns - rint(turns)) * 0x1p63) << 1 : 0;
}

/* The angle of the first band. Each call moves the value on by GP_PHASE_BANDS bands. */
GP_MATH uint64_t gp_next_phase(double *next, const double *turns) {
    const double value = *next;
    *next *= 0x1p32;
    const double high = value * turns[0];
    const double low = fma(value, turns[1], fma(value, turns[0], -high));
    return gp_turn_fraction(high) + gp_turn_fraction(low);
}

/* The angle of a band that has a frequency of its own. */
GP_MATH uint64_t gp_phase_at(double value, double frequency, const double *turns) {
    double scaled = value * frequency;
    return gp_next_phase(&scaled, turns);
}

/* The angle `doublings` bands on, in units of 2^-32. */
GP_MATH uint32_t gp_band_angle(uint64_t phase, int doublings) {
    return (uint32_t)(phase << doublings >> 32);
}

/* What is added to each sine and cosine of this value: +0, which also clears the sign of a zero, or
 * NaN. */
GP_MATH float gp_sincos_offset(double value) {
    return isfinite(value) ? 0.0F : gp_bits_float(GP_NAN_F32);
}

typedef struct gp_sincos {
    float sine, cosine;
} gp_sincos;

/* Minimax polynomials over an eighth of a turn either side of the nearest right angle. */
GP_MATH gp_sincos gp_sincos_at(uint32_t angle, float weight, float offset) {
    const float u = (float)(int32_t)(angle << 2) * 0x1p-31F;
    const float square = u * u;
    float odd = fmaf(square, -0x1.2a7638p-15F, 0x1.46496cp-9F);
    odd = fmaf(square, odd, -0x1.4abb68p-4F);
    odd = fmaf(square, odd, 0x1.921fb4p-1F) * u;
    float even = fmaf(square, 0x1.d47d5ep-19F, -0x1.55b146p-12F);
    even = fmaf(square, even, 0x1.03c1aep-6F);
    even = fmaf(square, even, -0x1.3bd3ccp-2F);
    even = fmaf(square, even, 1.0F);

    const uint32_t quarter = 1U << 30;
    const uint32_t sign = 1U << 31;
    const uint32_t nearest = angle + quarter / 2;
    const uint32_t sine = gp_float_bits(nearest & quarter ? even : odd) ^ (nearest & sign);
    const uint32_t cosine =
        gp_float_bits(nearest & quarter ? odd : even) ^ ((nearest + quarter) & sign);
    const gp_sincos pair = {fmaf(weight, gp_bits_float(sine), offset),
                            fmaf(weight, gp_bits_float(cosine), offset)};
    return pair;
}

#endif
