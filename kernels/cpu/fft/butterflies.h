/* The loops of a Fourier transform, for the compiler to vectorise at each level. */
#ifndef GP_KERNELS_CPU_FFT_BUTTERFLIES_H
#define GP_KERNELS_CPU_FFT_BUTTERFLIES_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/spectrum.h"

GP_MATH gp_complex gp_complex_sub(gp_complex a, gp_complex b) {
    return gp_complex_of(a.re - b.re, a.im - b.im);
}

GP_MATH gp_complex gp_times_i(gp_complex a) {
    return gp_complex_of(-a.im, a.re);
}

/* From a polynomial's quarters to its remainders by the four factors of its modulus. */
GP_MATH void gp_split_four(gp_complex a[4], const gp_complex powers[3]) {
    for (int k = 1; k < 4; k++)
        a[k] = gp_complex_mul(a[k], powers[k - 1]);
    const gp_complex evens[] = {gp_complex_add(a[0], a[2]), gp_complex_sub(a[0], a[2])};
    const gp_complex odds[] = {gp_complex_add(a[1], a[3]), gp_times_i(gp_complex_sub(a[1], a[3]))};
    for (int k = 0; k < 4; k++)
        a[k] = k % 2 ? gp_complex_sub(evens[k / 2], odds[k / 2])
                     : gp_complex_add(evens[k / 2], odds[k / 2]);
}

/* And back, with the conjugate powers. */
GP_MATH void gp_join_four(gp_complex a[4], const gp_complex powers[3]) {
    const gp_complex evens[] = {gp_complex_add(a[0], a[1]), gp_complex_add(a[2], a[3])};
    const gp_complex odds[] = {gp_complex_sub(a[0], a[1]), gp_times_i(gp_complex_sub(a[3], a[2]))};
    a[0] = gp_complex_add(evens[0], evens[1]);
    a[1] = gp_complex_mul(gp_complex_add(odds[0], odds[1]), powers[0]);
    a[2] = gp_complex_mul(gp_complex_sub(evens[0], evens[1]), powers[1]);
    a[3] = gp_complex_mul(gp_complex_sub(odds[0], odds[1]), powers[2]);
}

GP_MATH void gp_butterfly_block(bool inverse, float *restrict re, float *restrict im,
                                int64_t quarter, const gp_twiddles *twiddles) {
    gp_complex powers[3];
    for (int k = 0; k < 3; k++)
        powers[k] = gp_complex_of(twiddles->re[k], inverse ? -twiddles->im[k] : twiddles->im[k]);
    const int64_t count = quarter & -GP_LEAF_SIDE; /* tells the compiler that no tail is needed */
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < count; i++) {
        gp_complex a[4];
        for (int k = 0; k < 4; k++)
            a[k] = gp_complex_of(re[k * quarter + i], im[k * quarter + i]);
        if (inverse)
            gp_join_four(a, powers);
        else
            gp_split_four(a, powers);
        for (int k = 0; k < 4; k++) {
            re[k * quarter + i] = a[k].re;
            im[k * quarter + i] = a[k].im;
        }
    }
}

static inline void gp_butterflies(gp_split_complex points, int64_t quarter, int blocks,
                                  const gp_twiddles *twiddles, bool inverse) {
    for (int64_t b = 0; b < blocks; b++) {
        float *re = points.re + 4 * b * quarter;
        float *im = points.im + 4 * b * quarter;
        if (inverse)
            gp_butterfly_block(true, re, im, quarter, twiddles + b);
        else
            gp_butterfly_block(false, re, im, quarter, twiddles + b);
    }
}

GP_MATH void gp_multiply_points(float *restrict re, float *restrict im,
                                const float *restrict factors, float sign) {
    for (int i = 0; i < GP_LEAF; i++) {
        const gp_complex product = gp_complex_mul(
            gp_complex_of(re[i], im[i]), gp_complex_of(factors[i], sign * factors[GP_LEAF + i]));
        re[i] = product.re;
        im[i] = product.im;
    }
}

static inline void gp_multiply_leaf(gp_split_complex points, const float *factors, bool conjugate) {
    gp_multiply_points(points.re, points.im, factors, conjugate ? -1.0F : 1.0F);
}

#endif
