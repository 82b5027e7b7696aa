#include "src/formats/channels.h"

#include "kernels/math/sample.h"

void gp_inks_to_rgb(const gp_inks *inks, void *out, const void *in, int64_t pixels) {
    const gp_dtype dtype = inks->dtype;
    const uint32_t white = dtype == GP_U8 ? UINT8_MAX : UINT16_MAX;
    const uint32_t flip = inks->inverted ? 0 : white;
    for (int64_t i = 0, o = 0; i < pixels * inks->samples; i += inks->samples) {
        const uint32_t light = gp_level_load(dtype, in, i + 3) ^ flip;
        for (int c = 0; c < 3; c++)
            gp_level_store(dtype, out, o++,
                           ((gp_level_load(dtype, in, i + c) ^ flip) * light + white / 2) / white);
        if (inks->alpha)
            gp_level_store(dtype, out, o++, gp_level_load(dtype, in, i + 4));
    }
}

void gp_divide_by_alpha(gp_premultiplied kind, void *samples, int64_t pixels) {
    const gp_dtype dtype = kind.dtype;
    const double white = gp_dtype_white(dtype);
    for (int64_t i = 0; i < pixels * kind.samples; i += kind.samples) {
        const double alpha = gp_sample_load_wide(dtype, samples, i + kind.alpha_at);
        for (int c = 0; c < kind.colours && alpha > 0 && alpha != white; c++)
            gp_sample_store_wide(dtype, samples, i + c,
                                 gp_sample_load_wide(dtype, samples, i + c) * white / alpha);
    }
}
