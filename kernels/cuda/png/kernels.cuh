/* Our own kernels for PNG. */
#ifndef GP_KERNELS_CUDA_PNG_KERNELS_CUH
#define GP_KERNELS_CUDA_PNG_KERNELS_CUH

#include "kernels/cuda/common/scan.cuh"
#include "kernels/png.h"

/* The sums of all the block's threads, each reduced by the modulus first. `shared` is as for
 * gp_sum_before. */
template <int THREADS> GP_INLINE gp_adler_sums gp_adler_of_block(int *shared, gp_adler_sums own) {
    int plain, weighted;
    gp_sum_before<THREADS>(shared, (int)(own.plain % GP_ADLER_MODULUS), &plain);
    __syncthreads();
    gp_sum_before<THREADS>(shared, (int)(own.weighted % GP_ADLER_MODULUS), &weighted);
    return {(uint64_t)plain, (uint64_t)weighted};
}

/* Sets `decoded` in each of these files, which lie in device memory, by whether its stream gave
 * exactly its rows. */
[[nodiscard]] int gp_png_inflate(gp_cuda *cuda, gp_png *files, int count, gp_error *err);

[[nodiscard]] int gp_png_pack(gp_device *device, const gp_png_encoding *encoding, gp_error *err);

#endif
