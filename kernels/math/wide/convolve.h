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

/* Adds `count` taps, whose samples lie `stride` apart, to each of `lanes` neighbouring sums. */
GP_MATH void gp_wide_add_taps(const double *weights, int count, const double *samples,
                              int64_t stride, int lanes, double *sums) {
    for (int t = 0; t < count; t++) {
        if (lanes == 1)
            *sums = gp_wide_tap(weights[t], samples[t * stride], *sums);
        if (lanes > 1 && weights[t] != 0) {
            for (int k = 0; k < lanes; k++)
                sums[k] = fma(weights[t], samples[t * stride + k], sums[k]);
        }
    }
}

/* Adds a row of taps to one sum, wherever they lie. `row` is as gp_extended_row gives it. */
GP_MATH double gp_wide_add_row(const gp_wide_convolve *plan, const gp_samples *in, int64_t row,
                               int64_t left, int64_t channel, const double *weights, double sum) {
    const gp_convolve *grid = &plan->grid;
    const int taps = (int)grid->passes->size[GP_X];
    const double *fill = channel == grid->inner - 1 ? &plan->alpha_fill : &plan->fill;
    for (int t = 0, count; t < taps; t += count) {
        const gp_border_run run = gp_border_find(grid->border, left + t, grid->size[GP_X]);
        const bool constant = row < 0 || run.index < 0;
        count = run.count < taps - t ? (int)run.count : taps - t;
        gp_wide_add_taps(weights + t, count,
                         constant ? fill : gp_wide_at(in, row + run.index * grid->inner + channel),
                         constant ? 0 : run.step * grid->inner, 1, &sum);
    }
    return sum;
}

/* The outputs from `place` on along its row. More than one must all lie in the interior. */
GP_MATH void gp_wide_convolve_samples(const gp_wide_convolve *plan, const gp_samples *in,
                                      gp_place place, int lanes, double *sums) {
    const gp_convolve *grid = &plan->grid;
    const int64_t *size = grid->passes->size;
    const int64_t left = place.at[GP_X] - grid->passes->before[GP_X];
    const int64_t top = place.at[GP_Y] - grid->passes->before[GP_Y];
    const int64_t front = place.at[GP_Z] - grid->passes->before[GP_Z];
    const bool within_x = lanes > 1 || (left >= 0 && left + size[GP_X] <= grid->size[GP_X]);
    /* A single column that needs no border is one run of taps. */
    const bool column = size[GP_X] == 1 && top >= 0 && top + size[GP_Y] <= grid->size[GP_Y];
    const int64_t stride = column ? grid->size[GP_X] * grid->inner : grid->inner;
    const double *weights = plan->weights;
    for (int k = 0; k < lanes; k++)
        sums[k] = 0;
    for (int z = 0; z < (int)size[GP_Z]; z++) {
        for (int y = 0, rows; y < (int)size[GP_Y]; y += rows, weights += rows * size[GP_X]) {
            const int64_t row = gp_extended_row(grid, place.image, top + y, front + z);
            rows = column && row >= 0 ? (int)size[GP_Y] : 1;
            if (within_x && row >= 0) {
                gp_wide_add_taps(weights, rows * (int)size[GP_X],
                                 gp_wide_at(in, row + left * grid->inner + place.channel), stride,
                                 lanes, sums);
                continue;
            }
            for (int k = 0; k < lanes; k++) {
                const int64_t channel = k ? (place.channel + k) % grid->inner : place.channel;
                sums[k] = gp_wide_add_row(plan, in, row, left, channel, weights, sums[k]);
            }
        }
    }
}

#endif
