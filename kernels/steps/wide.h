/* The steps that compute in float64. They serve the types that float32 cannot hold, missing values
 * and the vote among labels. Each has one plain kernel on each device, round a function of
 * kernels/math/wide/. None uses more of its load and store than their dtypes. */
#ifndef GP_KERNELS_STEPS_WIDE_H
#define GP_KERNELS_STEPS_WIDE_H

#include "kernels/steps/convolve.h"
#include "kernels/steps/resample.h"
#include "kernels/steps/warp.h"

/* What a conversion does before the gain. The last two have a second input. */
typedef enum gp_adjustment {
    GP_ADJUST_NOTHING,
    GP_PREMULTIPLY, /* colours, by alpha over `opaque` */
    GP_UNPREMULTIPLY,
    GP_PAIR,        /* Each sample gives itself and a weight of 1, or two zeros if it is missing. */
    GP_RENORMALISE, /* Each pair gives its quotient, unless the second input is missing there. */
    GP_SHARPEN,     /* The second input is what was filtered. Any alpha is kept from it. */
} gp_adjustment;

typedef struct gp_wide_gain {
    double gain, bias;
} gp_wide_gain;

/* GP_STEP_WIDE_CONVERT takes each sample from any type to any other. */
typedef struct gp_wide_convert {
    gp_adjustment adjustment;
    gp_dtype second_dtype;

    /* A sample that equals `missing` is read as NaN; only the second input is tested, if there is
     * one. NaN is stored as `stored_missing`, and nothing else is. Either is NaN if there is none.
     */
    double missing, stored_missing;

    double least_weight; /* A pair of no more weight gives the second input's sample. */
    int alpha;           /* as in gp_load; a row is then one pixel */
    double opaque;
    double sharpen, opaque_sum; /* as in gp_convolve */

    gp_wide_gain *gains; /* one for each of `channels`, or NULL */
    gp_channels channels;
} gp_wide_convert;

/* Where it is set, a step mixes nothing, and reads and writes one type. Each output is a copy of
 * the label whose taps weigh most, the lowest of equals. NaN and `missing` have no vote, but win
 * where they are the heaviest single tap. */
typedef struct gp_vote {
    bool held;
    double missing; /* or NaN */
} gp_vote;

/* GP_STEP_WIDE_RESAMPLE filters float64 [images][z][y][x][inner] along x, then y, then z, with no
 * intermediate tensor. An axis with no tables is left alone, and has one tap. */
typedef struct gp_wide_resample {
    int64_t inner;
    gp_axis axes[GP_MAX_SPATIAL]; /* with `wide_weights`, and never steep */
    gp_vote vote;
} gp_wide_resample;

/* GP_STEP_WIDE_CONVOLVE applies one pass to float64: from +0, one fma a tap in the order of the
 * weights, leaving out taps of weight zero. GP_STEP_WIDE_FFT gives what math/wide/fft_check.h
 * allows in place of those sums, by the transforms of GP_STEP_FFT. */
typedef struct gp_wide_convolve {
    gp_convolve grid; /* for the sizes, the border and the extent of the pass */
    double *weights;
    double fill, alpha_fill;
    double quantum; /* a power of two that makes an FFT exact, or 0 */
} gp_wide_convolve;

/* GP_STEP_WIDE_WARP samples float64 with two or four taps. Four are a B-spline's if the grid
 * `smooths`, and otherwise Catmull and Rom's. */
typedef struct gp_wide_warp {
    gp_warp grid; /* Its fixed-point positions tell only which input is needed. */

    /* From an output's x, y, z, 1 to its position, and to a homography's divisor. */
    double matrix[GP_MAX_SPATIAL + 1][GP_MAX_SPATIAL + 1];
    int64_t first_output, first_input; /* of a section, within the signal that the matrix is for */
    double fill, alpha_fill;           /* A vote takes the grid's `raw_fill`. */
    gp_vote vote;
} gp_wide_warp;

#endif
