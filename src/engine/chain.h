/* Planning: from a command's operations and one kind of input to a graph of steps. */
#ifndef GP_ENGINE_CHAIN_H
#define GP_ENGINE_CHAIN_H

#include "src/core/storage.h"
#include "src/engine/graph.h"
#include "src/ops/common/missing.h"
#include "src/ops/common/op.h"

enum { GP_MAX_OPS = GP_MAX_TENSORS - 1, GP_DTYPE_UNSET = -1 };

/* What is to be done to each input. */
typedef struct gp_operations {
    gp_call calls[GP_MAX_OPS];
    int call_count;
    int channels; /* 1, 3 or 4; 0 to keep an image's own */
    int dtype;
    const char *colour; /* "srgb" or a profile's path; or NULL */
    bool rescale, exact, labels;
    bool standardises; /* The gain and the bias stand for --mean and --std, which give floats. */
    gp_missing_choice missing;
    gp_numbers gain, bias;
    gp_background background;
    const char *out_layout; /* or NULL */
} gp_operations;

/* The first link makes the input dense and sets its colours and channels. A link for each operation
 * follows. The last one fits the result to its destination. Each is a group of the graph. */
enum { GP_MAX_LINKS = GP_MAX_OPS + 2 };

typedef struct gp_link {
    int64_t in_bytes;
    gp_plan plan;

    /* Its side tensor's place among the graph's inputs or outputs, or 0 if the graph has none. */
    int side_input, side_output;
    gp_plan *side_plan; /* from its side output to that one's destination, or NULL */
} gp_link;

/* What only the input's samples can show to be wrong with a chain. */
typedef enum gp_sample_check {
    GP_CHECK_NOTHING,
    GP_CHECK_NOT_A_MASK, /* 16-bit greys become 8-bit, which would wipe out small class numbers. */
    GP_CHECK_LABELS_FIT, /* The output's type cannot hold every value of the input's. */
} gp_sample_check;

typedef struct gp_chain {
    gp_desc in, out;
    gp_view view;
    gp_reduction reduction;
    bool two_level;
    const gp_storage *storage;
    double white; /* what an image's white becomes, before the gain; 0 for other inputs */
    int64_t colour_serial;
    gp_sample_check check; /* that the input must pass */
    bool exact;            /* All of it is under the same-bytes rule. */
    int count;
    gp_link *links;
    gp_graph graph; /* The main input and the main output are the first. */
} gp_chain;

/* Whether the operation is a solver. Its chain describes the results, and has no steps. */
bool gp_operations_solve(const gp_operations *ops);

/* Whether an operation makes rows of numbers out of its input, which is then no picture. */
bool gp_operations_make_rows(const gp_operations *ops);

/* The library that any of them imitates. It decides how pictures are read. */
gp_like gp_operations_like(const gp_operations *ops);

/* What the operations make of an input's dtype. */
gp_dtype gp_chain_dtype(const gp_operations *ops, gp_dtype in, bool labels);

/* `destinations` has the main one, and then one for each operation, which is zeroed unless its side
 * output is wanted. Fails if a destination cannot hold its result. Free the chain even then. */
int gp_chain_plan(gp_chain *chain, const gp_operations *ops, const gp_tensor *in,
                  const gp_destination destinations[GP_MAX_TENSORS], gp_error *err);

/* Whether the chain was planned for an input and a main destination like these. */
bool gp_chain_suits(const gp_chain *chain, const gp_tensor *in, const gp_destination *destination);

/* Whether the output is the upright input, sample for sample. */
bool gp_chain_is_identity(const gp_chain *chain);

void gp_chain_free(gp_chain *chain);

#endif
