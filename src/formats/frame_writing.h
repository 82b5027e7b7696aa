/* What the writers of animations share: which part of a frame to store, and for how many ticks. */
#ifndef GP_FORMATS_FRAME_WRITING_H
#define GP_FORMATS_FRAME_WRITING_H

#include "kernels/base/buffer.h"
#include "kernels/base/size.h"
#include "src/formats/format.h"

/* A rectangle of a picture. */
typedef struct gp_region {
    gp_range x, y;
} gp_region;

gp_region gp_region_whole(const gp_desc *desc);

/* Where a row of the region starts in dense samples, in bytes. */
int64_t gp_region_offset(gp_region region, const gp_desc *desc, int64_t row);

/* The least region outside which a frame equals the one before, or the whole frame if `previous`
 * is empty. It is never empty itself, since a frame needs a pixel. */
gp_region gp_frame_changes(const gp_buffer *previous, const gp_tensor *frame);

/* Makes a copy of this frame the previous one. */
int gp_frame_remember(gp_buffer *previous, const gp_tensor *frame, gp_error *err);

/* A frame's delay in whole ticks, of which a second has `rate`. `*owed` starts at 0, and carries
 * the rounding from frame to frame, so that the animation keeps its length. */
int64_t gp_frame_ticks(const gp_tensor *frame, int rate, int64_t most, double *owed);

/* A format's `write`, where its `write_frames` also takes a still picture. */
int gp_write_as_one_frame(gp_frames_starter *start, FILE *file, const gp_tensor *tensor,
                          const gp_write_options *options, gp_error *err);

#endif
