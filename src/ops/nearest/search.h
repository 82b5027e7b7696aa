/* The work of `nearest`. */
#ifndef GP_OPS_NEAREST_SEARCH_H
#define GP_OPS_NEAREST_SEARCH_H

#include "src/core/operand.h"
#include "src/ops/common/solver.h"

typedef struct gp_nearest_params {
    const char *among, *distances_out;
    int top, metric;

    /* Once loaded, the base lies in its file or in `samples`. */
    gp_tensor base;
    gp_sample_file *file;
    gp_buffer samples;
} gp_nearest_params;

/* Whether distances are worked out from float64 vectors. */
bool gp_nearest_is_wide(const gp_nearest_params *params, const gp_desc *queries);

/* The operation's `solve`. */
int gp_nearest_search(const void *params, gp_solving *s, gp_error *err);

#endif
