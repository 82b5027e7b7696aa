/* Richardson-Lucy deconvolution, from float32 to float32. */
#ifndef GP_KERNELS_STEPS_DECONVOLVE_H
#define GP_KERNELS_STEPS_DECONVOLVE_H

#include "kernels/steps/convolve.h"

typedef enum gp_lucy_phase {
    GP_LUCY_MARK,    /* from the image to 1 where it is known, and 0 elsewhere */
    GP_LUCY_SHARE,   /* from the image and the share of known samples to their ratio */
    GP_LUCY_CLIP,    /* from an estimate to one with nothing below 0 */
    GP_LUCY_RATIO,   /* from the image and the blurred estimate to their ratio */
    GP_LUCY_CORRECT, /* from the estimate and the ratio, blurred back, to the next estimate */
    GP_LUCY_FINISH,  /* from the image and the last estimate to the result */
} gp_lucy_phase;

/* GP_STEP_LUCY_PHASE does what lies between the convolutions, as kernels/math/deconvolve.h defines.
 * A row is a pixel. Its output may be either of its inputs, unless that is the image. */
typedef struct gp_lucy {
    gp_lucy_phase phase;
    int alpha;     /* the channels in a pixel that ends with alpha, or 0 */
    float missing; /* the value of a sample that was never measured, or NaN */
} gp_lucy;

/* GP_STEP_DECONVOLVE repeats those phases and two convolutions on data that stays on the device.
 *
 * A row is one position along the slowest axis of an image. A range of rows is deconvolved as an
 * image of its own, with so many more on each side. That gives the bytes of the whole only if the
 * halo is as wide as all the rounds can reach. */
typedef struct gp_deconvolve {
    gp_convolve blur, back; /* Each covers all the images. */
    bool by_fft;
    gp_lucy lucy;
    int64_t rounds, halo;
} gp_deconvolve;

int gp_deconvolve_axis(const gp_deconvolve *plan);

/* The positions that are deconvolved for these. */
gp_range gp_deconvolve_span(const gp_deconvolve *plan, gp_range positions);

#endif
