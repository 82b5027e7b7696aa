/* What the options of `resize` say. */
#ifndef GP_OPS_RESIZE_PARAMS_H
#define GP_OPS_RESIZE_PARAMS_H

#include "src/ops/common/op.h"
#include "src/ops/resize/filter.h"

#include <math.h>

enum { GP_RESIZE_UNSET = -1 }; /* a fit, a filter or a rounding that was not given */

enum { GP_FIT_STRETCH, GP_FIT_INSIDE, GP_FIT_OUTSIDE, GP_FIT_COVER, GP_FIT_PAD };

enum {
    GP_COORDS_UNSET = -1,
    GP_COORDS_HALF_PIXEL,
    GP_COORDS_PYTORCH_HALF_PIXEL,
    GP_COORDS_ALIGN_CORNERS,
    GP_COORDS_ASYMMETRIC
};

typedef struct gp_crop {
    gp_sides size;
    bool placed; /* otherwise centred */
    int64_t corner[GP_MAX_SPATIAL];
} gp_crop;

typedef struct gp_resize_params {
    gp_sides size;
    gp_ratios scale, spacing, step, offset;
    gp_crop crop;
    int fit, filter, coords, rounding, like;
    double cubic_a; /* NaN if it was not given */
    bool no_enlarge, no_antialias, linear_light;
} gp_resize_params;

extern const gp_resize_params gp_resize_defaults;

gp_option_parser gp_parse_crop; /* gp_crop */

/* With the defaults filled in. */
static inline gp_filter gp_resize_filter(const gp_resize_params *params) {
    const gp_filter_kind usual = params->like == GP_LIKE_PILLOW        ? GP_FILTER_CUBIC
                                 : params->like == GP_LIKE_TORCHVISION ? GP_FILTER_LINEAR
                                                                       : GP_FILTER_LANCZOS3;
    return (gp_filter){params->filter == GP_RESIZE_UNSET ? usual : (gp_filter_kind)params->filter,
                       isnan(params->cubic_a) ? -0.5 : params->cubic_a,
                       !params->no_antialias && !params->step.count, false, false};
}

#endif
