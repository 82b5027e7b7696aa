/* A plan is the list of steps that does one operation on one shape of input. */
#ifndef GP_OPS_COMMON_PLAN_H
#define GP_OPS_COMMON_PLAN_H

#include "kernels/steps/step.h"
#include "src/ops/common/background.h"

enum { GP_MAX_STEPS = 20 };

/* What the run asks of an operation, beyond the operation's own options. */
typedef struct gp_request {
    gp_dtype dtype;        /* of the output */
    gp_numbers gain, bias; /* none, one, or one for each channel */
    double factor;         /* if not 0, it multiplies the gains */
    gp_background background;
    bool wide;              /* The gains apply in float64. */
    bool exact;             /* only methods under the same-bytes rule */
    bool ends_short;        /* The run's result has 8 or 16 bits to a sample. */
    bool two_level;         /* The input's file had one bit for each pixel. */
    bool streams;           /* the output need not be held whole */
    gp_reduction reduction; /* of the input; only as far as the operation allowed */
    const gp_colour_conversion *to_linear, *from_linear; /* NULL if the curve is sRGB's */
} gp_request;

bool gp_request_has_gains(const gp_request *request);

/* Where a step's input comes from. A number above 0 counts the plan's steps from 1. */
enum { GP_FROM_SIDE_FILE = -1, GP_FROM_PLAN_INPUT };

/* Starts with no steps and `out` describing the input; each step then updates `out`. */
typedef struct gp_plan {
    gp_desc out;
    const char *method; /* for the report */
    /* What a side output has for each row of the input. With 0 samples it has one, and no axis. */
    gp_row_type side;
    double solving_ns; /* one core's time for a solver's work */
    gp_step steps[GP_MAX_STEPS];
    int sources[GP_MAX_STEPS][GP_MAX_PORTS];
    int count;
    int head;   /* the source that `out` describes; in a finished plan, the last step */
    bool exact; /* under the same-bytes rule */
} gp_plan;

/* A result that later steps can go back to, or take as a second input. */
typedef struct gp_branch {
    int source;
    gp_desc desc;
} gp_branch;

gp_branch gp_plan_branch(const gp_plan *plan);

/* Makes the next step read this branch. */
void gp_plan_resume(gp_plan *plan, const gp_branch *branch);

void gp_plan_free(gp_plan *plan);

/* Appends a step that reads `plan->out` and writes `out`, with nothing but the dtypes set. Fails if
 * `out` is too large. */
int gp_plan_add(gp_plan *plan, gp_step_kind kind, const gp_desc *out, int64_t row_samples,
                gp_step **step, gp_error *err);

/* Zeroed memory for a step's table. */
void *gp_plan_table(int64_t count, size_t item_size, gp_error *err);

/* Gives the plan's last step the request's gain and bias. They reach alpha only if they have a
 * number for it. */
int gp_plan_gains(gp_plan *plan, const gp_request *request, gp_error *err);

/* The value that marks a sample as missing, or NaN if no number does. */
double gp_desc_missing(const gp_desc *desc);

/* The same samples in another type. A missing value that the type cannot hold becomes NaN, or the
 * nearest integer. NaN itself becomes a plain 0 among integers. */
gp_desc gp_desc_converted(const gp_desc *desc, gp_dtype dtype);

/* Appends a wide conversion, with its alpha and its missing values set from the descriptions.
 * `second` is NULL unless the adjustment has a second input. */
int gp_plan_adjust(gp_plan *plan, gp_adjustment adjustment, const gp_branch *second,
                   const gp_desc *out, gp_wide_convert **convert, gp_error *err);

/* Applies the request's dtype, gain and bias, if they change anything. */
int gp_plan_convert(gp_plan *plan, const gp_request *request, gp_error *err);
bool gp_plan_would_convert(const gp_plan *plan, const gp_request *request);

/* Changes a dense image to 1, 3 or 4 channels, unless it has just those. Its channels come last, or
 * it has no such axis. Where alpha is dropped, `background` has a value for each colour of the
 * result; all three are read. */
int gp_plan_channels(gp_plan *plan, int to, const double background[3], gp_error *err);

/* Makes input that is stored as `view` dense, if it is not. */
int gp_plan_dense(gp_plan *plan, const gp_view *view, gp_error *err);

/* Reorders the axes, if they are not in this order. `layout` has the same letters. */
int gp_plan_layout(gp_plan *plan, const char *layout, gp_error *err);

/* Output index i of an axis takes input indices[i], or the background where that is negative. */
typedef struct gp_pick {
    int64_t count;
    const int64_t *indices; /* NULL keeps the whole axis */
} gp_pick;

/* One pick for each axis. `fill` has a value for each channel, and may be NULL if no index is
 * negative. */
int gp_plan_pick(gp_plan *plan, const gp_pick *picks, const double *fill, gp_error *err);

/* Takes a value for each channel of `desc` through the request's gain and bias. */
void gp_request_apply_gains(const gp_request *request, const gp_desc *desc, double *values);

#endif
