/* Most steps compute in float32. These say how their samples get there and back. */
#ifndef GP_KERNELS_STEPS_LOAD_STORE_H
#define GP_KERNELS_STEPS_LOAD_STORE_H

#include "kernels/base/dtype.h"
#include <stdint.h>

/* How stored samples become float32: convert, leave sRGB, multiply colours by alpha. */
typedef struct gp_load {
    gp_dtype dtype;
    int alpha;        /* channels in a pixel that ends with alpha (2 or 4), or 0 */
    float srgb_white; /* the value of white if colours are sRGB-coded, or 0 */
    /* Only for a convolution, and 0 elsewhere. Colours are multiplied by alpha times this, which
     * leaves opaque ones exactly as they are. */
    float alpha_gain;
} gp_load;

/* The channel of the sample at flat index i is i / stride % count. */
typedef struct gp_channels {
    int64_t count, stride;
} gp_channels;

typedef struct gp_gain {
    float gain, bias;
} gp_gain;

/* How float32 is stored: divide colours by alpha, return to sRGB, apply the gain, convert. */
typedef struct gp_store {
    gp_dtype dtype;
    int alpha;
    float srgb_white;
    gp_gain *gains; /* one for each of `channels`, or NULL */
    gp_channels channels;
} gp_store;

#endif
