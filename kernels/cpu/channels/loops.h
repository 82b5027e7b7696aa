/* gp_dsp.convert_channels, in plain loops that the compiler turns into vectors. */
#ifndef GP_KERNELS_CPU_CHANNELS_LOOPS_H
#define GP_KERNELS_CPU_CHANNELS_LOOPS_H

#include "kernels/math/channels.h"

GP_MATH void convert_pixels(gp_dtype dtype, int from, int to, int64_t stride, gp_levels background,
                            char *restrict out, const char *restrict in, int64_t pixels) {
    const int64_t size = dtype == GP_U8 ? 1 : 2;
    for (int64_t i = 0; i < pixels; i++)
        gp_convert_levels(dtype, from, to, background, out + i * to * size, in + i * stride * size);
}

GP_MATH void convert_pixels_from(gp_dtype dtype, int from, int64_t stride,
                                 const gp_channel_conversion *plan, void *out, const void *in,
                                 int64_t pixels) {
    const gp_levels background = gp_background_levels(plan);
    if (plan->to == 1)
        convert_pixels(dtype, from, 1, stride, background, out, in, pixels);
    else if (plan->to == 3)
        convert_pixels(dtype, from, 3, stride, background, out, in, pixels);
    else
        convert_pixels(dtype, from, 4, stride, background, out, in, pixels);
}

GP_MATH void convert_pixels_of(gp_dtype dtype, const gp_channel_conversion *plan, void *out,
                               const void *in, int64_t pixels) {
    if (plan->stride == 1)
        convert_pixels_from(dtype, 1, 1, plan, out, in, pixels);
    else if (plan->stride == 2)
        convert_pixels_from(dtype, 2, 2, plan, out, in, pixels);
    else if (plan->stride == 3)
        convert_pixels_from(dtype, 3, 3, plan, out, in, pixels);
    else if (plan->from == 4)
        convert_pixels_from(dtype, 4, 4, plan, out, in, pixels);
    else
        convert_pixels_from(dtype, 3, plan->stride, plan, out, in, pixels);
}

static inline void gp_convert_channels(gp_dtype dtype, const gp_channel_conversion *plan, void *out,
                                       const void *in, int64_t pixels) {
    const int64_t size = gp_dtype_size(dtype);
    if (dtype == GP_U8) {
        convert_pixels_of(GP_U8, plan, out, in, pixels);
    } else if (dtype == GP_U16) {
        convert_pixels_of(GP_U16, plan, out, in, pixels);
    } else {
        for (int64_t i = 0; i < pixels; i++)
            gp_convert_values(dtype, plan, (char *)out + i * plan->to * size,
                              (const char *)in + i * plan->stride * size);
    }
}

#endif
