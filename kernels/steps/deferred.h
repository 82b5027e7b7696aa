/* GP_STEP_DEFERRED runs steps that start with a gp_warp, and loads each only when its turn comes.
 * So each volume of a series can have its own transform, and a field that is larger than memory can
 * be read a slab at a time. */
#ifndef GP_KERNELS_STEPS_DEFERRED_H
#define GP_KERNELS_STEPS_DEFERRED_H

#include "kernels/steps/descriptor.h"

struct gp_step;

/* Each of the steps has the shape of the whole, and is given the store of the whole. Image i is
 * made by step i / stride % count. */
typedef struct gp_deferred {
    struct gp_step *steps;
    int64_t count, stride;
} gp_deferred;

/* Takes rows that one step makes off the front of `rows`, and returns that step. */
const struct gp_step *gp_deferred_take(const gp_deferred *plan, gp_range *rows, gp_range *taken);

#endif
