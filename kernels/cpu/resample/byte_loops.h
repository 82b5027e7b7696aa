/* The loops of GP_STEP_BYTE_RESAMPLE that the compiler turns into vectors by itself. */
#ifndef GP_KERNELS_CPU_RESAMPLE_BYTE_LOOPS_H
#define GP_KERNELS_CPU_RESAMPLE_BYTE_LOOPS_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/byte_filter.h"

GP_MATH void premultiply_pixels(int channels, uint8_t *restrict out, const uint8_t *restrict in,
                                int64_t count) {
    for (int64_t i = 0; i < count; i += channels) {
        const uint8_t alpha = out[i + channels - 1] = in[i + channels - 1];
        for (int c = 0; c < channels - 1; c++)
            out[i + c] = (uint8_t)gp_premultiply_byte(in[i + c], alpha);
    }
}

/* Returns `out`. */
static inline const uint8_t *gp_premultiply_bytes(int channels, uint8_t *out, const uint8_t *in,
                                                  int64_t count) {
    if (channels == 2)
        premultiply_pixels(2, out, in, count);
    else
        premultiply_pixels(4, out, in, count);
    return out;
}

static inline void gp_filter_bytes_down(uint8_t *out, const gp_byte_window *window, int64_t count) {
    enum { RUN = 512 };
    int32_t sums[RUN];
    uint8_t premultiplied[RUN];
    for (int64_t at = 0; at < count; at += RUN) {
        const int64_t run = gp_min(RUN, count - at);
        for (int64_t i = 0; i < run; i++)
            sums[i] = GP_HALF_LEVEL;
        for (int64_t t = 0; t < window->taps; t++) {
            const int32_t weight = window->weights[t];
            const uint8_t *row = window->in + t * window->pitch + at;
            if (window->alpha)
                row = gp_premultiply_bytes(window->alpha, premultiplied, row, run);
            for (int64_t i = 0; weight && i < run; i++)
                sums[i] += weight * row[i];
        }
        for (int64_t i = 0; i < run; i++)
            out[at + i] = (uint8_t)gp_byte_of_sum(sums[i]);
    }
}

#endif
