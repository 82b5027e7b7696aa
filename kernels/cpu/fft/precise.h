/* The second and third ways of a checked FFT step, on the CPU; see kernels/math/fft_check.h. */
#ifndef GP_KERNELS_CPU_FFT_PRECISE_H
#define GP_KERNELS_CPU_FFT_PRECISE_H

#include "kernels/cpu/fft/fft.h"
#include "kernels/math/fft_check.h"

/* One channel of a tile. */
typedef struct gp_precise_plane {
    const gp_fft *fft; /* in float64 */
    const gp_convolve *plan;
    const gp_fft_bounds *bounds;
    const gp_tile *tile;
    int64_t channel;
    bool finite; /* Every sample is. */
    const float *samples;
    float *results; /* laid out as gp_fft_convolve leaves them */
    void *scratch;  /* aligned for any vector */
} gp_precise_plane;

int64_t gp_precise_scratch_bytes(const gp_tiling *tiling);

void gp_convolve_precisely(const gp_precise_plane *plane);

#endif
