/* The table of operations. */
#ifndef GP_OPS_OP_H
#define GP_OPS_OP_H

#include "src/core/buffer.h"
#include "src/ops/option.h"
#include "src/ops/plan.h"

/* A file that an option names. */
typedef struct gp_operand {
    const gp_tensor *tensor; /* NULL unless it is an image or a tensor */
    const char *bytes;       /* otherwise, the file's */
    size_t size;
    gp_buffer *samples; /* if the tensor lies here, the operation may take the memory; or NULL */
} gp_operand;

/* Where the ids of a step's rows come from or go to. Either may be NULL. */
typedef struct gp_id_files {
    const char *given, *found;
} gp_id_files;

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
    bool on_rows; /* of the last axis, whatever the layout */

    /* Refuses options that contradict each other, with GP_EUSAGE, before any file is read. */
    int (*check)(const void *params, bool exact, gp_error *err);

    /* Optional: reads what the options name, once for the job. Unload even if it fails. */
    int (*load)(void *params, gp_reader *reader, gp_error *err);
    void (*unload)(void *params);

    /* Optional: the output's dtype where the run asks for none. Otherwise it is the input's. */
    gp_dtype (*dtype)(const void *params, gp_dtype in);

    /* Adds the steps for the input that `plan->out` describes, which has at least one sample. */
    int (*plan)(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

    /* Optional, for --fast: how many times smaller this image may come. */
    int64_t (*allow_reduction)(const void *params, const gp_desc *in);

    /* For an operation that has a step with ids. */
    gp_id_files (*id_files)(const void *params);

    /* Optional: whether the options stand in for an input file, and any range of its samples. */
    bool (*describe_input)(const void *params, gp_desc *desc);
    void (*make_input)(const void *params, gp_range samples, void *out);
} gp_op;

/* Ends with NULL. */
extern const gp_op *const gp_ops[];

/* An operation with its options filled in. These stand in for the hooks that it lacks. */
typedef struct gp_call {
    const gp_op *op;
    void *params;
} gp_call;

gp_dtype gp_call_dtype(const gp_call *call, gp_dtype in);
gp_id_files gp_call_id_files(const gp_call *call);
bool gp_call_makes_input(const gp_call *call);

/* Which axis of `desc` is x, y and z. Returns how many there are, or fails if the layout is unknown
 * or its spatial axes are not w, hw or dhw. */
int gp_op_spatial_axes(const gp_desc *desc, int axes[GP_MAX_SPATIAL], gp_error *err);

/* Puts the `count` spatial axes in order, followed by nothing but the channels, as the filtering
 * steps want them. */
int gp_op_working_layout(gp_plan *plan, int count, gp_error *err);

/* The samples in a pixel of the working layout. */
int64_t gp_op_inner(const gp_desc *desc);

/* Fails if what must be held of an output could never fit in memory, before any table is made. */
int gp_op_check_output(const gp_desc *out, const gp_request *request, gp_error *err);

/* Appends a convolve or FFT step over the working layout, with its sizes set and no passes. */
int gp_op_add_convolve(gp_plan *plan, gp_step_kind kind, gp_dtype dtype, gp_step **step,
                       gp_error *err);

/* These are for operations on rows of the last axis. */
gp_dtype gp_op_gives_f32(const void *params, gp_dtype in);
int gp_op_check_rows(const gp_desc *desc, gp_error *err);

/* Appends a step that makes each row `width` floats. gp_plan_convert must follow it. */
int gp_op_add_rows(gp_plan *plan, gp_step_kind kind, const gp_request *request, int64_t width,
                   gp_step **step, gp_error *err);

#endif
