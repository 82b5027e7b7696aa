/* Convolving a plane by FFT on the CPU.
 *
 * A plane of N floats is taken as one polynomial modulo x^N + 1, whatever its axes: what wraps
 * round only reaches the outputs that overlap-save drops. Its two halves are then the real and
 * imaginary parts of one modulo x^(N/2) - i, so real data needs no unpacking. Each step splits a
 * modulus into its factors, which gives a whole block the same twiddles, and nothing is ever
 * reordered.
 *
 * The transform needs no separate pass for each axis. It is the project's own, because FFTW is
 * under the GPL and KissFFT has no SIMD code. */
#ifndef GP_KERNELS_CPU_FFT_FFT_H
#define GP_KERNELS_CPU_FFT_FFT_H

#include "kernels/base/buffer.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/steps/fft_tiles.h"

/* The numbers that a plane must have room for. Those beyond the tile's are zeros. */
static inline int64_t gp_fft_floats(const gp_tiling *tiling) {
    return gp_max(tiling->samples, (int64_t)2 * GP_LEAF);
}

enum { GP_FFT_TABLE_PLANES = 3 }; /* at most */

typedef struct gp_fft {
    const gp_dsp *dsp;
    const gp_tiling *tiling;
    bool wide;          /* Its planes are of doubles, not floats. */
    const void *tables; /* once they are made */
} gp_fft;

/* The kernel's spectrum, and the transform's own tables. */
int gp_fft_make_tables(const gp_fft *fft, const gp_stencil *stencil, gp_buffer *tables,
                       gp_error *err);

/* In place. The tile's first output then lies at the stencil's `before`. */
void gp_fft_convolve(const gp_fft *fft, void *plane);

#endif
