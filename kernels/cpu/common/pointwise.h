/* The parts of loading and storing that work on float32 rows in place. Plain C, included by
 * each instruction set so that the compiler can use its fused multiply-add and vectors. */
#ifndef GP_KERNELS_CPU_COMMON_POINTWISE_H
#define GP_KERNELS_CPU_COMMON_POINTWISE_H

#include "kernels/math/colour.h"
#include "kernels/math/stencil.h"

GP_MATH bool gp_is_colour(int alpha, int64_t i) {
    return (alpha == 0) | (((int32_t)i & (alpha - 1)) != alpha - 1);
}

static inline void gp_premultiply_row(const gp_load *load, float *row, int64_t count) {
    const int channels = load->alpha;
    for (int64_t i = 0; i < count; i += channels) {
        const float opacity = gp_opacity(load, row[i + channels - 1]);
        for (int c = 0; c < channels - 1; c++)
            row[i + c] *= opacity;
    }
}

static inline void gp_unpremultiply_row(float *row, int channels, int64_t count) {
    for (int64_t i = 0; i < count; i += channels) {
        for (int c = 0; c < channels - 1; c++)
            row[i + c] = gp_unpremultiply(row[i + c], row[i + channels - 1]);
    }
}

static inline void gp_gain_row(const gp_store *store, float *row, int64_t index, int64_t count) {
    const gp_channels channels = store->channels;
    int64_t channel = index / channels.stride % channels.count;
    if (channels.stride == 1 && channels.count > 1) {
        for (int64_t i = 0; i < count; i++) {
            row[i] = fmaf(row[i], store->gains[channel].gain, store->gains[channel].bias);
            channel = channel + 1 == channels.count ? 0 : channel + 1;
        }
        return;
    }
    for (int64_t i = 0; i < count; channel = (channel + 1) % channels.count) {
        const gp_gain gain = store->gains[channel];
        const int64_t plane_end = i + channels.stride - (index + i) % channels.stride;
        for (const int64_t end = channels.count == 1 ? count : gp_min(plane_end, count); i < end;
             i++)
            row[i] = fmaf(row[i], gain.gain, gain.bias);
    }
}

static inline void gp_keep_alpha_row(const gp_convolve *plan, const gp_load *load,
                                     float *restrict filtered, const float *restrict original,
                                     int64_t count) {
    const int64_t inner = plan->inner;
    for (int64_t alpha = inner - 1; alpha < count; alpha += inner) {
        for (int64_t i = alpha + 1 - inner; i < alpha; i++)
            filtered[i] = gp_visible_colour(plan, load, (gp_tinted){original[i], original[alpha]},
                                            (gp_tinted){filtered[i], filtered[alpha]});
        filtered[alpha] = original[alpha];
    }
}

static inline void gp_sharpen_row(float amount, float *blurred, const float *original,
                                  int64_t count) {
    for (int64_t i = 0; i < count; i++)
        blurred[i] = gp_sharpen(amount, original[i], blurred[i]);
}

static inline void gp_end_run(double *restrict totals, float *restrict sums, float *restrict out,
                              int64_t count) {
    for (int64_t i = 0; !out && i < count; i++)
        totals[i] += (double)sums[i];
    for (int64_t i = 0; out && i < count; i++) {
        out[i] = (float)(totals[i] + (double)sums[i]);
        totals[i] = 0;
    }
    memset(sums, 0, (size_t)count * sizeof *sums);
}

static inline void gp_leave_srgb(const gp_load *load, float *row, int64_t count) {
    const gp_load own = *load;
    for (int64_t i = 0; own.srgb_white != 0.0F && i < count; i++)
        row[i] = gp_choose(gp_is_colour(own.alpha, i), gp_srgb_to_linear(row[i], own.srgb_white),
                           row[i]);
}

/* What follows the division by alpha. */
static inline void gp_apply_srgb_and_gains(const gp_store *store, float *row, int64_t index,
                                           int64_t count) {
    const gp_store own = *store;
    for (int64_t i = 0; own.srgb_white != 0.0F && i < count; i++)
        row[i] = gp_choose(gp_is_colour(own.alpha, i), gp_linear_to_srgb(row[i], own.srgb_white),
                           row[i]);
    if (store->gains)
        gp_gain_row(store, row, index, count);
}

#endif
