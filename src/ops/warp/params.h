/* What the files of `warp` share. */
#ifndef GP_OPS_WARP_WARP_H
#define GP_OPS_WARP_WARP_H

#include "src/ops/common/border.h"
#include "src/ops/common/op.h"
#include "src/registration/transform.h"

/* In the order of gp_warp_filter, ending with NULL. */
extern const char *const gp_warp_filters[];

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

/* However the options put it. */
typedef struct gp_warp_map {
    gp_grid out;
    gp_matrix matrix; /* from an output's index to the input's */
} gp_warp_map;

int gp_warp_find_map(const gp_warp_params *params, const gp_desc *in, gp_warp_map *map,
                     gp_error *err);

int gp_warp_plan(const void *opaque, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
