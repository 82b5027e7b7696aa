/* Loading and storing one sample. Stores round to nearest even and saturate; NaN becomes 0 in an
 * integer, and one fixed pattern in a float. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_SAMPLE_H
#define GP_KERNELS_MATH_SAMPLE_H

#include "kernels/base/dtype.h"
#include "kernels/base/host_device.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

/* The patterns that a GPU's arithmetic gives anyway. */
#define GP_NAN_F16 0x7fffU
#define GP_NAN_F32 0x7fffffffU
#define GP_NAN_F64 0x7fffffffffffffffULL

GP_MATH uint32_t gp_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

GP_MATH float gp_bits_float(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* `which ? yes : no`, in a form that leaves a host's loop fit for vectors. */
GP_MATH float gp_choose(bool which, float yes, float no) {
#ifdef __CUDA_ARCH__
    return which ? yes : no;
#else
    const uint32_t mask = 0U - which;
    return gp_bits_float((gp_float_bits(yes) & mask) | (gp_float_bits(no) & ~mask));
#endif
}

GP_MATH float gp_from_f16(uint16_t bits) {
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t sign = (uint32_t)(bits & 0x8000U) << 16;
    if (magnitude < 0x400U)
        return gp_bits_float(gp_float_bits((float)magnitude * 0x1p-24F) | sign);
    const uint32_t rebias = magnitude >= 0x7c00U ? 255 - 31 : 127 - 15;
    return gp_bits_float(((magnitude << 13) + (rebias << 23)) | sign);
#endif
}

GP_MATH uint16_t gp_to_f16(float value) {
#ifdef __CUDA_ARCH__
    return __half_as_ushort(__float2half_rn(value));
#else
    if (isnan(value))
        return GP_NAN_F16;
    const uint32_t sign = gp_float_bits(value) >> 16 & 0x8000U;
    const float magnitude = fabsf(value);
    if (magnitude >= 65520.0F)
        return (uint16_t)(sign | 0x7c00U);
    if (magnitude < 0x1p-14F)
        return (uint16_t)(sign | (uint32_t)rintf(magnitude * 0x1p24F));
    const uint32_t bits = gp_float_bits(magnitude) - ((127U - 15U) << 23);
    return (uint16_t)(sign | (bits + 0xfffU + (bits >> 13 & 1U)) >> 13);
#endif
}

GP_MATH uint32_t gp_to_f32(float value) {
    return isnan(value) ? GP_NAN_F32 : gp_float_bits(value);
}

/* For types of up to 16 bits. */
GP_MATH int32_t gp_to_int(float value, float low, float high) {
    if (isnan(value))
        return 0;
    return (int32_t)rintf(value < low ? low : value > high ? high : value);
}

GP_MATH int64_t gp_to_int_wide(double value, int64_t low, int64_t high) {
    if (isnan(value))
        return 0;
    return value <= (double)low ? low : value >= (double)high ? high : (int64_t)rint(value);
}

GP_MATH float gp_sample_load(gp_dtype dtype, const void *samples, int64_t i) {
    switch (dtype) {
    case GP_U8:
        return (float)((const uint8_t *)samples)[i];
    case GP_I8:
        return (float)((const int8_t *)samples)[i];
    case GP_U16:
        return (float)((const uint16_t *)samples)[i];
    case GP_I16:
        return (float)((const int16_t *)samples)[i];
    case GP_U32:
        return (float)((const uint32_t *)samples)[i];
    case GP_I32:
        return (float)((const int32_t *)samples)[i];
    case GP_I64:
        return (float)((const int64_t *)samples)[i];
    case GP_F16:
        return gp_from_f16(((const uint16_t *)samples)[i]);
    case GP_F32:
        return ((const float *)samples)[i];
    default:
        return (float)((const double *)samples)[i];
    }
}

GP_MATH double gp_sample_load_wide(gp_dtype dtype, const void *samples, int64_t i) {
    switch (dtype) {
    case GP_U32:
        return (double)((const uint32_t *)samples)[i];
    case GP_I32:
        return (double)((const int32_t *)samples)[i];
    case GP_I64:
        return (double)((const int64_t *)samples)[i];
    case GP_F64:
        return ((const double *)samples)[i];
    default:
        return (double)gp_sample_load(dtype, samples, i);
    }
}

/* float16 is reached by way of float32. */
GP_MATH void gp_sample_store_wide(gp_dtype dtype, void *samples, int64_t i, double value) {
    switch (dtype) {
    case GP_U8:
        ((uint8_t *)samples)[i] = (uint8_t)gp_to_int_wide(value, 0, UINT8_MAX);
        break;
    case GP_I8:
        ((int8_t *)samples)[i] = (int8_t)gp_to_int_wide(value, INT8_MIN, INT8_MAX);
        break;
    case GP_U16:
        ((uint16_t *)samples)[i] = (uint16_t)gp_to_int_wide(value, 0, UINT16_MAX);
        break;
    case GP_I16:
        ((int16_t *)samples)[i] = (int16_t)gp_to_int_wide(value, INT16_MIN, INT16_MAX);
        break;
    case GP_U32:
        ((uint32_t *)samples)[i] = (uint32_t)gp_to_int_wide(value, 0, UINT32_MAX);
        break;
    case GP_I32:
        ((int32_t *)samples)[i] = (int32_t)gp_to_int_wide(value, INT32_MIN, INT32_MAX);
        break;
    case GP_I64:
        ((int64_t *)samples)[i] = gp_to_int_wide(value, INT64_MIN, INT64_MAX);
        break;
    case GP_F16:
        ((uint16_t *)samples)[i] = gp_to_f16((float)value);
        break;
    case GP_F32:
        ((float *)samples)[i] = gp_bits_float(gp_to_f32((float)value));
        break;
    default: {
        const uint64_t nan_bits = GP_NAN_F64;
        if (isnan(value))
            memcpy(&value, &nan_bits, sizeof value);
        ((double *)samples)[i] = value;
    }
    }
}

/* What a value becomes when it is stored. For the host. */
static inline double gp_sample_as(gp_dtype dtype, double value) {
    union {
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        int64_t i64;
        float f32;
        double f64;
    } stored = {0};
    gp_sample_store_wide(dtype, &stored, 0, value);
    return gp_sample_load_wide(dtype, &stored, 0);
}

/* The same result as gp_sample_store_wide, without float64 for the common types. */
GP_MATH void gp_sample_store(gp_dtype dtype, void *samples, int64_t i, float value) {
    switch (dtype) {
    case GP_U8:
        ((uint8_t *)samples)[i] = (uint8_t)gp_to_int(value, 0, UINT8_MAX);
        break;
    case GP_I8:
        ((int8_t *)samples)[i] = (int8_t)gp_to_int(value, INT8_MIN, INT8_MAX);
        break;
    case GP_U16:
        ((uint16_t *)samples)[i] = (uint16_t)gp_to_int(value, 0, UINT16_MAX);
        break;
    case GP_I16:
        ((int16_t *)samples)[i] = (int16_t)gp_to_int(value, INT16_MIN, INT16_MAX);
        break;
    case GP_F16:
        ((uint16_t *)samples)[i] = gp_to_f16(value);
        break;
    case GP_F32:
        ((float *)samples)[i] = gp_bits_float(gp_to_f32(value));
        break;
    default:
        gp_sample_store_wide(dtype, samples, i, (double)value);
    }
}

#endif
