/* The table of operations. */
#ifndef GP_OPS_OP_H
#define GP_OPS_OP_H

#include "src/ops/option.h"
#include "src/ops/plan.h"

/* A file that an option names. */
typedef struct gp_operand {
    const gp_tensor *tensor; /* NULL unless it is an image or a tensor */
    const char *bytes;
    size_t size;
} gp_operand;

typedef struct gp_reader gp_reader;

struct gp_reader {
    /* The operand lasts until the next read. */
    int (*read)(gp_reader *reader, const char *argument, gp_operand *operand, gp_error *err);
};

typedef struct gp_op {
    const char *name;
    const char *summary;
    const char *const *examples; /* arguments after the name, ending with NULL */

    const gp_option *options;
    const void *defaults; /* the struct that the options fill */
    size_t params_size;

    /* Refuses options that contradict each other, with GP_EUSAGE, before any file is read. */
    int (*check)(const void *params, bool exact, gp_error *err);

    /* Optional: reads what the options name, once for the job. Unload even if it fails. */
    int (*load)(void *params, gp_reader *reader, gp_error *err);
    void (*unload)(void *params);

    /* Optional: the output's dtype where the run asks for none. Otherwise it is the input's. */
    gp_dtype (*dtype)(const void *params, gp_dtype in);

    /* Adds the steps for the input that `plan->out` describes, which has at least one sample. */
    int (*plan)(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);
} gp_op;

/* Ends with NULL. */
extern const gp_op *const gp_ops[];

/* Which axis of `desc` is x, y and z. Returns how many there are, or fails if the layout is unknown
 * or its spatial axes are not w, hw or dhw. */
int gp_op_spatial_axes(const gp_desc *desc, int axes[GP_MAX_SPATIAL], gp_error *err);

/* Puts the `count` spatial axes in order, followed by nothing but the channels, as the filtering
 * steps want them. */
int gp_op_working_layout(gp_plan *plan, int count, gp_error *err);

/* The samples in a pixel of the working layout. */
int64_t gp_op_inner(const gp_desc *desc);

/* Fails if an output could never fit in memory, before any table is made for it. */
int gp_op_check_output(const gp_desc *out, gp_error *err);

/* Appends a convolve or FFT step over the working layout, with its sizes set and no passes. */
int gp_op_add_convolve(gp_plan *plan, gp_step_kind kind, gp_dtype dtype, gp_step **step,
                       gp_error *err);

#endif
