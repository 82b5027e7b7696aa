/* Resampling filters, and the tables of taps that they give. */
#ifndef GP_OPS_RESIZE_FILTER_H
#define GP_OPS_RESIZE_FILTER_H

#include "kernels/base/error.h"
#include "kernels/base/ratio.h"
#include "kernels/steps/step.h"

typedef enum gp_filter_kind {
    GP_FILTER_NEAREST,
    GP_FILTER_BOX,
    GP_FILTER_LINEAR,
    GP_FILTER_CUBIC,
    GP_FILTER_MITCHELL,
    GP_FILTER_LANCZOS3,
    GP_FILTER_HAMMING,
    GP_FILTER_MKS2013,
    GP_FILTER_MKS2021
} gp_filter_kind;

typedef enum gp_rounding { GP_ROUND_UP, GP_ROUND_DOWN, GP_ROUND_FLOOR, GP_ROUND_CEIL } gp_rounding;

/* In the order of the enums, ending with NULL. */
extern const char *const gp_filter_names[], *const gp_rounding_names[];

typedef struct gp_filter {
    gp_filter_kind kind;
    double cubic_a;
    /* Widen when shrinking, and cut and renormalise at the edges. Otherwise indices clamp. */
    bool antialias;
    /* Round weights to GP_FIXED_ONEths, in windows short enough to lose under a quarter of an 8-bit
     * level by it. */
    bool fixed_point;
    bool wide; /* The weights are float64. */
} gp_filter;

/* A filter's width, and its weight at a distance of up to half that, before any widening. */
int gp_filter_diameter(gp_filter_kind kind);
double gp_filter_weight(const gp_filter *filter, double distance);

/* `out` samples taken from `in`: output i lies at input position (step * i + offset) / den. */
typedef struct gp_sampling {
    int64_t in, out;
    gp_wide step, offset, den;
    bool widens_by_step; /* Antialiasing goes by the step, and not by the ratio of the sides. */
} gp_sampling;

/* Whether every output lies on the input of the same index. */
bool gp_sampling_is_identity(const gp_sampling *sampling);

int64_t gp_sampling_nearest(const gp_sampling *sampling, gp_rounding rounding, int64_t output);

/* The sampling repeats after so many outputs, with whole inputs between. */
gp_wide gp_sampling_period(const gp_sampling *sampling);

/* The inputs that these outputs' taps lie within. They start at a multiple of GP_RUN if the axis is
 * steep. */
gp_range gp_filter_inputs(const gp_filter *filter, const gp_sampling *sampling, gp_range outputs);

/* The taps of these outputs, which do not depend on the range, as an axis that has only `inputs`.
 * An identity is copied whatever the filter. The tables are the caller's to free, even on failure.
 */
int gp_filter_axis(const gp_filter *filter, const gp_sampling *sampling, gp_range outputs,
                   gp_range inputs, gp_axis *axis, gp_error *err);

#endif
