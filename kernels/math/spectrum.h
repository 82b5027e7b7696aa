/* The arithmetic of FFT convolution, around the transforms. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_SPECTRUM_H
#define GP_KERNELS_MATH_SPECTRUM_H

#include "kernels/math/stencil.h"
#include "kernels/steps/fft_tiles.h"

/* Where alpha should be 0, dividing one rounding error by another would give any colour. */
GP_MATH float gp_quiet_alpha(const gp_convolve *plan, float alpha) {
    return fabsf(alpha) <= plan->alpha_noise ? 0.0F : alpha;
}

/* A wild sample would spoil its whole tile: it is not finite, or a transform's sums could overflow.
 * It goes through the transform as 0, with its bit set in the plane's marks. */
GP_MATH bool gp_is_wild(float sample) {
    return !(fabsf(sample) < 0x1p96F);
}

/* The tile with this index; x runs fastest. */
GP_MATH gp_tile gp_tile_at(const gp_tile_grid *grid, int64_t index) {
    gp_tile tile;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const gp_range range = grid->box.along[axis];
        const int64_t step = grid->tiling.step[axis];
        tile.first[axis] = range.begin + index % grid->count[axis] * step;
        tile.outputs[axis] =
            range.end - tile.first[axis] < step ? range.end - tile.first[axis] : step;
        index /= grid->count[axis];
    }
    tile.image = grid->box.images.begin + index;
    return tile;
}

/* A loaded sample at any x of a row from gp_extended_row. */
GP_MATH float gp_extended_sample(const gp_convolve *plan, const gp_samples *in, int64_t row,
                                 int64_t x, int64_t channel) {
    x = gp_border_find(plan->border, x, plan->size[GP_X]).index;
    if (row < 0 || x < 0)
        return gp_border_fill(plan, channel);
    const int64_t pixel = row + x * plan->inner - in->first;
    const float value = gp_sample_load(in->load.dtype, in->data, pixel + channel);
    const int alpha = in->load.alpha - 1;
    return channel < alpha
               ? value *
                     gp_opacity(&in->load, gp_sample_load(in->load.dtype, in->data, pixel + alpha))
               : value;
}

/* The first set bit from `at` on, or at least `end`. */
GP_MATH int64_t gp_next_mark(const uint32_t *marks, int64_t at, int64_t end) {
    for (; at < end; at = (at | (GP_MARK_BITS - 1)) + 1) {
        const uint32_t bits = marks[(uint64_t)at / GP_MARK_BITS] >> (at & (GP_MARK_BITS - 1));
#ifdef __CUDA_ARCH__
        if (bits)
            return at + __ffs(bits) - 1;
#else
        if (bits)
            return at + __builtin_ctz(bits);
#endif
    }
    return end;
}

/* Adds the taps that fell on wild samples to the transform's result for one output. `at` is its
 * place among the tile's outputs, and `marks` are those of its channel. */
GP_MATH float gp_add_wild_taps(const gp_convolve *plan, const gp_samples *in,
                               const gp_tiling *tiling, const gp_tile *tile, const uint32_t *marks,
                               const int64_t *at, int64_t channel, float result) {
    const gp_stencil *stencil = &plan->passes[0];
    const int64_t end = at[GP_X] + stencil->size[GP_X];
    const float *weights = stencil->weights;
    double sum = result;
    for (int64_t z = at[GP_Z]; z < at[GP_Z] + stencil->size[GP_Z]; z++) {
        int64_t start = (z * tiling->size[GP_Y] + at[GP_Y]) * tiling->size[GP_X];
        for (int64_t y = at[GP_Y]; y < at[GP_Y] + stencil->size[GP_Y]; y++) {
            const uint32_t *row_marks = marks + (uint64_t)start / GP_MARK_BITS;
            for (int64_t x = at[GP_X]; (x = gp_next_mark(row_marks, x, end)) < end; x++) {
                if (weights[x - at[GP_X]] == 0.0F)
                    continue;
                const int64_t row = gp_extended_row(plan, tile->image,
                                                    tile->first[GP_Y] + y - stencil->before[GP_Y],
                                                    tile->first[GP_Z] + z - stencil->before[GP_Z]);
                sum += (double)weights[x - at[GP_X]] *
                       gp_extended_sample(plan, in, row,
                                          tile->first[GP_X] + x - stencil->before[GP_X], channel);
                if (isnan(sum))
                    return gp_bits_float(GP_NAN_F32);
            }
            start += tiling->size[GP_X];
            weights += stencil->size[GP_X];
        }
    }
    return (float)sum;
}

#endif
