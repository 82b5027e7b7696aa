/* The loops of a Fourier transform, for the compiler to vectorise at each level. loops.h includes
 * this once for each precision, with GP_REAL as its type. GP_NAMED adds that to a name. */
#include "kernels/cpu/simd/dsp.h"

#define GP_POINT GP_NAMED(gp_point)

typedef struct GP_POINT {
    GP_REAL re, im;
} GP_POINT;

GP_MATH GP_POINT GP_NAMED(gp_times)(GP_POINT a, GP_POINT b) {
    return (GP_POINT){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* a becomes a + b, and b becomes a - b. */
GP_MATH void GP_NAMED(gp_cross)(GP_POINT *a, GP_POINT *b) {
    const GP_POINT difference = {a->re - b->re, a->im - b->im};
    *a = (GP_POINT){a->re + b->re, a->im + b->im};
    *b = difference;
}

/* From a polynomial's quarters to its remainders by the four factors of its modulus. */
GP_MATH void GP_NAMED(gp_split_four)(GP_POINT a[4], const GP_POINT powers[3]) {
    for (int k = 1; k < 4; k++)
        a[k] = GP_NAMED(gp_times)(a[k], powers[k - 1]);
    GP_NAMED(gp_cross)(&a[0], &a[2]);
    GP_NAMED(gp_cross)(&a[1], &a[3]);
    a[3] = (GP_POINT){-a[3].im, a[3].re};
    GP_NAMED(gp_cross)(&a[0], &a[1]);
    GP_NAMED(gp_cross)(&a[2], &a[3]);
}

/* And back, with the conjugate powers. */
GP_MATH void GP_NAMED(gp_join_four)(GP_POINT a[4], const GP_POINT powers[3]) {
    GP_NAMED(gp_cross)(&a[0], &a[1]);
    GP_NAMED(gp_cross)(&a[2], &a[3]);
    a[3] = (GP_POINT){a[3].im, -a[3].re};
    GP_NAMED(gp_cross)(&a[0], &a[2]);
    GP_NAMED(gp_cross)(&a[1], &a[3]);
    for (int k = 1; k < 4; k++)
        a[k] = GP_NAMED(gp_times)(a[k], powers[k - 1]);
}

GP_MATH void GP_NAMED(gp_butterfly_block)(bool inverse, GP_REAL *restrict re, GP_REAL *restrict im,
                                          int64_t quarter, const GP_REAL *twiddles) {
    GP_POINT powers[3];
    for (int k = 0; k < 3; k++)
        powers[k] = (GP_POINT){twiddles[k], inverse ? -twiddles[3 + k] : twiddles[3 + k]};
    const int64_t count = quarter & -GP_LEAF_SIDE; /* tells the compiler that no tail is needed */
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < count; i++) {
        GP_POINT a[4];
        for (int k = 0; k < 4; k++)
            a[k] = (GP_POINT){re[k * quarter + i], im[k * quarter + i]};
        if (inverse)
            GP_NAMED(gp_join_four)(a, powers);
        else
            GP_NAMED(gp_split_four)(a, powers);
        for (int k = 0; k < 4; k++) {
            re[k * quarter + i] = a[k].re;
            im[k * quarter + i] = a[k].im;
        }
    }
}

static inline void GP_NAMED(gp_butterflies)(gp_split_complex points, int64_t quarter, int blocks,
                                            const void *twiddles, bool inverse) {
    for (int64_t b = 0; b < blocks; b++) {
        GP_REAL *re = (GP_REAL *)points.re + 4 * b * quarter;
        GP_REAL *im = (GP_REAL *)points.im + 4 * b * quarter;
        const GP_REAL *own = (const GP_REAL *)twiddles + b * GP_TWIDDLES;
        if (inverse)
            GP_NAMED(gp_butterfly_block)(true, re, im, quarter, own);
        else
            GP_NAMED(gp_butterfly_block)(false, re, im, quarter, own);
    }
}

GP_MATH void GP_NAMED(gp_multiply_points)(GP_REAL *restrict re, GP_REAL *restrict im,
                                          const GP_REAL *restrict factors, GP_REAL sign) {
    for (int i = 0; i < GP_LEAF; i++) {
        const GP_POINT product = GP_NAMED(gp_times)(
            (GP_POINT){re[i], im[i]}, (GP_POINT){factors[i], sign * factors[GP_LEAF + i]});
        re[i] = product.re;
        im[i] = product.im;
    }
}

static inline void GP_NAMED(gp_multiply_leaf)(gp_split_complex points, const void *factors,
                                              bool conjugate) {
    GP_NAMED(gp_multiply_points)(points.re, points.im, factors, conjugate ? -1 : 1);
}

GP_MATH void GP_NAMED(gp_halve_points)(GP_REAL *restrict re, GP_REAL *restrict im,
                                       GP_REAL *restrict far_re, GP_REAL *restrict far_im,
                                       int64_t count, bool inverse) {
    const GP_REAL part = (GP_REAL)M_SQRT1_2;
    for (int64_t i = 0; !inverse && i < count; i++) {
        const GP_REAL turned[] = {(far_re[i] - far_im[i]) * part, (far_re[i] + far_im[i]) * part};
        far_re[i] = re[i] - turned[0];
        far_im[i] = im[i] - turned[1];
        re[i] += turned[0];
        im[i] += turned[1];
    }
    for (int64_t i = 0; inverse && i < count; i++) {
        const GP_REAL apart[] = {re[i] - far_re[i], im[i] - far_im[i]};
        re[i] += far_re[i];
        im[i] += far_im[i];
        far_re[i] = (apart[0] + apart[1]) * part;
        far_im[i] = (apart[1] - apart[0]) * part;
    }
}

static inline void GP_NAMED(gp_halve)(gp_split_complex points, int64_t half, bool inverse) {
    GP_REAL *re = points.re;
    GP_REAL *im = points.im;
    GP_NAMED(gp_halve_points)(re, im, re + half, im + half, half, inverse);
}

/* Interleaving the quarters moves the top two bits of each index to the bottom. */
GP_MATH void GP_NAMED(gp_interleave)(GP_REAL *restrict out, const GP_REAL *restrict in) {
    for (int i = 0; i < GP_LEAF / 4; i++) {
        for (int k = 0; k < 4; k++)
            out[4 * i + k] = in[k * (GP_LEAF / 4) + i];
    }
}

static inline void GP_NAMED(gp_transpose_leaf)(void *out, const void *leaf) {
    _Alignas(GP_CACHE_LINE) GP_REAL between[GP_LEAF];
    GP_NAMED(gp_interleave)(between, leaf);
    GP_NAMED(gp_interleave)(out, between);
}

#undef GP_POINT
