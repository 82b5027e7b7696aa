/* Sums over the threads of a block. */
#ifndef GP_KERNELS_CUDA_COMMON_SCAN_CUH
#define GP_KERNELS_CUDA_COMMON_SCAN_CUH

#include "kernels/cuda/runtime/device.cuh"

/* Returns the sum over the threads before this one. `sums` is shared memory with an int for each
 * warp, and a barrier must come before it is used again. */
template <int THREADS> GP_INLINE int gp_sum_before(int *sums, int value, int *total) {
    const int lane = threadIdx.x % WARP;
    int through = value;
    for (int reach = 1; reach < WARP; reach *= 2) {
        const int more = __shfl_up_sync(WHOLE_WARP, through, reach);
        through += lane >= reach ? more : 0;
    }
    if (lane == WARP - 1)
        sums[threadIdx.x / WARP] = through;
    __syncthreads();
    *total = 0;
    for (int warp = 0; warp < THREADS / WARP; warp++) {
        through += warp < threadIdx.x / WARP ? sums[warp] : 0;
        *total += sums[warp];
    }
    return through - value;
}

#endif
