/* GP_STEP_COLOUR takes a picture to another colour space, by tables that the host has filled. */
#ifndef GP_KERNELS_STEPS_COLOUR_H
#define GP_KERNELS_STEPS_COLOUR_H

#include "kernels/steps/descriptor.h"

enum {
    GP_MAX_COLOURS = 4,
    GP_FIXED_BITS = 14,
    GP_FIXED_ONE = 1 << GP_FIXED_BITS,
    GP_CURVE_SEGMENTS = 255 * 16, /* so that every 8-bit level is on a knot */
};

typedef enum gp_colour_method {
    /* From CMYK to RGB in u8 or u16 with no profile, as Pillow does it. It has no tables. */
    GP_COLOUR_INKS,
    /* From RGB to RGB in u8, by gp_fixed_tables. Near black a pure power law turns one unit of
     * rounding into three levels, so this rounds just where lcms2's 8-bit arithmetic does. */
    GP_COLOUR_FIXED,
    /* Anything else, in float32, by gp_float_tables. */
    GP_COLOUR_FLOAT,
} gp_colour_method;

/* Linear light and the matrix are in units of 1 / GP_FIXED_ONE. The padding makes whole words. */
typedef struct gp_fixed_tables {
    int32_t matrix[3][3];
    int16_t to_linear[3][256];
    uint8_t from_linear[3][GP_FIXED_ONE + 4];
} gp_fixed_tables;

/* A function of 0 to 1, by its values at evenly spaced knots. It is continued by straight lines
 * beyond 1, and by symmetry below 0. */
typedef float gp_curve[GP_CURVE_SEGMENTS + 1];

/* A pixel is divided by white, goes through whichever of these the step uses, in this order, and
 * is multiplied by white. */
typedef struct gp_float_tables {
    gp_curve in[GP_MAX_COLOURS]; /* Grey goes through one for each colour of the result. */
    float matrix[3][3];
    gp_curve out[3]; /* of the square root, which puts most knots near black */

    /* In place of the matrix: a result for each node of a grid, with 65535 for 1. The first colour
     * is the slowest axis. */
    uint16_t nodes[][GP_MAX_COLOURS];
} gp_float_tables;

/* A row is one pixel, and there are no gains. kernels/math/colour_space.h has the arithmetic. */
typedef struct gp_colour_conversion {
    gp_colour_method method;
    int from, to; /* colours */
    int extra;    /* Channels that follow them, such as alpha, keep their values. */
    float white;

    bool has_in, has_matrix, has_out;
    int grid_side; /* or 0 */

    void *tables;
    int64_t table_bytes;
} gp_colour_conversion;

#endif
