/* The frames of an animation, drawn one over another as a viewer shows them. */
#ifndef GP_FORMATS_ANIMATION_H
#define GP_FORMATS_ANIMATION_H

#include "src/formats/source.h"

/* What becomes of a frame's rectangle before the next frame is drawn, numbered as in APNG. */
typedef enum gp_disposal { GP_DISPOSE_NONE, GP_DISPOSE_CLEAR, GP_DISPOSE_RESTORE } gp_disposal;

typedef struct gp_frame {
    gp_tensor patch; /* dense, with the canvas's type and colours, and with or without alpha */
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
 * `has_fallback`, and zeroes the rest. Its members are the frames after the first. Each has the
 * first one's channels, and gains alpha only if some of the canvas shows through. */
struct gp_animation {
    gp_members base;
    gp_frame_reader *read_frame;
    int64_t frames, orientation;
    gp_timing timing;  /* of the first frame, and then of the one that was read last */
    bool has_fallback; /* a picture for viewers of stills, which is read after the frames */

    gp_desc desc;
    gp_buffer profile, canvas, covered;
    size_t profile_size;
    gp_frame last;
    bool started;
};

/* Makes the tensor the first frame, upright, and reports and offers the others. `size` is that of
 * the format's struct. The tensor comes with the first frame's shape as stored, and its profile. If
 * `draw` is set, that frame's samples and channels are then taken from the canvas. */
int gp_animation_read(gp_animation *animation, size_t size, bool draw, const gp_source *source,
                      gp_tensor *tensor, gp_error *err);

#endif
