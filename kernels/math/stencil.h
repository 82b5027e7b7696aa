/* The arithmetic of a convolution beyond its taps (see gp_stencil). Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_STENCIL_H
#define GP_KERNELS_MATH_STENCIL_H

#include "kernels/math/border.h"
#include "kernels/math/filter.h"

/* Adds the sum to the total and keeps what rounding left out as the start of the next sum, so the
 * error does not grow with the number of taps. float64 would be slow on most GPUs. */
GP_MATH void gp_carry(float *total, float *sum) {
    const float next = *total + *sum;
    const float left_out = *sum - (next - *total);
    *sum = fabsf(left_out) < INFINITY ? left_out : 0.0F;
    *total = next;
}

/* What a pass makes of an input that has this value everywhere, to the last bit. For the host. */
static inline float gp_stencil_of_constant(const gp_stencil *stencil, float value) {
    const int64_t *size = stencil->size;
    float total = 0.0F;
    float sum = 0.0F;
    for (gp_patch patch = {0}; gp_patch_next(stencil, &patch);) {
        if (patch.carry_first)
            gp_carry(&total, &sum);
        const float *plane = stencil->weights + patch.z * size[GP_Y] * size[GP_X];
        for (int64_t x = patch.x.begin; x < patch.x.end; x++) {
            for (int64_t y = patch.y.begin; y < patch.y.end; y++)
                sum = gp_tap(plane[y * size[GP_X] + x], value, sum);
        }
    }
    return gp_stencil_taps(stencil) > GP_CARRY_TAPS ? total + sum : sum;
}

GP_MATH float gp_sharpen(float amount, float original, float blurred) {
    return fmaf(amount, original - blurred, original);
}

/* What a load multiplies a pixel's colours by. */
GP_MATH float gp_opacity(const gp_load *load, float alpha) {
    return load->alpha_gain != 0.0F ? alpha * load->alpha_gain : alpha;
}

/* One colour of a pixel, and its alpha. */
typedef struct gp_tinted {
    float colour, alpha;
} gp_tinted;

/* A colour's result where alpha is kept, sharpening included. `own` is the input as stored. The
 * pixel's own colour makes up for the coverage that its neighbours lack or have in excess, so
 * nothing hidden is seen, a flat colour stays flat, and an even alpha changes nothing. */
GP_MATH float gp_visible_colour(const gp_convolve *plan, const gp_load *load, gp_tinted own,
                                gp_tinted filtered) {
    const float opacity = own.alpha * load->alpha_gain;
    const float lacking = fmaf(plan->opaque_sum, opacity, -filtered.alpha) * load->alpha_gain;
    const float colour = gp_tap(lacking, own.colour, filtered.colour) / opacity;
    const float result =
        plan->sharpen != 0.0F ? gp_sharpen(plan->sharpen, own.colour, colour) : colour;
    return opacity > 0.0F ? result : 0.0F;
}

/* A step's input, for reading single samples. */
typedef struct gp_samples {
    gp_load load;
    const void *data;
    int64_t first; /* the index of the sample at `data` */
} gp_samples;

/* The loaded sample of a constant border. */
GP_MATH float gp_border_fill(const gp_convolve *plan, int64_t channel) {
    return channel == plan->inner - 1 ? plan->alpha_fill : plan->fill;
}

/* The index of a row's first sample. A slice is one z of one image. */
GP_MATH int64_t gp_row_index(const gp_convolve *plan, int64_t slice, int64_t y) {
    return (slice * plan->size[GP_Y] + y) * plan->size[GP_X] * plan->inner;
}

/* The same for any y and z, or -1 for a row of the constant. */
GP_MATH int64_t gp_extended_row(const gp_convolve *plan, int64_t image, int64_t y, int64_t z) {
    y = gp_border_find(plan->border, y, plan->size[GP_Y]).index;
    z = gp_border_find(plan->border, z, plan->size[GP_Z]).index;
    return y < 0 || z < 0 ? -1 : gp_row_index(plan, image * plan->size[GP_Z] + z, y);
}

#endif
