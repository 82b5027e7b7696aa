/* The table of operations. */
#ifndef GP_OPS_COMMON_OP_H
#define GP_OPS_COMMON_OP_H

#include "src/core/operand.h"
#include "src/core/storage.h"
#include "src/core/stream.h"
#include "src/ops/common/option.h"
#include "src/ops/common/plan.h"
#include "src/ops/common/solver.h"

/* A file that holds an operation's second input or output, and is read or written piece by piece.
 */
typedef struct gp_side_file {
    const char *option;   /* that names it, with its dashes */
    const char *argument; /* NULL if there is none */
    bool is_output;
    gp_dtype dtype; /* that the step reads, or that an output usually has */
} gp_side_file;

/* What an operation's weights add up to. Unless that is 1, results leave the input's range. */
typedef enum gp_weight_sum { GP_SUM_ONE, GP_SUM_ZERO, GP_SUM_OTHER } gp_weight_sum;

/* The library whose very bytes an operation is to give. */
typedef enum gp_like { GP_LIKE_NONE = -1, GP_LIKE_PILLOW, GP_LIKE_TORCHVISION } gp_like;

typedef struct gp_op {
    const char *name;
    const char *summary;
    const char *const *examples; /* arguments after the name, ending with NULL */

    const gp_option *options;
    const void *defaults; /* the struct that the options fill */
    size_t params_size;
    bool on_rows;    /* of the last axis, whatever the layout */
    bool only_moves; /* It makes no new values, so it needs no wider type between operations. */

    /* Refuses options that contradict each other, with GP_EUSAGE, before any file is read. */
    int (*check)(const void *params, bool exact, gp_error *err);

    /* Optional: reads what the options name, once for the job. Unload even if it fails. */
    int (*load)(void *params, gp_operand_reader *reader, gp_error *err);
    void (*unload)(void *params);

    /* Optional: the output's dtype where the run asks for none. Otherwise it is the input's. */
    gp_dtype (*dtype)(const void *params, gp_dtype in, bool labels);

    /* Optional, once it is loaded. Otherwise the sum is 1. */
    gp_weight_sum (*weight_sum)(const void *params);

    /* Adds the steps for the input that `plan->out` describes, which has at least one sample. */
    int (*plan)(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

    /* For a solver, which must be a job's only operation. */
    int (*solve)(const void *params, gp_solving *solving, gp_error *err);

    /* Optional: whether the options may show --background. */
    bool (*pads)(const void *params);

    /* Optional: whether the options ask for the nearest sample, which never mixes two. */
    bool (*picks_nearest)(const void *params);

    /* Optional: whether the options have a meaning only on a volume. */
    bool (*needs_slices)(const void *params);

    /* Optional: whether the options ask to filter in linear light. */
    bool (*in_linear_light)(const void *params);

    /* Optional. Such a library also has its own way of reading a picture. */
    gp_like (*like)(const void *params);

    /* Optional, for --fast: how many times smaller this image may come. */
    int64_t (*allow_reduction)(const void *params, const gp_desc *in);

    /* For an operation that has a second input or output. */
    gp_side_file (*side_file)(const void *params);

    /* For a side file that is read. The first fails unless the file can give so many samples. The
     * second checks these of its samples, and gives them in the side file's dtype. */
    int (*check_side)(const void *params, const gp_desc *desc, bool is_text, int64_t samples,
                      gp_error *err);
    int (*convert_side)(const void *params, gp_dtype dtype, const void *in, gp_range samples,
                        void *out, gp_error *err);

    /* For a side output that depends on the input's description alone, so that no step makes it.
     * The first describes it as `holds` would store it, and the second gives all its samples. */
    int (*describe_side)(const void *params, const gp_desc *in, const gp_storage *holds,
                         gp_desc *desc, gp_error *err);
    int (*put_side)(const void *params, const gp_desc *in, const gp_desc *desc,
                    gp_tensor_sink *sink, gp_error *err);

    /* Optional: told before `check` that the job names no input. */
    void (*go_without_input)(void *params);

    /* Optional: whether the options stand in for an input file, and any range of its samples. */
    bool (*describe_input)(const void *params, gp_desc *desc);
    void (*make_input)(const void *params, gp_range samples, void *out);
    const char *making_option, *made_name; /* for messages, and for the result in a folder */
} gp_op;

/* Ends with NULL. */
extern const gp_op *const gp_ops[];

/* An operation with its options filled in. These stand in for the hooks that it lacks. */
typedef struct gp_call {
    const gp_op *op;
    void *params;
} gp_call;

gp_dtype gp_call_dtype(const gp_call *call, gp_dtype in, bool labels);
gp_weight_sum gp_call_weight_sum(const gp_call *call);
gp_side_file gp_call_side_file(const gp_call *call);
gp_like gp_call_like(const gp_call *call);
bool gp_call_makes_input(const gp_call *call);

#endif
