/* One step of a resize, which goes in sections if its tables would be large. */
#ifndef GP_OPS_RESIZE_PASS_H
#define GP_OPS_RESIZE_PASS_H

#include "src/ops/resize/size.h"

typedef struct gp_resize_pass {
    /* GP_STEP_REMAP takes the nearest samples. GP_STEP_RESAMPLE filters the first two axes, which
     * it takes as x and y. GP_STEP_WIDE_RESAMPLE filters or votes along any. */
    gp_step_kind kind;

    /* A canvas is the outputs to make. Only a remap's may reach beyond the sampling. */
    gp_resize_axis axes[GP_MAX_SPATIAL];
    unsigned along; /* a bit for each axis that it has */
    gp_dtype dtype; /* of the output */

    gp_filter filter;
    bool bytes_to_bytes; /* A y pass that comes first may then run in integers. */
    gp_rounding rounding;
    const double *fill; /* for each channel, or NULL */
} gp_resize_pass;

/* An axis that is left alone, and need not be one of the tensor's. */
gp_resize_axis gp_resize_whole_axis(int64_t length);

bool gp_resize_axis_is_untouched(const gp_resize_axis *axis);
bool gp_resize_axis_shrinks(const gp_resize_axis *axis);

int gp_resize_add_pass(gp_plan *plan, const gp_resize_pass *pass, gp_error *err);

#endif
