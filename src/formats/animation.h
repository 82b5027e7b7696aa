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
 * Returns what gp_members' `next` does. */
typedef int gp_frame_reader(gp_animation *animation, const gp_source *source, gp_frame *frame,
                            gp_error *err);

/* The first member of a format's own struct. Its members are the frames after the first. One has
 * the first one's channels, and gains alpha only if some of the canvas shows through. */
struct gp_animation {
    gp_members base;
    gp_frame_reader *read_frame;
    gp_desc desc;
    int64_t orientation;
    gp_buffer profile, canvas, covered;
    size_t profile_size;
    gp_frame last;
    bool started;
};

/* Allocates a format's struct of `size` bytes, and zeroes its own fields. `first` gives the shape
 * and the profile of the first frame, before it is turned upright. Returns NULL on failure. */
gp_animation *gp_animation_create(size_t size, gp_frame_reader *read_frame, const gp_tensor *first,
                                  int64_t orientation, gp_error *err);

/* Draws the next frame, starting with the first, and fills a zeroed tensor with the canvas. */
int gp_animation_show(gp_animation *animation, const gp_source *source, gp_tensor *tensor,
                      gp_error *err);

/* Reports the frames after the first, if there are any, and warns of them. */
void gp_animation_omit(const gp_source *source, int64_t frames, gp_tensor *first);

#endif
