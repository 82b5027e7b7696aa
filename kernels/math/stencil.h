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

GP_MATH float gp_sharpen(float amount, float original, float blurred) {
    return fmaf(amount, original - blurred, original);
}

/* A step's input, for reading single samples. */
typedef struct gp_samples {
    gp_load load;
    const void *data;
    int64_t first; /* the index of the sample at `data` */
} gp_samples;

/* The loaded sample of a constant border. */
GP_MATH float gp_border_fill(const gp_convolve *plan, const gp_load *load, int64_t channel) {
    return channel == load->alpha - 1 ? plan->alpha_fill : plan->fill;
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
