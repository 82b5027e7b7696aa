/* From the options of `resize` and the input's shape to each axis's size, positions and crop. */
#ifndef GP_OPS_RESIZE_SIZE_H
#define GP_OPS_RESIZE_SIZE_H

#include "src/ops/common/plan.h"
#include "src/ops/resize/params.h"

/* What becomes of one spatial axis. */
typedef struct gp_resize_axis {
    int index;      /* among the tensor's axes */
    double spacing; /* the one that --spacing fixes, or 0 */
    gp_sampling sampling;
    gp_range canvas; /* the output, in resized indices; it pads where it reaches beyond them */
} gp_resize_axis;

/* One number stands for a square where there are two axes. */
gp_sides gp_sides_for(gp_sides sides, int axes);

/* Fills x, y and z, and returns how many of them the input has. It may have come reduced. */
int gp_resize_axes(const gp_resize_params *params, const gp_desc *in, const gp_reduction *reduction,
                   gp_resize_axis axes[GP_MAX_SPATIAL], gp_error *err);

int64_t gp_resize_allow_reduction(const void *params, const gp_desc *in);

/* Updates the spacing and origin so that the output stays where the input was, and notes which
 * axes have changed. */
void gp_resize_geometry(const gp_resize_axis *axes, int count, gp_desc *desc);

/* Updates a resolution whose x and y differ, so that the page keeps its shape. Square pixels stay
 * square, since the user then means to stretch the picture. */
void gp_resize_resolution(const gp_resize_axis *axes, int count, gp_resolution *resolution);

#endif
