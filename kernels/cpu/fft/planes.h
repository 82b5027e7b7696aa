/* Between a row of pixels and a plane for each channel, for the compiler to vectorise at each
 * level. It can do that only where it knows the number of channels. */
#ifndef GP_KERNELS_CPU_FFT_PLANES_H
#define GP_KERNELS_CPU_FFT_PLANES_H

#include "kernels/math/sample.h"

GP_MATH void gp_move_channels(bool split, int64_t inner, float *restrict out,
                              const float *restrict in, int64_t pitch, int64_t pixels) {
    for (int64_t x = 0; x < pixels; x++) {
        for (int64_t c = 0; c < inner; c++) {
            if (split)
                out[c * pitch + x] = in[x * inner + c];
            else
                out[x * inner + c] = in[c * pitch + x];
        }
    }
}

GP_MATH void gp_move_pixels(bool split, int64_t inner, float *out, const float *in, int64_t pitch,
                            int64_t pixels) {
    if (inner == 2)
        gp_move_channels(split, 2, out, in, pitch, pixels);
    else if (inner == 3)
        gp_move_channels(split, 3, out, in, pitch, pixels);
    else if (inner == 4)
        gp_move_channels(split, 4, out, in, pitch, pixels);
    else {
        /* Planes lie a power of two apart, and many at once would share too few cache sets. */
        for (int64_t c = 0; c < inner; c++) {
            for (int64_t x = 0; x < pixels; x++)
                out[split ? c * pitch + x : x * inner + c] =
                    in[split ? x * inner + c : c * pitch + x];
        }
    }
}

static inline void gp_split_row(int64_t inner, float *planes, const float *row, int64_t pitch,
                                int64_t pixels) {
    gp_move_pixels(true, inner, planes, row, pitch, pixels);
}

static inline void gp_join_row(int64_t inner, float *row, const float *planes, int64_t pitch,
                               int64_t pixels) {
    gp_move_pixels(false, inner, row, planes, pitch, pixels);
}

#endif
