/* Division by a number that the host knows, as a multiplication. Both are below 2^31. */
#ifndef GP_KERNELS_CUDA_COMMON_DIVISOR_CUH
#define GP_KERNELS_CUDA_COMMON_DIVISOR_CUH

#include "kernels/cuda/common/native.cuh"

struct gp_divisor {
    unsigned value, multiplier, shift;
};

static inline gp_divisor gp_divisor_of(int64_t value) {
    unsigned shift = 0;
    while ((int64_t)1 << shift < value)
        shift++;
    return {(unsigned)value, (unsigned)(((((int64_t)1 << shift) - value) << 32) / value + 1),
            shift};
}

GP_INLINE unsigned gp_divide(unsigned number, const gp_divisor &divisor) {
    return (__umulhi(number, divisor.multiplier) + number) >> divisor.shift;
}

#endif
