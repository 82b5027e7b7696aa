/* Multiplying the spectra of a batch's planes by the kernel's, in float32 or float64. */
#ifndef GP_KERNELS_CUDA_FFT_MULTIPLY_CUH
#define GP_KERNELS_CUDA_FFT_MULTIPLY_CUH

#include "kernels/cuda/fft/kernels.cuh"

constexpr int PLANES_PER_THREAD = 4; /* they share one load of the kernel's spectrum */

template <class Real> struct alignas(2 * sizeof(Real)) gp_complex { Real re, im; };

template <class Real>
GP_INLINE gp_complex<Real> gp_complex_add(gp_complex<Real> a, gp_complex<Real> b) {
    return {a.re + b.re, a.im + b.im};
}

template <class Real>
GP_INLINE gp_complex<Real> gp_complex_mul(gp_complex<Real> a, gp_complex<Real> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* A real tile read as a complex one of half the width has its even columns as the real parts and
 * its odd ones as the imaginary. These are their own spectra at one frequency. */
template <class Real> struct gp_unpacked { gp_complex<Real> even, odd; };

/* From the packed spectrum at that frequency and at the opposite one. */
template <class Real>
GP_INLINE gp_unpacked<Real> gp_unpack(gp_complex<Real> at, gp_complex<Real> opposite) {
    const gp_unpacked<Real> parts = {
        {Real(0.5) * (at.re + opposite.re), Real(0.5) * (at.im - opposite.im)},
        {Real(0.5) * (at.im + opposite.im), Real(0.5) * (opposite.re - at.re)}};
    return parts;
}

/* Convolves the data at a pair of opposite frequencies, and packs it again. Two odd columns meet
 * at the even one after them, hence `delay`: exp(-2 pi i x / half the width). */
template <class Real>
GP_INLINE void gp_multiply_packed(gp_complex<Real> *at, gp_complex<Real> *opposite,
                                  gp_unpacked<Real> kernel, gp_complex<Real> delay) {
    const gp_unpacked<Real> data = gp_unpack(*at, *opposite);
    const gp_complex<Real> even =
        gp_complex_add(gp_complex_mul(data.even, kernel.even),
                       gp_complex_mul(data.odd, gp_complex_mul(kernel.odd, delay)));
    const gp_complex<Real> odd = gp_complex_add(gp_complex_mul(data.even, kernel.odd),
                                                gp_complex_mul(data.odd, kernel.even));
    *at = {even.re - odd.im, even.im + odd.re};
    *opposite = {even.re + odd.im, odd.re - even.im};
}

/* The row of a plane, counted through its slices, that holds the opposite frequencies. */
GP_INLINE int64_t gp_opposite_row(const gp_tiling *tiling, int64_t row) {
    const int64_t y_bits = tiling->size[GP_Y] - 1;
    const int64_t z_bits = tiling->size[GP_Z] * tiling->size[GP_Y] - 1;
    return (-(row & ~y_bits) & z_bits) | (-row & y_bits);
}

/* The grid is a plane's frequencies, by groups of planes. */
template <class Real> struct gp_multiply_args {
    gp_tiling tiling;
    gp_complex<Real> *spectra;
    const gp_complex<Real> *kernel;
    int64_t points, plane_count; /* `points` are a plane's */
};

template <class Real>
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_multiply_real_kernel(const __grid_constant__ gp_multiply_args<Real> args) {
    const int64_t at = (int64_t)blockIdx.x * FFT_THREADS + threadIdx.x;
    if (at >= args.points)
        return;
    const int64_t first = (int64_t)blockIdx.y * PLANES_PER_THREAD;
    gp_complex<Real> *spectra = args.spectra + first * args.points + at;
    const gp_complex<Real> kernel = args.kernel[at];
    gp_complex<Real> values[PLANES_PER_THREAD];
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++)
        values[i] = first + i < args.plane_count ? spectra[i * args.points] : gp_complex<Real>{};
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++) {
        if (first + i < args.plane_count)
            spectra[i * args.points] = gp_complex_mul(values[i], kernel);
    }
}

/* A thread takes a frequency in the left half of a row, and its opposite. The first and the middle
 * column are their own opposites, so extra threads at the end take the middle one. */
template <class Real>
static __global__ void __launch_bounds__(FFT_THREADS)
    gp_multiply_packed_kernel(const __grid_constant__ gp_multiply_args<Real> args) {
    const int64_t width = args.tiling.size[GP_X] / 2;
    const int64_t thread = (int64_t)blockIdx.x * FFT_THREADS + threadIdx.x;
    const bool middle = thread >= args.points / 2;
    const int64_t row = middle ? thread - args.points / 2 : thread >> (__ffsll(width) - 2);
    const int64_t x = middle ? width / 2 : thread & (width / 2 - 1);
    const int64_t opposite_x = x ? width - x : 0;
    const int64_t at = row * width + x;
    const int64_t opposite = gp_opposite_row(&args.tiling, row) * width + opposite_x;
    if (at >= args.points || (x == opposite_x && at > opposite))
        return;
    const int64_t first = (int64_t)blockIdx.y * PLANES_PER_THREAD;
    gp_complex<Real> *spectra = args.spectra + first * args.points;
    gp_complex<Real> values[PLANES_PER_THREAD][2] = {};
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++) {
        if (first + i < args.plane_count) {
            values[i][0] = spectra[i * args.points + at];
            values[i][1] = spectra[i * args.points + opposite];
        }
    }
    const gp_unpacked<Real> kernel = gp_unpack(args.kernel[at], args.kernel[opposite]);
    gp_complex<Real> delay;
    if constexpr (sizeof(Real) == sizeof(double))
        sincospi(-2.0 * (double)x / (double)width, &delay.im, &delay.re);
    else
        sincospif(-2.0F * (float)x / (float)width, &delay.im, &delay.re);
#pragma unroll
    for (int i = 0; i < PLANES_PER_THREAD; i++) {
        gp_multiply_packed(&values[i][0], &values[i][1], kernel, delay);
        if (first + i < args.plane_count) {
            spectra[i * args.points + at] = values[i][0];
            spectra[i * args.points + opposite] = values[i][1];
        }
    }
}

#endif
