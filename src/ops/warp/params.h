/* What the options of `warp` say. */
#ifndef GP_OPS_WARP_PARAMS_H
#define GP_OPS_WARP_PARAMS_H

#include "src/ops/common/border.h"
#include "src/registration/transform.h"

/* The --transform and --inverse options, in their order. */
typedef struct gp_transform_list {
    int count;
    const char *paths[GP_MAX_CHAIN];
    bool inverse[GP_MAX_CHAIN];
    bool inverse_first; /* before any --transform, so it is for --matrix */
} gp_transform_list;

typedef struct gp_warp_params {
    gp_numbers rotate, zoom, translate;
    const char *matrix, *reference;
    gp_transform_list transforms;
    gp_sides size;
    bool expand;
    int filter;
    gp_border_choice border;

    /* Once loaded. */
    gp_transform given; /* --matrix on indices, or all the --transform files; or of 0 axes */
    gp_desc reference_desc;
} gp_warp_params;

/* With the default filled in. */
static inline gp_warp_filter gp_warp_filter_of(const gp_warp_params *params) {
    const gp_resampling *file = &params->given.resampling;
    return params->filter != GP_WARP_UNSET ? params->filter
           : file->given                   ? file->filter
                                           : GP_WARP_LINEAR;
}

/* Whether --border leaves it to --background what lies beyond the edges. */
static inline bool gp_warp_takes_background(const gp_warp_params *params) {
    return params->border.mode == GP_BORDER_CONSTANT && !params->border.has_value;
}

#endif
