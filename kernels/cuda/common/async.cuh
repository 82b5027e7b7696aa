/* Copies to shared memory that go on while a thread starts more. */
#ifndef GP_KERNELS_CUDA_COMMON_ASYNC_CUH
#define GP_KERNELS_CUDA_COMMON_ASYNC_CUH

#include "kernels/cuda/common/native.cuh"

#include <cuda_pipeline.h>

GP_INLINE unsigned gp_shared_address(const void *shared) {
    return (unsigned)__cvta_generic_to_shared(shared);
}

/* Starts a copy of one float or of a quad. Memory works best in whole lines, so a halo's few
 * samples fetch the rest of theirs into the cache, for the block next door. */
template <int Floats> GP_INLINE void gp_copy_async(unsigned to, const void *from) {
#if __CUDA_ARCH__ >= 800
    if (Floats == QUAD)
        asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(to), "l"(from));
    else
        asm volatile("cp.async.ca.shared.global.L2::256B [%0], [%1], 4;" ::"r"(to), "l"(from));
#else
    __pipeline_memcpy_async(__cvta_shared_to_generic(to), from, Floats * sizeof(float));
#endif
}

GP_INLINE void gp_await_staging() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

#endif
