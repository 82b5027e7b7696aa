/* GP_STEP_CONVERT changes the type of each sample, or applies a gain, where no other step can. */
#ifndef GP_KERNELS_STEPS_CONVERT_H
#define GP_KERNELS_STEPS_CONVERT_H

#include "kernels/steps/descriptor.h"

/* Each sample is loaded and then stored. */
typedef struct gp_convert {
    bool wide; /* only the dtype changes, by way of float64 */
} gp_convert;

#endif
