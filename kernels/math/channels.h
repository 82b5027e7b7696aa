/* One pixel of GP_STEP_CHANNELS. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_CHANNELS_H
#define GP_KERNELS_MATH_CHANNELS_H

#include "kernels/math/colour.h"
#include "kernels/steps/step.h"

/* Whether pixels of this type are converted in integers, by gp_convert_levels. */
GP_MATH bool gp_has_levels(gp_dtype dtype) {
    return dtype == GP_U8 || dtype == GP_U16;
}

typedef struct gp_levels {
    uint32_t of[3];
} gp_levels;

GP_MATH gp_levels gp_background_levels(const gp_channel_conversion *plan) {
    gp_levels levels;
    for (int c = 0; c < 3; c++)
        levels.of[c] = (uint32_t)gp_to_int_wide(plan->background[c], 0, (int64_t)plan->white);
    return levels;
}

GP_MATH uint32_t gp_load_level(gp_dtype dtype, const void *samples, int i) {
    return dtype == GP_U8 ? ((const uint8_t *)samples)[i] : ((const uint16_t *)samples)[i];
}

/* Callers pass the first three arguments as constants, which leaves no branch. */
GP_MATH void gp_convert_levels(gp_dtype dtype, int from, int to, gp_levels background, void *out,
                               const void *in) {
    const uint32_t white = dtype == GP_U8 ? UINT8_MAX : UINT16_MAX;
    uint32_t pixel[4];
    for (int c = 0; c < 3; c++)
        pixel[c] = gp_load_level(dtype, in, from < 3 ? 0 : c);
    pixel[3] = from % 2 ? white : gp_load_level(dtype, in, from - 1);
    if (from >= 3 && to < 3)
        pixel[0] = gp_luma(pixel[0], pixel[1], pixel[2]);
    for (int c = 0; c < to; c++) {
        uint32_t level = pixel[c];
        if (from % 2 == 0 && to < 4)
            level = (level * pixel[3] + background.of[c] * (white - pixel[3]) + white / 2) / white;
        if (dtype == GP_U8)
            ((uint8_t *)out)[c] = (uint8_t)level;
        else
            ((uint16_t *)out)[c] = (uint16_t)level;
    }
}

/* The other types go through float64, where every product and every sum is rounded by itself. */
GP_MATH void gp_convert_values(gp_dtype dtype, const gp_channel_conversion *plan, void *out,
                               const void *in) {
    const int from = plan->from;
    const int to = plan->to;
    double pixel[4];
    for (int c = 0; c < 3; c++)
        pixel[c] = gp_sample_load_wide(dtype, in, from < 3 ? 0 : c);
    pixel[3] = from % 2 ? plan->white : gp_sample_load_wide(dtype, in, from - 1);
    if (from >= 3 && to < 3)
        pixel[0] = 0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2];
    const double opacity = pixel[3] / plan->white;
    for (int c = 0; c < 3 && to < 4 && opacity != 1; c++)
        pixel[c] = pixel[c] * opacity + plan->background[c] * (1 - opacity);
    for (int c = 0; c < 4; c++) {
        if (c < to)
            gp_sample_store_wide(dtype, out, c, pixel[c]);
    }
}

#endif
