/* GP_STEP_CHANNELS gives an image other channels. */
#ifndef GP_KERNELS_STEPS_CHANNELS_H
#define GP_KERNELS_STEPS_CHANNELS_H

#include "kernels/steps/descriptor.h"

/* Changes each pixel between grey and RGB, with alpha and without. A row is one pixel, the type
 * stays the same, and there are no gains. kernels/math/channels.h has the arithmetic. */
typedef struct gp_channel_conversion {
    int from;             /* 1 to 4 channels, of which 2 and 4 end with alpha */
    int to;               /* 1, 3 or 4 */
    int64_t stride;       /* The samples of an input pixel. Only RGB may have more than `from`. */
    double white;         /* the type's */
    double background[3]; /* for each colour of the result, where alpha is dropped */
} gp_channel_conversion;

#endif
