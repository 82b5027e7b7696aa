/* The checks and steps that several operations' plans share. */
#ifndef GP_OPS_COMMON_PLANNING_H
#define GP_OPS_COMMON_PLANNING_H

#include "src/ops/common/plan.h"

/* Which axis of `desc` is x, y and z. Returns how many there are, or fails if the layout is unknown
 * or its spatial axes are not w, hw or dhw. */
int gp_op_spatial_axes(const gp_desc *desc, int axes[GP_MAX_SPATIAL], gp_error *err);

/* Puts the `count` spatial axes in order, followed by nothing but the channels, as the filtering
 * steps want them. */
int gp_op_working_layout(gp_plan *plan, int count, gp_error *err);

/* Returns to the input's order of axes. An axis of channels that it lacked stays last. */
int gp_op_restore_layout(gp_plan *plan, const gp_desc *in, gp_error *err);

/* A pixel's height over its width; exactly 1 if that is unknown, or is within a hundredth of 1. */
double gp_op_pixel_aspect(const gp_resolution *resolution);

/* The samples in a pixel of the working layout. */
int64_t gp_op_inner(const gp_desc *desc);

/* Fails if what must be held of an output could never fit in memory, before any table is made. */
int gp_op_check_output(const gp_desc *out, const gp_request *request, gp_error *err);

/* Appends a convolve or FFT step over the working layout, with its sizes set and no passes. */
int gp_op_add_convolve(gp_plan *plan, gp_step_kind kind, gp_dtype dtype, gp_step **step,
                       gp_error *err);

/* Fails if the samples are labels. `what` is the option or the operation that would mix them. */
int gp_op_check_mixable(const gp_desc *desc, const char *what, gp_error *err);

/* Fails if the labels are a picture's colours, whose channels would vote apart. */
int gp_op_check_votable(const gp_desc *desc, gp_error *err);

/* These are for operations on rows of the last axis. */
gp_dtype gp_op_gives_f32(const void *params, gp_dtype in, bool labels);
int gp_op_check_rows(const gp_desc *desc, gp_error *err);

/* Appends a step that makes each row `width` floats. gp_plan_convert must follow it. */
int gp_op_add_rows(gp_plan *plan, gp_step_kind kind, const gp_request *request, int64_t width,
                   gp_step **step, gp_error *err);

#endif
