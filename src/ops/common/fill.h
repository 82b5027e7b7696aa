/* What an operation puts where its input does not reach. */
#ifndef GP_OPS_COMMON_FILL_H
#define GP_OPS_COMMON_FILL_H

#include "src/ops/common/plan.h"

/* Whether a sample of this type can have just this value. */
bool gp_fill_fits(gp_dtype dtype, double value);

/* Fails if the samples are labels, and the output's type would make this id another. */
int gp_fill_check_id(const gp_desc *desc, gp_dtype dtype, double value, gp_error *err);

/* Gives a picture opaque alpha if the request's background needs that. The picture may have been
 * through the request's gains already. */
int gp_fill_add_alpha(gp_plan *plan, const gp_request *request, bool after_gains, gp_error *err);

/* Sets `*values` to the request's background for each channel of `desc`, before any gain. The
 * caller frees that, even on failure. */
int gp_fill_background(const gp_request *request, const gp_desc *desc, double **values,
                       gp_error *err);

#endif
