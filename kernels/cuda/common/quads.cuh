/* Loading and converting four samples at once. */
#ifndef GP_KERNELS_CUDA_COMMON_QUADS_CUH
#define GP_KERNELS_CUDA_COMMON_QUADS_CUH

#include "kernels/cuda/common/native.cuh"

#include <type_traits>

template <gp_dtype T>
using gp_raw_quad =
    std::conditional_t<T == GP_U8, uint32_t, std::conditional_t<gp_size_of<T> == 2, uint2, float4>>;

/* A quad holds whole pixels if they have alpha. */
template <gp_dtype T> GP_INLINE float4 gp_unpack_quad(gp_raw_quad<T> raw, int alpha) {
    float4 q;
    if constexpr (T == GP_F32) {
        q = raw;
    } else if constexpr (T == GP_U8) {
        const auto value = [&](int i) { return __uint2float_rn(__byte_perm(raw, 0, 0x4440 + i)); };
        q = {value(0), value(1), value(2), value(3)};
    } else {
        const auto value = [](uint32_t bits) {
            return T == GP_F16 ? gp_from_f16((uint16_t)bits) : gp_short_value<T>(bits & 0xffff);
        };
        q = {value(raw.x), value(raw.x >> 16), value(raw.y), value(raw.y >> 16)};
    }
    if (alpha == 4)
        return {q.x * q.w, q.y * q.w, q.z * q.w, q.w};
    return alpha == 2 ? float4{q.x * q.y, q.y, q.z * q.w, q.w} : q;
}

/* The aligned quad that holds this address. */
template <gp_dtype T> GP_INLINE gp_raw_quad<T> gp_load_aligned_quad(uintptr_t address) {
    address &= -(uintptr_t)(4 * gp_size_of<T>);
    return __ldg(reinterpret_cast<const gp_raw_quad<T> *>(address));
}

/* A quad of 8- or 16-bit samples at any alignment, from the words that cover it. */
template <gp_dtype T> GP_INLINE gp_raw_quad<T> gp_load_quad(uintptr_t address) {
    const uint32_t *words = reinterpret_cast<const uint32_t *>(address & -sizeof(uint32_t));
    const unsigned shift = (unsigned)address * 8;
    const uint32_t middle = __ldg(words + 1);
    const uint32_t low = __funnelshift_r(__ldg(words), middle, shift);
    if constexpr (T == GP_U8)
        return low;
    else
        return {low, __funnelshift_r(middle, __ldg(words + 2), shift)};
}

#endif
