/* One sample of a gp_wide_convert step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_CONVERT_H
#define GP_KERNELS_MATH_WIDE_CONVERT_H

#include "kernels/math/wide/place.h"

GP_MATH double gp_load_measured(const gp_wide_convert *plan, const gp_samples *in, int64_t index) {
    const double value = gp_wide_load(in, index);
    return value == plan->missing ? (double)NAN : value;
}

/* As gp_visible_colour, where there is alpha. */
GP_MATH double gp_wide_sharpen(const gp_wide_convert *plan, const gp_samples *in, int64_t index) {
    const double own = gp_wide_load(&in[1], index);
    double value = gp_wide_load(in, index);
    if (plan->alpha) {
        const int64_t alpha = index | (plan->alpha - 1);
        const double opacity = gp_wide_load(&in[1], alpha) / plan->opaque;
        if (index == alpha || !(opacity > 0))
            return index == alpha ? own : 0;
        const double lacking = fma(plan->opaque_sum, opacity, -gp_wide_load(in, alpha));
        value = gp_wide_tap(lacking / plan->opaque, own, value) / opacity;
    }
    return plan->sharpen != 0 ? fma(plan->sharpen, own - value, own) : value;
}

GP_MATH double gp_adjust(const gp_wide_convert *plan, const gp_samples *in, int64_t index) {
    if (plan->adjustment == GP_SHARPEN)
        return gp_wide_sharpen(plan, in, index);
    if (plan->adjustment == GP_RENORMALISE) {
        const double own = gp_load_measured(plan, &in[1], index);
        const double weight = gp_wide_load(in, 2 * index + 1);
        return !isnan(own) && weight > plan->least_weight ? gp_wide_load(in, 2 * index) / weight
                                                          : own;
    }
    const bool pairs = plan->adjustment == GP_PAIR;
    const double value = gp_load_measured(plan, in, pairs ? index >> 1 : index);
    if (pairs)
        return isnan(value) ? 0 : index & 1 ? 1 : value;
    if (plan->adjustment == GP_ADJUST_NOTHING || (index | (plan->alpha - 1)) == index)
        return value;
    const double opacity = gp_wide_load(in, index | (plan->alpha - 1)) / plan->opaque;
    return plan->adjustment == GP_PREMULTIPLY ? value * opacity : opacity > 0 ? value / opacity : 0;
}

/* Stores a neighbour of `missing` in place of a value that rounded to it. An integer goes to the
 * value's side if the type has room there. A float goes towards zero, or up from zero. */
GP_MATH void gp_step_aside(gp_dtype dtype, void *out, int64_t i, double value, double missing) {
    if (dtype == GP_F16) {
        uint16_t *bits = (uint16_t *)out + i;
        *bits = (uint16_t)(missing == 0 ? 1 : *bits - 1);
    } else if (dtype == GP_F32) {
        float *sample = (float *)out + i;
        *sample = gp_bits_float(missing == 0 ? 1 : gp_float_bits(*sample) - 1);
    } else if (dtype == GP_F64) {
        ((double *)out)[i] = nextafter(missing, missing == 0 ? 1.0 : 0.0);
    } else {
        const double least = fmax(1.0, fabs(missing) * 0x1p-52);
        const double step = value < missing ? -least : least;
        gp_sample_store_wide(dtype, out, i, missing + step);
        if (gp_sample_load_wide(dtype, out, i) == missing)
            gp_sample_store_wide(dtype, out, i, missing - step);
    }
}

/* Stores output `index` as sample `i` of `out`. `in` has both inputs. */
GP_MATH void gp_wide_convert_sample(const gp_wide_convert *plan, const gp_samples *in,
                                    int64_t index, gp_dtype dtype, void *out, int64_t i) {
    double value = gp_adjust(plan, in, index);
    if (plan->gains) {
        const gp_channels channels = plan->channels;
        const gp_wide_gain gain =
            plan->gains[channels.count == 1 ? 0 : index / channels.stride % channels.count];
        value = fma(value, gain.gain, gain.bias);
    }
    const double missing = plan->stored_missing;
    gp_sample_store_wide(dtype, out, i, isnan(value) ? missing : value);
    if (!isnan(missing) && !isnan(value) && gp_sample_load_wide(dtype, out, i) == missing)
        gp_step_aside(dtype, out, i, value, missing);
}

#endif
