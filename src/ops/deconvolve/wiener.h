/* Wiener's filter as a kernel, so that it is applied as any convolution is. */
#ifndef GP_OPS_DECONVOLVE_WIENER_H
#define GP_OPS_DECONVOLVE_WIENER_H

#include "src/ops/common/array.h"

/* The kernel whose spectrum is conj(H) / (|H|^2 + noise), where H is that of the PSF. It has the
 * same bytes on every machine. */
int gp_wiener_kernel(const gp_array *psf, double noise, gp_array *kernel, gp_error *err);

#endif
