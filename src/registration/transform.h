/* What a transform file of ITK, ANTs or elastix holds. */
#ifndef GP_REGISTRATION_TRANSFORM_H
#define GP_REGISTRATION_TRANSFORM_H

#include "src/core/matrix.h"

enum { GP_MAX_CHAIN = 64 }; /* files that lead one to another, or that one command gives */

typedef enum gp_warp_filter {
    GP_WARP_UNSET = -1,
    GP_WARP_NEAREST,
    GP_WARP_LINEAR,
    GP_WARP_CUBIC,
    GP_WARP_BSPLINE,
} gp_warp_filter;

/* Where outputs lie. */
typedef struct gp_grid {
    int axes; /* 0 if there is no such grid */
    int64_t size[GP_MAX_SPATIAL];
    gp_geometry geometry;
} gp_grid;

/* What an elastix file says of resampling, with elastix's defaults for the rest. */
typedef struct gp_resampling {
    bool given;
    gp_grid grid;
    bool ignores_directions;
    gp_warp_filter filter; /* unset if gpuproc lacks it; `unusable_filter` then says why */
    bool mirrors;          /* a linear filter does, at the edges */
    double fill;
    gp_dtype dtype;
    gp_dtype internal; /* what elastix converts its input to */
    char unusable_filter[96];
} gp_resampling;

/* From a point of the output to one of the input, in LPS millimetres. */
typedef struct gp_transform {
    int axes;
    gp_matrix matrix;
    gp_resampling resampling;
} gp_transform;

#endif
