/* The slice of each frame that has the largest error, and the map between them, as 8-bit pictures.
 */
#ifndef GP_COMPARE_OUTPUT_SLICE_H
#define GP_COMPARE_OUTPUT_SLICE_H

#include "src/compare/measure/scores.h"
#include "src/compare/output/axes.h"

/* A frame that could not be read is not `present`. `map` is NULL unless they have one shape. */
typedef struct gp_preview_subject {
    gp_frames *frames;
    bool present[GP_SIDES];
    const gp_score_map *map;
    const gp_errors *errors;
} gp_preview_subject;

/* Where a slice's samples lie. */
typedef struct gp_slice {
    const gp_tensor *tensor; /* or NULL */
    gp_drawn_axes on;
    int64_t first, strides[3]; /* along x, y and the channels */
    int64_t pixels;            /* The last line of a wrapped axis may be short. */
    double black, white;
    bool light;
} gp_slice;

typedef struct gp_slices {
    gp_slice of[GP_SIDES];
    int64_t size[2], worst[2];
    const char *legend, *levels; /* what the map and the pictures show */

    /* 0 where they are alike and 1 where an error is tolerated. The rest rises with the error. It
     * may be empty. */
    gp_buffer map;
} gp_slices;

/* False if the frames cannot be held whole, or are empty. Close them even then. */
bool gp_slices_open(gp_slices *slices, const gp_preview_subject *subject);
void gp_slices_close(gp_slices *slices);

/* Each pixel that is drawn stands for a square with this side. */
typedef struct gp_area {
    gp_range x, y;
    int64_t step;
} gp_area;

/* Draws a side, or the map for GP_SIDES. The picture gets no data if there is nothing of that in
 * the area. False if memory ran out. */
bool gp_slices_draw(const gp_slices *slices, int which, gp_area area, gp_buffer *pixels,
                    gp_tensor *picture);

#endif
