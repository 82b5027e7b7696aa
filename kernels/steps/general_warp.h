/* GP_STEP_GENERAL_WARP does what the other kinds of warp do not: Lanczos, filters that widen, and a
 * deformation of wide types or under a vote. It reads and writes any type, with alpha but with no
 * gains, and computes in float64. kernels/math/wide/window.h has the arithmetic. */
#ifndef GP_KERNELS_STEPS_GENERAL_WARP_H
#define GP_KERNELS_STEPS_GENERAL_WARP_H

#include "kernels/steps/wide.h"

#include <math.h>

/* A filter widens by no more, which bounds the time that one output can take. */
enum { GP_MOST_WIDENING = 32 };

typedef struct gp_general_warp {
    gp_wide_warp wide; /* Its grid's taps are an even number that covers the widest filter. */
    gp_warp_filter filter;
    double widening[GP_MAX_SPATIAL]; /* along each of the input's axes */
    bool adapts;                     /* Each output then finds that from its neighbours. */
} gp_general_warp;

/* How many times wider a filter becomes along an axis of the input. `squares` sums, over the
 * output's axes, the square of how far one step moves the position along that axis. Rounding in a
 * turn or in a map of float32 widens nothing. */
GP_MATH double gp_widening(double squares) {
    const double most = GP_MOST_WIDENING;
    return squares < 1.002 ? 1 : squares < most * most ? sqrt(squares) : most;
}

/* For any filter but nearest. */
GP_MATH int gp_filter_radius(gp_warp_filter filter) {
    return filter == GP_WARP_LINEAR ? 1 : filter == GP_WARP_LANCZOS3 ? 3 : 2;
}

#endif
