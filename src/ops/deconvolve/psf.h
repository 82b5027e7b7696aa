/* The point spread function of `deconvolve`, on the grid of one input. */
#ifndef GP_OPS_DECONVOLVE_PSF_H
#define GP_OPS_DECONVOLVE_PSF_H

#include "src/ops/convolve/params.h"

/* Its weights sum to 1. With `positive`, those below 0 are first taken as 0. */
int gp_psf_make(const gp_convolve_params *params, const gp_desc *in, bool positive, gp_array *psf,
                gp_error *err);

/* Fails unless the weights have a sum above 0. */
int gp_psf_check(const gp_array *psf, gp_error *err);

/* The root of its mean squared distance from the middle weight, along an axis. */
double gp_psf_spread(const gp_array *psf, int axis);

#endif
