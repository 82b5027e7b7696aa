/* What the files of `resize` share. */
#ifndef GP_OPS_RESIZE_RESIZE_H
#define GP_OPS_RESIZE_RESIZE_H

#include "src/ops/common/op.h"
#include "src/ops/resize/filter.h"

enum { GP_RESIZE_UNSET = -1 }; /* a filter or a rounding that was not given */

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
    int fit, filter, coords, rounding;
    double cubic_a; /* NaN if it was not given */
    bool no_enlarge, no_antialias, linear_light;
} gp_resize_params;

/* With the defaults filled in. */
gp_filter gp_resize_filter(const gp_resize_params *params);

/* What becomes of one spatial axis. */
typedef struct gp_resize_axis {
    int index; /* among the tensor's axes */
    gp_sampling sampling;
    gp_range canvas; /* the output, in resized indices; it pads where it reaches beyond them */
} gp_resize_axis;

/* Fills x, y and z, and returns how many of them the input has. It may have come reduced. */
int gp_resize_axes(const gp_resize_params *params, const gp_desc *in, const gp_reduction *reduction,
                   gp_resize_axis axes[GP_MAX_SPATIAL], gp_error *err);

int64_t gp_resize_allow_reduction(const void *params, const gp_desc *in);

/* Updates the spacing and origin so that the output stays where the input was. */
void gp_resize_place(const gp_resize_axis *axes, int count, gp_geometry *geometry);

int gp_resize_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
