/* Turning a value that a kernel is given into a constant for the code that follows. */
#ifndef GP_KERNELS_CUDA_COMMON_DISPATCH_CUH
#define GP_KERNELS_CUDA_COMMON_DISPATCH_CUH

#include "kernels/cuda/common/native.cuh"

/* Calls `body` with the value, clamped to this range, as a compile-time constant. */
template <int Low, int High, class Body> GP_INLINE void gp_with_constant(int value, Body body) {
    constexpr int middle = (Low + High) / 2;
    if constexpr (Low == High)
        body.template operator()<Low>();
    else if (value > middle)
        gp_with_constant<middle + 1, High>(value, body);
    else
        gp_with_constant<Low, middle>(value, body);
}

template <class Body> GP_INLINE void gp_with_dtype(gp_dtype dtype, Body body) {
    gp_with_constant<0, GP_DTYPE_COUNT - 1>(
        dtype, [&]<int T>() { body.template operator()<(gp_dtype)T>(); });
}

#endif
