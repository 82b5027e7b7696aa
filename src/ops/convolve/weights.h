/* The weights of a kernel: dense, or as a factor for each axis. */
#ifndef GP_OPS_CONVOLVE_WEIGHTS_H
#define GP_OPS_CONVOLVE_WEIGHTS_H

#include "src/ops/common/array.h"
#include "src/ops/common/op.h"

/* A kernel as the user means it, before any flip. Start from a zeroed struct, and free it even
 * after a failure. */
typedef struct gp_weights {
    int64_t size[GP_MAX_SPATIAL];
    gp_array dense;                   /* may be empty if there are factors */
    gp_array factors[GP_MAX_SPATIAL]; /* each along its own axis; empty unless it is separable */
    double sharpen;                   /* the amount of an unsharp mask over this blur, or 0 */
} gp_weights;

/* Makes the factor for one axis, zeroed. The sizes must be set. */
int gp_weights_create_factor(gp_weights *weights, int axis, gp_error *err);

/* Adds factors if the dense weights are separable. */
int gp_weights_factor(gp_weights *weights, gp_error *err);

/* Drops the factors unless they match each dense weight closely for its own size. Under a faint
 * weight there may lie a sample that outshines all the others. `wide` is for float64. */
void gp_weights_drop_rough_factors(gp_weights *weights, bool wide);

/* Adds the dense weights if there are only factors. */
int gp_weights_expand(gp_weights *weights, gp_error *err);

/* Allows for weights that were rounded to a few decimals, or to float32. */
gp_weight_sum gp_weights_sum(const gp_array *weights);

void gp_weights_free(gp_weights *weights);

#endif
