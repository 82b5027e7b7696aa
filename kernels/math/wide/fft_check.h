/* Which results of a float64 transform GP_STEP_WIDE_FFT keeps. Compiles as C and as CUDA.
 *
 * The step stands for the sums of GP_STEP_WIDE_CONVOLVE. With a quantum, it gives just those sums,
 * rounded to its multiples. Without one, each output is within 1e-10 of the sum of its terms'
 * magnitudes. An output for which a transform cannot promise that is summed directly. */
#ifndef GP_KERNELS_MATH_WIDE_FFT_CHECK_H
#define GP_KERNELS_MATH_WIDE_FFT_CHECK_H

#include "kernels/math/fft_check.h"
#include "kernels/math/spectrum.h"
#include "kernels/math/wide/convolve.h"

#define GP_WIDE_TOLERANCE 0x1p-34

/* The power of two that brings a plane's finite peak near 1, where no square overflows. */
GP_MATH double gp_plane_scale(double peak) {
    return ldexp(1.0, -ilogb(fmin(fmax(peak, 0x1p-1000), 0x1p1000)));
}

/* How far a plane's results can be from the sums. `squares` is the sum over its scaled samples. */
GP_MATH double gp_wide_error(const gp_fft_bounds *bounds, double peak, double squares) {
    return bounds->error * sqrt(squares) / gp_plane_scale(peak) + bounds->sum_error * peak;
}

/* This never falls as the sum rises. */
GP_MATH double gp_wide_round(double quantum, double sum) {
    return (quantum != 0 ? rint(sum / quantum) * quantum : sum) + 0.0;
}

/* As gp_extended_sample. */
GP_MATH double gp_wide_extended_sample(const gp_wide_convolve *plan, const gp_samples *in,
                                       int64_t row, int64_t x, int64_t channel) {
    const gp_convolve *grid = &plan->grid;
    x = gp_border_find(grid->border, x, grid->size[GP_X]).index;
    if (row < 0 || x < 0)
        return channel == grid->inner - 1 ? plan->alpha_fill : plan->fill;
    return *gp_wide_at(in, row + x * grid->inner + channel);
}

/* Whether the magnitudes of some of an output's terms add up to `least`. It starts at the heaviest
 * weight, and gives up before it has cost as much as the sum would. */
GP_MATH bool gp_terms_reach(const gp_wide_convolve *plan, const gp_fft_bounds *bounds,
                            const gp_samples *in, gp_place place, double least) {
    const gp_stencil *stencil = plan->grid.passes;
    const int64_t *size = stencil->size;
    const int64_t *before = stencil->before;
    const int64_t rows = size[GP_Y] * size[GP_Z];
    int64_t line = bounds->heaviest_at[GP_Z] * size[GP_Y] + bounds->heaviest_at[GP_Y];
    int64_t x = bounds->heaviest_at[GP_X];
    double terms = 0;
    for (int64_t left = rows * size[GP_X] / 16 + 1; left > 0; x = 0, line = (line + 1) % rows) {
        const int64_t row = gp_extended_row(&plan->grid, place.image,
                                            place.at[GP_Y] + line % size[GP_Y] - before[GP_Y],
                                            place.at[GP_Z] + line / size[GP_Y] - before[GP_Z]);
        for (; x < size[GP_X] && left > 0; x++, left--) {
            terms += fabs(plan->weights[line * size[GP_X] + x] *
                          gp_wide_extended_sample(plan, in, row, place.at[GP_X] + x - before[GP_X],
                                                  place.channel));
            if (terms >= least)
                return true;
        }
    }
    return false;
}

/* Whether a result may stand for the sum at `place`, which is within `error` of it. */
GP_MATH bool gp_wide_settles(const gp_wide_convolve *plan, const gp_fft_bounds *bounds,
                             const gp_samples *in, gp_place place, double result, double error) {
    if (!isfinite(result))
        return false;
    if (plan->quantum != 0)
        return gp_wide_round(plan->quantum, result - error) ==
               gp_wide_round(plan->quantum, result + error);
    const double least = error / GP_WIDE_TOLERANCE;
    return fabs(result) >= least || gp_terms_reach(plan, bounds, in, place, least);
}

#endif
