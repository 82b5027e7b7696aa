/* One tile of GP_STEP_WIDE_FFT on the CPU; see kernels/math/wide/fft_check.h. */
#ifndef GP_KERNELS_CPU_FFT_WIDE_TILE_H
#define GP_KERNELS_CPU_FFT_WIDE_TILE_H

#include "kernels/cpu/fft/fft.h"
#include "kernels/cpu/runtime/device.h"
#include "kernels/math/fft_check.h"

int64_t gp_wide_tile_scratch_bytes(const gp_tiling *tiling);

void gp_convolve_wide_tile(const gp_cpu_task *task, const gp_fft *fft, const gp_fft_bounds *bounds,
                           const gp_tile *tile);

#endif
