/* The steps that measure how far two tensors differ around each pixel. The first input is the one
 * under test and the second is the reference. The first output is a map with a float32 for each
 * pixel, which is 0 wherever the two are alike. The second is the total of each of its rows, as an
 * integer, so that no order of adding can change a figure. kernels/math/measure/ has the
 * arithmetic.
 */
#ifndef GP_KERNELS_STEPS_MEASURE_H
#define GP_KERNELS_STEPS_MEASURE_H

#include "kernels/steps/descriptor.h"
#include "kernels/steps/geometry.h"

enum { GP_TOTAL_UNIT = 1 << 29 }; /* what a pixel of 1 adds to a total */

/* Both inputs are any number of volumes of this shape, with their channels last. */
typedef struct gp_pair_shape {
    gp_dtype dtype;
    int64_t width, height, depth, channels;
    int reach, reach_z; /* An output depends on pixels up to so far away. */
} gp_pair_shape;

enum { GP_SSIM_RADIUS = 5, GP_SSIM_TAPS = 2 * GP_SSIM_RADIUS + 1 };

/* GP_STEP_SSIM: the map is 1 less the mean SSIM of the pixel's channels, or 0 where the window
 * would reach beyond an edge. */
typedef struct gp_ssim {
    gp_pair_shape shape;
    int64_t counted; /* The channels after these are left out. */
    int radius[GP_MAX_SPATIAL];
    float weights[GP_MAX_SPATIAL][GP_SSIM_TAPS]; /* about the middle, and 0 beyond the radius */
    double centre, scale; /* A sample counts as its distance from the first, times the second. */
    float offset;         /* twice the centre, on that scale */
} gp_ssim;

enum { GP_FLIP_RADIUS = 10, GP_FLIP_TAPS = 2 * GP_FLIP_RADIUS + 1, GP_MOST_EXPOSURES = 48 };

/* The eye's blur of lightness, of red against green, and of blue against yellow in two parts; and
 * the blur, the slope and the curvature by which edges and points are found. */
typedef enum gp_flip_filter {
    GP_FLIP_LIGHT,
    GP_FLIP_RED,
    GP_FLIP_WIDE_BLUE,
    GP_FLIP_NARROW_BLUE,
    GP_FLIP_BLUR,
    GP_FLIP_SLOPE,
    GP_FLIP_CURVATURE,
    GP_FLIP_FILTERS
} gp_flip_filter;

/* GP_STEP_FLIP: the map is the greatest error over the exposures and the backgrounds. Beyond an
 * edge, the last pixel repeats. */
typedef struct gp_flip {
    gp_pair_shape shape; /* Its depth is 1. */
    float white;
    bool premultiplied;
    int backgrounds; /* 2 to show it over black and over white, or 1 to leave out alpha */
    int exposures;   /* 0 if the samples are sRGB, and not linear light */
    float gains[GP_MOST_EXPOSURES];
    float weights[GP_FLIP_FILTERS][GP_FLIP_TAPS]; /* as those of gp_ssim */
    float largest;                                /* the distance between green and blue */
} gp_flip;

/* GP_STEP_MATCH: the map is 1 where a pixel of either input is like none of the other's within the
 * shift, and otherwise 0. */
typedef struct gp_pixel_match {
    gp_pair_shape shape;
    int shift; /* also along z */
    double atol, rtol;

    /* In place of those two: pixels are alike if they look so, and anti-aliased ones do not count.
     * The depth is 1. */
    bool perceptual;
    double threshold, to_bytes;
} gp_pixel_match;

#endif
