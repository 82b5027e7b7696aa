/* What the float64 steps share: where an output lies, and one term of a sum. Compiles as C and as
 * CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_PLACE_H
#define GP_KERNELS_MATH_WIDE_PLACE_H

#include "kernels/math/stencil.h"

/* The shape of [images][z][y][x][inner], and a sample of that. */
typedef struct gp_extent {
    int64_t size[GP_MAX_SPATIAL], inner;
} gp_extent;

typedef struct gp_place {
    int64_t image, at[GP_MAX_SPATIAL], channel;
} gp_place;

/* For a step that resamples, convolves, warps or reorients. */
static inline gp_extent gp_wide_extent(const gp_step *step) {
    const bool warps = step->kind == GP_STEP_WIDE_WARP || step->kind == GP_STEP_GENERAL_WARP ||
                       step->kind == GP_STEP_REORIENT;
    const bool resamples = step->kind == GP_STEP_WIDE_RESAMPLE;
    gp_extent extent;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        extent.size[axis] = warps       ? step->warp.out[axis]
                            : resamples ? step->wide_resample.axes[axis].out
                                        : step->convolve.size[axis];
    extent.inner = step->row_samples / extent.size[GP_X];
    return extent;
}

GP_MATH gp_place gp_place_at(const gp_extent *extent, int64_t row, int64_t column) {
    const int64_t *size = extent->size;
    const int64_t x = extent->inner == 1 ? column : column / extent->inner;
    const int64_t slice = row / size[GP_Y];
    const int64_t image = size[GP_Z] == 1 ? slice : slice / size[GP_Z];
    const gp_place place = {image,
                            {x, row - slice * size[GP_Y], slice - image * size[GP_Z]},
                            column - x * extent->inner};
    return place;
}

GP_MATH void gp_next_column(const gp_extent *extent, gp_place *place) {
    if (++place->channel < extent->inner)
        return;
    place->channel = 0;
    place->at[GP_X]++;
}

GP_MATH void gp_next_row(const gp_extent *extent, gp_place *place) {
    if (++place->at[GP_Y] < extent->size[GP_Y])
        return;
    place->at[GP_Y] = 0;
    if (++place->at[GP_Z] < extent->size[GP_Z])
        return;
    place->at[GP_Z] = 0;
    place->image++;
}

/* `index` counts samples in the whole input, which is float64. */
GP_MATH const double *gp_wide_at(const gp_samples *in, int64_t index) {
    return (const double *)in->data + (index - in->first);
}

/* The same for an input of any type. */
GP_MATH double gp_wide_load(const gp_samples *in, int64_t index) {
    return gp_sample_load_wide(in->load.dtype, in->data, index - in->first);
}

/* As gp_tap. */
GP_MATH double gp_wide_tap(double weight, double sample, double sum) {
    return weight != 0 ? fma(weight, sample, sum) : sum;
}

#endif
