/* Axes, borders and boxes of outputs, which the steps that work on images share. */
#ifndef GP_KERNELS_STEPS_GEOMETRY_H
#define GP_KERNELS_STEPS_GEOMETRY_H

#include "kernels/base/size.h"

/* What lies beyond the edge of `a b c`, as far out as needed. */
typedef enum gp_border {
    GP_BORDER_CLAMP,    /* a a | a b c */
    GP_BORDER_CONSTANT, /* v v | a b c */
    GP_BORDER_REFLECT,  /* b a | a b c */
    GP_BORDER_MIRROR,   /* c b | a b c */
    GP_BORDER_WRAP,     /* b c | a b c */
} gp_border;

enum { GP_X, GP_Y, GP_Z };

/* The same rows of consecutive images. */
typedef struct gp_block {
    gp_range images, y;
} gp_block;

/* Takes the largest block off the front of `rows`; any range is at most three. */
gp_block gp_take_block(int64_t height, gp_range *rows);

/* The same outputs of consecutive images. */
typedef struct gp_box {
    gp_range images, along[GP_MAX_SPATIAL];
} gp_box;

/* Takes the largest box off the front of `rows`; any range is at most five. */
gp_box gp_take_box(const int64_t size[GP_MAX_SPATIAL], gp_range *rows);

/* Covers the samples that a border puts at these positions of an axis; never empty. */
gp_range gp_border_span(gp_border border, gp_range positions, int64_t length);

#endif
