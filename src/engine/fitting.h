/* Fitting a result to what its destination can hold. */
#ifndef GP_ENGINE_FITTING_H
#define GP_ENGINE_FITTING_H

#include "src/core/storage.h"
#include "src/ops/common/plan.h"

/* Changes `*dtype`, the result's, to the one that the destination stores, unless the user has
 * `chosen` it or that would lose values. Fails if the destination cannot hold it then. */
int gp_fit_dtype(const gp_destination *destination, const gp_desc *in, bool chosen, gp_dtype *dtype,
                 gp_error *err);

/* Adds the steps that give `plan->out` the layout and the channels that the destination stores.
 * `layout` is the one that the user asked for, or NULL. */
int gp_fit_shape(const gp_destination *destination, const char *layout,
                 const gp_background *background, gp_plan *plan, gp_error *err);

#endif
