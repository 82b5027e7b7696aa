/* The frames of an animation, drawn one over another as a viewer shows them. */
#ifndef GP_FORMATS_ANIMATION_H
#define GP_FORMATS_ANIMATION_H

#include "src/formats/colour_table.h"

/* What becomes of a frame's rectangle before the next frame is drawn, numbered as in APNG. */
typedef enum gp_disposal { GP_DISPOSE_NONE, GP_DISPOSE_CLEAR, GP_DISPOSE_RESTORE } gp_disposal;

typedef struct gp_frame {
    /* Dense. It has the canvas's type and colours, with or without alpha; or else it has indices
     * into `table`, all of whose entries count, whatever its size. */
    gp_tensor patch;
    gp_colour_table table;
    int64_t x, y;
    bool blends; /* goes over the canvas by its alpha, instead of replacing it */
    gp_disposal disposal;
} gp_frame;

typedef struct gp_animation gp_animation;

/* Fills a zeroed frame with the next one, from the very first, decoding it into `source->samples`.
 * Sets the seconds of `animation->timing`. Returns what gp_members' `next` does. */
typedef int gp_frame_reader(gp_animation *animation, const gp_source *source, gp_frame *frame,
                            gp_error *err);

/* The first member of a format's own struct, which sets the fields from `read_frame` to
 * `has_fallback`, and zeroes the rest. A copy of that struct must be able to read the frames too.
 * Its members are the frames after the first. Unless all frames are asked for, each has the first
 * one's channels, and gains alpha only if some of the canvas shows through. */
struct gp_animation {
    gp_members base;
    gp_frame_reader *read_frame;
    int64_t frames, orientation;
    gp_timing timing;  /* of the first frame, and then of the one that was read last */
    bool has_fallback; /* a picture for viewers of stills, which is read after the frames */

    gp_tensor first;  /* as stored; what the later frames inherit */
    bool alpha_known; /* No frame has alpha unless the first does. */
    gp_buffer profile, canvas, covered;
    gp_buffer indices; /* the one that was last drawn at each pixel, if they are wanted */
    gp_frame last;
    int64_t drawn;
};

/* Whether the source asks for more than the first frame's colours. If so, the tensor will be taken
 * from the canvas, and the reader need not decode it. */
bool gp_animation_draws(const gp_source *source, int64_t frames);

/* Makes the tensor the frame that the source asks for, oriented, and reports and offers the others.
 * `size` is that of the format's struct. The tensor comes with the first frame's shape as stored,
 * and all its metadata. If `draw` is set, its samples and channels are taken from the canvas. */
int gp_animation_read(gp_animation *animation, size_t size, bool draw, const gp_source *source,
                      gp_tensor *tensor, gp_error *err);

/* Reports the frames that the source does not ask for. */
void gp_animation_report(const gp_source *source, int64_t frames, gp_tensor *tensor);

/* The limit on pixels is for all frames together. */
int gp_animation_check_limits(const gp_source *source, int64_t frames, const gp_desc *frame,
                              gp_error *err);

#endif
