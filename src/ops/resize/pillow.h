/* `resize --like`: the steps that give the bytes of Pillow 13's Image.resize. */
#ifndef GP_OPS_RESIZE_PILLOW_H
#define GP_OPS_RESIZE_PILLOW_H

#include "src/ops/resize/size.h"

/* Fails unless the input is what Pillow resizes as bytes. */
int gp_pillow_check(const gp_desc *in, const gp_resize_axis *axes, int count, gp_error *err);

/* Makes the canvases of x and y, which lie within the resized picture. */
int gp_pillow_plan(const gp_filter *filter, const gp_resize_axis axes[2], gp_plan *plan,
                   gp_error *err);

#endif
