/* What the options of `warp` say. */
#ifndef GP_OPS_WARP_PARAMS_H
#define GP_OPS_WARP_PARAMS_H

#include "src/ops/common/border.h"
#include "src/ops/warp/offset_cache.h"
#include "src/registration/field.h"

/* The --transform and --inverse options, in their order. */
typedef struct gp_transform_list {
    int count;
    const char *paths[GP_MAX_CHAIN];
    bool inverse[GP_MAX_CHAIN];
    bool inverse_first; /* before any --transform, so it is for --matrix */
} gp_transform_list;

typedef struct gp_warp_params {
    gp_numbers rotate, zoom, translate, lens;
    const char *matrix, *map, *flow, *reference, *field_out;
    gp_transform_list transforms;
    gp_sides size;
    bool expand, antialias, no_antialias;
    int filter;
    gp_border_choice border;

    /* Once loaded. */
    gp_registration given; /* It has no axes for a motion, and only --transform is in space. */
    gp_desc reference_desc;
    gp_grid_store *grids;
    gp_offset_cache *offsets; /* NULL if all that is given is linear */
    bool several_inputs;
} gp_warp_params;

/* Whether what is given counts in pixels, whatever the input's place in space. */
static inline bool gp_warp_is_in_pixels(const gp_warp_params *params) {
    return params->given.axes && !params->transforms.count;
}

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
