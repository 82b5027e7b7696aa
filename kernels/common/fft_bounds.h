/* What the host works out for a checked FFT step. */
#ifndef GP_KERNELS_COMMON_FFT_BOUNDS_H
#define GP_KERNELS_COMMON_FFT_BOUNDS_H

#include "kernels/math/fft_check.h"

gp_fft_bounds gp_fft_bounds_of(const gp_convolve *plan);

/* What an exact step makes of a plane that has this value everywhere, in its last channel. */
float gp_fft_of_constant(const gp_convolve *plan, float value);

#endif
