/* The sums of a gp_wide_convolve step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_CONVOLVE_H
#define GP_KERNELS_MATH_WIDE_CONVOLVE_H

#include "kernels/math/wide/place.h"

/* The outputs along x whose taps need no border there. It may end before it begins. */
GP_MATH gp_range gp_wide_interior(const gp_convolve *grid) {
    const gp_stencil *pass = grid->passes;
    const gp_range pixels = {pass->before[GP_X],
                             grid->size[GP_X] + pass->before[GP_X] + 1 - pass->size[GP_X]};
    return pixels;
}

/* Adds a row of taps to each of `lanes` sums. `row` is as gp_extended_row gives it. */
GP_MATH void gp_wide_add_row(const gp_wide_convolve *plan, const gp_samples *in, gp_place place,
                             const double *weights, int64_t row, int lanes, double *sums) {
    const gp_convolve *grid = &plan->grid;
    const int taps = (int)grid->passes->size[GP_X];
    const int64_t left = place.at[GP_X] - grid->passes->before[GP_X];
    if (lanes > 1 || (row >= 0 && left >= 0 && left + taps <= grid->size[GP_X])) {
        const double *samples = gp_wide_at(in, row + left * grid->inner + place.channel);
        for (int t = 0; t < taps; t++) {
            if (lanes == 1)
                *sums = gp_wide_tap(weights[t], samples[t * grid->inner], *sums);
            for (int k = 0; lanes > 1 && weights[t] != 0 && k < lanes; k++)
                sums[k] = fma(weights[t], samples[t * grid->inner + k], sums[k]);
        }
        return;
    }
    const double fill = place.channel == grid->inner - 1 ? plan->alpha_fill : plan->fill;
    for (int t = 0; t < taps;) {
        const gp_border_run run = gp_border_find(grid->border, left + t, grid->size[GP_X]);
        const int end = run.count < taps - t ? t + (int)run.count : taps;
        for (int64_t x = run.index; t < end; t++, x += run.step) {
            const double sample =
                row < 0 || x < 0 ? fill : *gp_wide_at(in, row + x * grid->inner + place.channel);
            *sums = gp_wide_tap(weights[t], sample, *sums);
        }
    }
}

/* The outputs from `place` on along its row. More than one must all lie in the interior. */
GP_MATH void gp_wide_convolve_samples(const gp_wide_convolve *plan, const gp_samples *in,
                                      gp_place place, int lanes, double *sums) {
    const gp_convolve *grid = &plan->grid;
    const gp_stencil *pass = grid->passes;
    const double *weights = plan->weights;
    for (int k = 0; k < lanes; k++)
        sums[k] = 0;
    for (int z = 0; z < (int)pass->size[GP_Z]; z++) {
        for (int y = 0; y < (int)pass->size[GP_Y]; y++, weights += pass->size[GP_X]) {
            const int64_t row =
                gp_extended_row(grid, place.image, place.at[GP_Y] + y - pass->before[GP_Y],
                                place.at[GP_Z] + z - pass->before[GP_Z]);
            if (lanes == 1 || row >= 0) {
                gp_wide_add_row(plan, in, place, weights, row, lanes, sums);
                continue;
            }
            for (int k = 0; k < lanes; k++) {
                gp_place lane = place;
                lane.channel = (place.channel + k) % grid->inner;
                gp_wide_add_row(plan, in, lane, weights, row, 1, &sums[k]);
            }
        }
    }
}

#endif
