/* GP_STEP_POSENC makes the positional encoding of each row. */
#ifndef GP_KERNELS_STEPS_POSENC_H
#define GP_KERNELS_STEPS_POSENC_H

#include "kernels/steps/descriptor.h"

/* Sines and cosines of each row of `width` samples, which are read as float64. The output is
 * float32 or float16, with no gains. kernels/math/posenc.h has the arithmetic. */
typedef struct gp_posenc {
    int width, channels, bands;

    /* [width][channels]: a channel is this sum over the row, from +0, one fma a term, and there
     * is one band. If it is NULL the channels are the samples. */
    double *projection;

    double turns[2]; /* of the first band, for a value of 1; the second is what the first lacks */
    /* Each band's frequency over that of `turns`. If it is NULL they are 1, 2, 4 and so on. */
    double *frequencies;
    float *weights; /* one for each band */

    /* The columns of the first sine and of the input itself, or -1, and what leads on from there.
     */
    int first, copy;
    int band_stride, channel_stride, cosine_stride;
} gp_posenc;

#endif
