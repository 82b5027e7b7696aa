/* Grids of vectors: checking them, keeping them for a job, and making transforms of them. */
#ifndef GP_REGISTRATION_FIELD_H
#define GP_REGISTRATION_FIELD_H

#include "src/core/operand.h"
#include "src/registration/transform.h"

/* A list that owns the memory and the files of grids. NULL is the empty list. */
typedef struct gp_grid_store gp_grid_store;

void gp_grid_store_free(gp_grid_store **store);

/* A dense grid of these sizes, without values. A vector takes `lanes` samples, or 1 if planar. */
gp_vector_grid gp_dense_grid(int axes, const int64_t *size, gp_dtype dtype, int lanes);

/* Takes over `values`, or else the grid's file, even if this fails. It finds the grid's extremes,
 * and fails if a value is not finite. */
int gp_grid_keep(gp_grid_store **store, gp_vector_grid *grid, gp_buffer *values, gp_error *err);

/* Keeps an operand's tensor as a grid, and takes over any file that it was left in. The components
 * are its channels, or its last axis. */
int gp_grid_of_operand(gp_grid_store **store, const gp_operand *operand, gp_vector_grid *grid,
                       gp_error *err);

/* A transform from a displacement field, which is interpolated with order 0 or 1. As in ITK it
 * reaches half a voxel beyond its outer ones, and is 0 from there on. */
int gp_field_transform(gp_transform *transform, const gp_vector_grid *grid, int order,
                       const gp_matrix *to_world, gp_error *err);

/* A B-spline, as ITK and elastix store one. */
typedef struct gp_spline_source {
    int axes, order;
    double size[GP_MAX_SPATIAL]; /* not yet checked */
    gp_matrix to_world;
    const double *parameters; /* all the x components, then those of y and z */
    int64_t count;
    bool includes_end; /* ITK's includes its far edge, and elastix's does not. */
} gp_spline_source;

/* Fails unless the sizes are whole numbers from `least` on, and there are `count` components. */
int gp_check_grid_size(int axes, const double *given, int least, int64_t count, int64_t *size,
                       gp_error *err);

int gp_spline_transform(gp_grid_store **store, gp_transform *transform,
                        const gp_spline_source *source, gp_error *err);

/* A displacement field in NIfTI or MetaImage, placed as ITK reads it. Like gp_grid_of_operand, it
 * takes over the operand's file. */
int gp_field_of_volume(gp_grid_store **store, const gp_operand *operand, int order, bool directed,
                       gp_registration *registration, gp_error *err);

#endif
