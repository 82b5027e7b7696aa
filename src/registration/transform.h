/* What a transform file of ITK, ANTs, elastix or FSL holds, and how such transforms combine. */
#ifndef GP_REGISTRATION_TRANSFORM_H
#define GP_REGISTRATION_TRANSFORM_H

#include "kernels/steps/warp.h"
#include "src/core/matrix.h"

enum { GP_MAX_CHAIN = 64 }; /* files that lead one to another, or that one command gives */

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

/* A point goes to `matrix` times itself, plus each term's share of that term's vector. The
 * terms' own matrices start from the same point. It owns the terms, but not their grids. */
typedef struct gp_transform {
    gp_matrix matrix;
    int count;
    gp_term *terms;
} gp_transform;

gp_linear gp_linear_part(const gp_matrix *matrix);

/* A transform that adds this term's vector to a point. `to_term` takes the point to the term's
 * own, and the vector is already in the point's units. */
int gp_transform_of_term(gp_transform *transform, gp_term term, const gp_matrix *to_term,
                         gp_error *err);

/* These two change `first`, and leave it as it was if they fail. In the first, a point goes through
 * `first` and then through `second`. In the other, it moves by the sum of what each would add. */
int gp_transform_then(gp_transform *first, const gp_transform *second, gp_error *err);
int gp_transform_add(gp_transform *first, const gp_transform *second, gp_error *err);

void gp_transform_free(gp_transform *transform);

/* From a point of the output to one of the input, in LPS millimetres. Start from a zeroed struct,
 * and free it even after a failure. */
typedef struct gp_registration {
    int axes;
    int64_t count; /* more than 1 for a list, which has a transform for each volume of a series */
    gp_transform *members;
    gp_resampling resampling;
    bool is_fsl; /* The points are then in FSL's scaled voxels. */
} gp_registration;

/* Takes over the transform, even if this fails. */
int gp_registration_append(gp_registration *registration, gp_transform transform, gp_error *err);

/* gp_transform_then for each member. One that is no list goes with each member of the other. */
int gp_registration_then(gp_registration *first, const gp_registration *second, gp_error *err);

bool gp_registration_is_linear(const gp_registration *registration);
void gp_registration_free(gp_registration *registration);

#endif
