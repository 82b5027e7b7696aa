/* Batched transforms of tiles, by cuFFT. The library is large and optional, so it is loaded on
 * first use; a plan is slow to make, so the device keeps them. */
#ifndef GP_KERNELS_CUDA_FFT_CUFFT_CUH
#define GP_KERNELS_CUDA_FFT_CUFFT_CUH

#include "kernels/cuda/runtime/device.cuh"

/* A packed transform is complex, of half the width, and may be in place. A real one has
 * width / 2 + 1 frequencies in a row, and its inverse overwrites them. Neither is normalised. */
struct gp_cufft_batch {
    gp_tiling tiling;
    int64_t planes;
    bool packed;
    bool wide; /* in float64, which must be packed */
    bool inverse;
};

/* Makes the plan ahead of its use. These fail with GP_EDEVICE if there is no cuFFT. */
[[nodiscard]] int gp_cufft_prepare(gp_cuda *cuda, const gp_cufft_batch &transform, gp_error *err);

[[nodiscard]] int gp_cufft_run(gp_cuda *cuda, const gp_cufft_batch &transform, void *in, void *out,
                               gp_error *err);

void gp_cufft_free(gp_cuda *cuda);

#endif
