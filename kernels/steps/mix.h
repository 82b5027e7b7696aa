/* GP_STEP_MIX multiplies the channels of each pixel by one matrix. */
#ifndef GP_KERNELS_STEPS_MIX_H
#define GP_KERNELS_STEPS_MIX_H

#include "kernels/steps/descriptor.h"

enum { GP_MAX_MIXED = 6 }; /* the entries of a symmetric 3x3 matrix */

/* A row is one pixel, and there are no gains. kernels/math/mix.h has the arithmetic. */
typedef struct gp_mix {
    int channels;
    double weights[GP_MAX_MIXED][GP_MAX_MIXED]; /* [output][input] */
    bool has_missing;                           /* An output is missing if a weighted input is. */
    double missing;
} gp_mix;

#endif
