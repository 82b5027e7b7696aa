/* The functions that weights are made from. libm's last bits vary by version and architecture, and
 * these use only IEEE operations. Each is within a few ulps. */
#ifndef GP_CORE_PORTABLE_MATH_H
#define GP_CORE_PORTABLE_MATH_H

#include "kernels/math/filter_shapes.h"

/* The cosine and sine of pi x, exact at right angles. */
void gp_sincos_pi(double x, double *cosine, double *sine);

/* For |x| up to 700. */
double gp_exp(double x);

#endif
