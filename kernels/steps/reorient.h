/* GP_STEP_REORIENT turns the vector or the symmetric matrix in each output of a warp, by how the
 * deformation moves that output's neighbourhood. kernels/math/wide/reorient.h has the arithmetic.
 */
#ifndef GP_KERNELS_STEPS_REORIENT_H
#define GP_KERNELS_STEPS_REORIENT_H

#include "kernels/steps/warp.h"

/* What a motion M does to a pixel's channels. R is the orthogonal factor of M. */
typedef enum gp_reorientation {
    GP_STRETCH_VECTOR, /* M v */
    GP_ROTATE_VECTOR,  /* R v */
    GP_ROTATE_MATRIX,  /* R T R', where the channels are the rows of T's lower triangle */
} gp_reorientation;

/* Both sides are [images][z][y][x][inner] of one float type, and there are no gains. */
typedef struct gp_reorient {
    gp_warp grid; /* for the sizes and the deformation; a constant border's fill is not turned */
    gp_reorientation how;

    /* From the components' frame to a step in the input's indices, and from a step in the output's
     * back to that frame. */
    gp_linear from_frame, to_frame;
    bool has_missing; /* as in gp_mix */
    double missing;
} gp_reorient;

#endif
