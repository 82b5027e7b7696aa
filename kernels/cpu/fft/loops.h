/* The loops of an FFT step, for the compiler to vectorise at each level. */
#ifndef GP_KERNELS_CPU_FFT_LOOPS_H
#define GP_KERNELS_CPU_FFT_LOOPS_H

#include "kernels/math/fft_check.h"
#include "kernels/math/wide/convolve.h"

#define GP_REAL float
#define GP_NAMED(name) name##_f32
#include "kernels/cpu/fft/butterflies.h"
#undef GP_REAL
#undef GP_NAMED

#define GP_REAL double
#define GP_NAMED(name) name##_f64
#include "kernels/cpu/fft/butterflies.h" // NOLINT(readability-duplicate-include): a template
#undef GP_REAL
#undef GP_NAMED

static inline void gp_measure_row(const float *row, int64_t count, gp_extremes *extremes) {
    uint32_t least = extremes->least;
    uint32_t most = extremes->most;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bits = gp_magnitude_bits(row[i]);
        least = bits < least ? bits : least;
        most = bits > most ? bits : most;
    }
    *extremes = (gp_extremes){least, most};
}

static inline double gp_widen_plane(double *restrict out, const float *restrict in, int64_t count) {
    double squares[GP_FFT_STRIP] = {0};
    for (int64_t at = 0; at < count; at += GP_FFT_STRIP) {
#pragma GCC unroll 1
        for (int i = 0; i < GP_FFT_STRIP; i++) {
            const double sample = gp_choose(fabsf(in[at + i]) < INFINITY, in[at + i], 0.0F);
            out[at + i] = sample;
            squares[i] += sample * sample;
        }
    }
    double sum = 0;
    for (int i = 0; i < GP_FFT_STRIP; i++)
        sum += squares[i];
    return sum;
}

GP_MATH bool gp_settle_each(gp_rounding rounding, double error, float *restrict out,
                            const double *restrict results, int64_t count) {
    int unsettled = 0;
    for (int64_t i = 0; i < count; i++) {
        unsettled |= !gp_is_settled(rounding, results[i], error);
        out[i] = gp_round_sum(rounding, results[i]);
    }
    return !unsettled;
}

static inline bool gp_settle_row(const gp_convolve *plan, int64_t channel, double error, float *out,
                                 const double *results, int64_t count) {
    const gp_rounding rounding = gp_rounding_of(plan, channel);
    if (rounding.exact)
        return gp_settle_each(rounding, error, out, results, count);
    return gp_settle_each((gp_rounding){0}, error, out, results, count);
}

static inline void gp_add_run(double *restrict totals, const double *restrict samples,
                              const float *restrict weights, int64_t taps) {
    double sums[GP_FFT_STRIP] = {0};
    for (int64_t t = 0; t < taps; t++) {
        const double weight = weights[t];
        if (weight == 0)
            continue;
#pragma GCC unroll 32
        for (int i = 0; i < GP_FFT_STRIP; i++)
            sums[i] = fma(weight, samples[t + i], sums[i]);
    }
    for (int i = 0; i < GP_FFT_STRIP; i++)
        totals[i] += sums[i];
}

static inline void gp_add_wide_run(double *sums, const double *samples, const double *weights,
                                   int64_t taps) {
    double own[GP_FFT_STRIP];
    memcpy(own, sums, sizeof own);
    gp_wide_add_taps(weights, (int)taps, samples, 1, GP_FFT_STRIP, own);
    memcpy(sums, own, sizeof own);
}

static inline gp_fft_loops gp_fft_loops_with(void (*transpose_f32)(void *out, const void *leaf)) {
    return (gp_fft_loops){
        .f32 = {gp_butterflies_f32, gp_halve_f32, gp_multiply_leaf_f32, transpose_f32},
        .f64 = {gp_butterflies_f64, gp_halve_f64, gp_multiply_leaf_f64, gp_transpose_leaf_f64},
        .measure = gp_measure_row,
        .widen = gp_widen_plane,
        .settle = gp_settle_row,
        .add_run = gp_add_run,
        .add_wide_run = gp_add_wide_run,
    };
}

#endif
