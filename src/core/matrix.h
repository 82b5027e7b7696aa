/* Maps of points in up to three dimensions, as matrices on x, y, z, 1. */
#ifndef GP_CORE_MATRIX_H
#define GP_CORE_MATRIX_H

#include "src/core/tensor.h"

enum { GP_SHIFT = GP_MAX_SPATIAL }; /* the column of the offset, and the row of the divisor */

/* An axis that the points lack is left as it is. */
typedef struct gp_matrix {
    double at[GP_SHIFT + 1][GP_SHIFT + 1];
} gp_matrix;

gp_matrix gp_matrix_identity(void);
gp_matrix gp_matrix_shift(const double by[GP_MAX_SPATIAL]);

/* A point goes through `first`, and then through `second`. */
gp_matrix gp_matrix_then(gp_matrix first, gp_matrix second);

/* The same map with `centre` in the place of the origin. */
gp_matrix gp_matrix_about(gp_matrix matrix, const double centre[GP_MAX_SPATIAL]);

/* The right-handed rotation about an axis, by pi times `half_turns`. */
gp_matrix gp_matrix_rotation(int axis, double half_turns);

/* The rotation by a unit quaternion x, y, z, w. */
gp_matrix gp_matrix_quaternion(const double q[4]);

/* From a voxel's index to its place. */
gp_matrix gp_matrix_of_geometry(const gp_geometry *geometry, int axes);

/* gp_geometry_or_unit, as ITK reads the header. */
gp_geometry gp_geometry_in_itk(const gp_geometry *geometry);

/* gp_geometry_or_unit, for use in this many dimensions. A slice that stands on edge has no place in
 * the x, y plane, and is taken to lie flat. */
gp_geometry gp_geometry_flat(const gp_geometry *geometry, int axes);

/* The same with its axes along the coordinates' own. */
gp_geometry gp_geometry_undirected(const gp_geometry *geometry);

bool gp_matrix_is_projective(const gp_matrix *matrix);

double gp_matrix_determinant(const gp_matrix *matrix);

/* Also if it is not finite, or if rounding could be all that its determinant is. */
bool gp_matrix_is_singular(const gp_matrix *matrix);
bool gp_geometry_is_singular(const gp_geometry *geometry, int axes);

gp_matrix gp_matrix_inverse(const gp_matrix *matrix);

/* From the index of a sample to the place in the chain's input that it shows. It has NaN if no
 * affine map does that. */
gp_matrix gp_desc_to_input(const gp_desc *desc);

/* Notes one more operation, whose matrix goes from its output to its input. It is NULL for a
 * deformation. */
void gp_desc_follow(gp_desc *desc, const gp_matrix *matrix);

/* Does not divide by `out[GP_SHIFT]`. */
void gp_matrix_apply(const gp_matrix *matrix, const double point[GP_MAX_SPATIAL],
                     double out[GP_SHIFT + 1]);

#endif
