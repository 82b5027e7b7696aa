/* The shapes of filters, as weights by distance. They use only IEEE operations, because libm's last
 * bits vary by version and architecture. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_FILTER_SHAPES_H
#define GP_KERNELS_MATH_FILTER_SHAPES_H

#include "kernels/base/host_device.h"

#include <math.h>
#include <stdbool.h>

#define GP_PI 3.14159265358979323846

/* sin(pi x), within a few ulps, and exactly 0 at whole numbers. */
GP_MATH double gp_sin_pi(double x) {
    const double whole = floor(x + 0.5);
    const double angle = GP_PI * (x - whole);
    const double square = angle * angle;
    double series = 1.0 / 355687428096000 - square * (1.0 / 121645100408832000.0);
    series = 1.0 / 1307674368000 - square * series;
    series = 1.0 / 6227020800 - square * series;
    series = 1.0 / 39916800 - square * series;
    series = 1.0 / 362880 - square * series;
    series = 1.0 / 5040 - square * series;
    series = 1.0 / 120 - square * series;
    series = 1.0 / 6 - square * series;
    series = 1.0 - square * series;
    return (whole != 2 * floor(whole / 2) ? -angle : angle) * series;
}

/* These take a distance from 0 up to the filter's radius. */
GP_MATH double gp_cubic_shape(double x, double a) {
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : a * (x - 1) * (x - 2) * (x - 2);
}

GP_MATH double gp_bspline_shape(double x) {
    return x < 1 ? (0.5 * x - 1) * x * x + 4.0 / 6 : (2 - x) * (2 - x) * (2 - x) * (1.0 / 6);
}

GP_MATH double gp_lanczos3_shape(double x) {
    const double weight = 3 * gp_sin_pi(x) * gp_sin_pi(x / 3) / (GP_PI * GP_PI * x * x);
    return x == 0 ? 1 : weight;
}

#endif
