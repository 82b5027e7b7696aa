/* The four dtypes that the fused kernels read and write directly.
 *
 * An unsigned integer's bits, read as a float, are the denormal x * 2^-149, and a GPU multiplies
 * denormals at full speed. So integers are not converted: the first pass's weights are scaled up by
 * 2^100 and the second's by 2^49. Within gp_axis's bounds on weights nothing overflows or loses a
 * bit, so the results are those of the definition. */
#ifndef GP_KERNELS_CUDA_COMMON_NATIVE_CUH
#define GP_KERNELS_CUDA_COMMON_NATIVE_CUH

#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/filter.h"

/* The dtypes that kernels are specialised for. */
constexpr __host__ __device__ bool gp_is_native(gp_dtype dtype) {
    return dtype == GP_U8 || dtype == GP_U16 || dtype == GP_F16 || dtype == GP_F32;
}

constexpr __host__ __device__ bool gp_is_integer(gp_dtype dtype) {
    return dtype == GP_U8 || dtype == GP_U16;
}

template <gp_dtype T>
constexpr int gp_size_of = T == GP_U8 || T == GP_I8                    ? 1
                           : T == GP_U16 || T == GP_I16 || T == GP_F16 ? 2
                           : T == GP_I64 || T == GP_F64                ? 8
                                                                       : 4;

constexpr float gp_first_pass_scale(gp_dtype in) {
    return gp_is_integer(in) ? 0x1p100F : 1.0F;
}

constexpr float gp_second_pass_scale(gp_dtype in) {
    return gp_is_integer(in) ? 0x1p49F : 1.0F;
}

/* A 16-bit integer's true value, from its zero-extended bits. Converting takes the slow unit. */
template <gp_dtype In> GP_INLINE float gp_short_value(uint32_t bits) {
    constexpr uint32_t bias = In == GP_I16 ? 0x8000 : 0;
    return __uint_as_float(bits ^ (0x4b000000 | bias)) - (0x1p23F + bias);
}

/* From a sample's bits, zero-extended. */
template <gp_dtype In> GP_INLINE float gp_widen(uint32_t bits) {
    if constexpr (In == GP_I16)
        return gp_short_value<In>(bits);
    return In == GP_F16 ? gp_from_f16((uint16_t)bits) : __uint_as_float(bits);
}

/* A sample, widened if it is of an unsigned integer. */
template <gp_dtype In> GP_INLINE float gp_load_widened(const char *address) {
    if constexpr (In == GP_U8)
        return gp_widen<In>(*reinterpret_cast<const uint8_t *>(address));
    else if constexpr (In == GP_U16)
        return gp_widen<In>(*reinterpret_cast<const uint16_t *>(address));
    else
        return gp_sample_load(In, address, 0);
}

/* An integer sample's true value, from its widened form. */
GP_INLINE float gp_integer_value(float widened) {
    return __uint2float_rn(__float_as_uint(widened));
}

/* gp_tap. Sums of integers are finite, so a zero weight needs no test. */
template <gp_dtype In> GP_INLINE float gp_native_tap(float weight, float sample, float sum) {
    return gp_is_integer(In) ? fmaf(weight, sample, sum) : gp_tap(weight, sample, sum);
}

/* The bits of as many samples as fill a 32-bit word, rounded as gp_sample_store does. */
template <gp_dtype Out> GP_INLINE uint32_t gp_pack(const float *v) {
    uint32_t word;
    if constexpr (Out == GP_U8) {
        asm("{ .reg .b32 high; cvt.pack.sat.u8.s32.b32 high, %4, %3, 0;"
            " cvt.pack.sat.u8.s32.b32 %0, %2, %1, high; }"
            : "=r"(word)
            : "r"(__float2int_rn(v[0])), "r"(__float2int_rn(v[1])), "r"(__float2int_rn(v[2])),
              "r"(__float2int_rn(v[3])));
    } else if constexpr (Out == GP_U16) {
        asm("cvt.pack.sat.u16.s32 %0, %2, %1;"
            : "=r"(word)
            : "r"(__float2int_rn(v[0])), "r"(__float2int_rn(v[1])));
    } else if constexpr (Out == GP_I16) {
        asm("cvt.pack.sat.s16.s32 %0, %2, %1;"
            : "=r"(word)
            : "r"(__float2int_rn(v[0])), "r"(__float2int_rn(v[1])));
    } else if constexpr (Out == GP_F16) {
        const __half2 pair = __floats2half2_rn(v[0], v[1]);
        memcpy(&word, &pair, sizeof word);
    } else {
        word = gp_to_f32(v[0]);
    }
    return word;
}

template <gp_dtype Out> GP_INLINE void gp_store_native(char *address, float value) {
    const float values[4] = {value};
    const uint32_t bits = gp_pack<Out>(values);
    if constexpr (gp_size_of<Out> == 1)
        *reinterpret_cast<uint8_t *>(address) = (uint8_t)bits;
    else if constexpr (gp_size_of<Out> == 2)
        *reinterpret_cast<uint16_t *>(address) = (uint16_t)bits;
    else
        *reinterpret_cast<uint32_t *>(address) = bits;
}

/* Sums and products give GP_NAN_F32 by themselves; copies and quotients need this. */
GP_INLINE float gp_canonical(float value) {
    return gp_bits_float(gp_to_f32(value));
}

/* gp_sample_store, for a value that is such a result. */
template <gp_dtype T> GP_INLINE void gp_store_result(char *address, float value) {
    if constexpr (T == GP_F32)
        *reinterpret_cast<float *>(address) = value;
    else if constexpr (T == GP_U8)
        asm volatile("{ .reg .u32 r; cvt.rni.sat.u8.f32 r, %1; st.global.u8 [%0], r; }" ::"l"(
                         __cvta_generic_to_global(address)),
                     "f"(value));
    else if constexpr (gp_is_integer(T))
        gp_store_native<T>(address, value);
    else
        gp_sample_store(T, address, 0, value);
}

/* Four such results as float32 or float16, aligned. */
template <gp_dtype T> GP_INLINE void gp_store_quad(char *address, float4 values) {
    if constexpr (T == GP_F32)
        *reinterpret_cast<float4 *>(address) = values;
    else
        *reinterpret_cast<uint2 *>(address) =
            make_uint2(gp_pack<GP_F16>(&values.x), gp_pack<GP_F16>(&values.z));
}

#endif
