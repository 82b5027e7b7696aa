/* The table of operations. */
#ifndef GP_OPS_OP_H
#define GP_OPS_OP_H

#include "src/ops/option.h"
#include "src/ops/plan.h"

typedef struct gp_op {
    const char *name;
    const char *summary;
    const char *const *examples; /* arguments after the name, ending with NULL */

    const gp_option *options;
    const void *defaults; /* the struct that the options fill */
    size_t params_size;

    /* Refuses options that contradict each other, with GP_EUSAGE, before any file is read. */
    int (*check)(const void *params, gp_error *err);

    /* Adds the steps for the input that `plan->out` describes, which has at least one sample. */
    int (*plan)(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);
} gp_op;

/* Ends with NULL. */
extern const gp_op *const gp_ops[];

/* Which axis of `desc` is x, y and z. Returns how many there are, or fails if the layout is unknown
 * or its spatial axes are not w, hw or dhw. */
int gp_op_spatial_axes(const gp_desc *desc, int axes[GP_MAX_SPATIAL], gp_error *err);

#endif
