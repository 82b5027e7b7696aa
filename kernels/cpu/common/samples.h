/* gp_dsp.load and gp_dsp.store on vectors; a part of dsp_simd.c. */
#ifndef GP_KERNELS_CPU_COMMON_SAMPLES_H
#define GP_KERNELS_CPU_COMMON_SAMPLES_H

#include "kernels/cpu/common/pointwise.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"

/* Calls `function` with the dtype as a constant, which leaves one tight loop. It must be one that
 * gp_has_vectors. */
#define WITH_VECTOR_DTYPE(function, dtype, ...)                                                    \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
     : (dtype) == GP_I16 ? function(GP_I16, __VA_ARGS__)                                           \
     : (dtype) == GP_F16 ? function(GP_F16, __VA_ARGS__)                                           \
     : (dtype) == GP_F32 ? function(GP_F32, __VA_ARGS__)                                           \
                         : function(GP_F64, __VA_ARGS__))

/* The same for one that gp_is_gathered. */
#define WITH_GATHERED_DTYPE(function, dtype, ...)                                                  \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
     : (dtype) == GP_I16 ? function(GP_I16, __VA_ARGS__)                                           \
                         : function(GP_F32, __VA_ARGS__))

#define BLOCK (4 * LANES) /* samples that are stored together */

GP_MATH vec load_samples(gp_dtype dtype, const void *in, int64_t i) {
    const uint16_t *in16 = in;
    return dtype == GP_U8    ? vec_from_u8((const uint8_t *)in + i)
           : dtype == GP_U16 ? vec_from_u16(in16 + i)
           : dtype == GP_I16 ? vec_from_i16(in16 + i)
           : dtype == GP_F16 ? vec_from_f16(in16 + i)
           : dtype == GP_F32 ? vec_load((const float *)in + i)
                             : vec_from_f64((const double *)in + i);
}

GP_MATH void store_block(gp_dtype dtype, void *out, int64_t i, const vec v[4]) {
    if (dtype == GP_U8)
        vec4_to_u8((uint8_t *)out + i, v);
    for (int k = 0; k < 4; k++, i += LANES) {
        if (dtype == GP_U16)
            vec_to_u16((uint16_t *)out + i, v[k]);
        else if (dtype == GP_I16)
            vec_to_i16((int16_t *)out + i, vec_nan_to_zero(v[k]));
        else if (dtype == GP_F16)
            vec_to_f16((uint16_t *)out + i, vec_canonical_nan(v[k]));
        else if (dtype == GP_F32)
            vec_store((float *)out + i, vec_canonical_nan(v[k]));
        else if (dtype == GP_F64)
            vec_to_f64((double *)out + i, v[k]);
    }
}

/* Sample n of each lane, from its first four words. */
GP_MATH vec unpack(gp_dtype dtype, const vec words[4], int n) {
    if (dtype == GP_F32)
        return words[n];
    const int bits = 8 * gp_dtype_size(dtype);
    const int shift = n * bits % 32;
    const vec_mask word = (vec_mask)words[n * bits / 32];
    const vec_mask whole = dtype == GP_I16
                               ? (vec_mask)((vec_bits)word << (16 - shift)) >> 16
                               : (vec_mask)((vec_bits)word >> shift & ((1U << bits) - 1));
    return __builtin_convertvector(whole, vec);
}

/* From a vector for each of up to four channels. Two or three spill into the next pixel. */
GP_MATH void store_pixels(int inner, float *out, const vec channels[4]) {
    if (inner == 1) {
        vec_store(out, channels[0]);
        return;
    }
    vec pixels[4];
    vec_transpose_quads(pixels, channels);
#pragma GCC unroll 16
    for (int64_t k = 0; k < LANES; k++)
        vec_store_quad(out + k * inner, pixels[k % 4], (int)k / 4);
}

/* These take at least a vector and a block. The last one overlaps those before it. */
GP_MATH void load_row(gp_dtype dtype, float *out, const void *in, int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count - LANES; i += LANES)
        vec_store(out + i, load_samples(dtype, in, i));
    vec_store(out + count - LANES, load_samples(dtype, in, count - LANES));
}

GP_MATH void store_row(gp_dtype dtype, void *out, const float *in, int64_t count) {
    for (int64_t next = 0; next < count; next += BLOCK) {
        const int64_t i = gp_min(next, count - BLOCK);
        vec v[4];
        for (int k = 0; k < 4; k++)
            v[k] = vec_load(in + i + k * LANES);
        store_block(dtype, out, i, v);
    }
}

/* Multiplies as `load` says, or divides if that is NULL. */
GP_MATH void apply_alpha(const gp_load *load, int channels, float *row, int64_t count) {
    const float gain = load ? gp_opacity(load, 1.0F) : 1.0F;
    vec_mask colours;
    for (int lane = 0; lane < LANES; lane++)
        colours[lane] = -(int32_t)gp_is_colour(channels, lane);
    int64_t i = 0;
    for (; i <= count - LANES; i += LANES) {
        const vec pixels = vec_load(row + i);
        const vec alphas = vec_alphas(pixels, channels);
        vec results = pixels * (alphas * gain);
        if (!load)
            results = (vec)((vec_mask)(pixels / alphas) & (alphas > 0.0F));
        vec_store(row + i, vec_select(colours, results, pixels));
    }
    if (load)
        gp_premultiply_row(load, row + i, count - i);
    else
        gp_unpremultiply_row(row + i, channels, count - i);
}

/* Each byte has been converted once, and is now looked up. */
static inline void load_light(const gp_load *load, float *out, const uint8_t *in, int64_t count) {
    static _Thread_local float light[UINT8_MAX + 1];
    static _Thread_local float white;
    for (int i = 0; white != load->srgb_white && i <= UINT8_MAX; i++)
        light[i] = gp_srgb_to_linear((float)i, load->srgb_white);
    white = load->srgb_white;
    const float *const table = light;
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        out[i] = table[in[i]];
    for (int64_t i = load->alpha - 1; load->alpha && i < count; i += load->alpha)
        out[i] = in[i];
}

static inline void gp_load_simd(const gp_load *load, float *out, const void *in, int64_t count) {
    const bool looks_up = load->dtype == GP_U8 && load->srgb_white != 0.0F;
    if (looks_up) {
        load_light(load, out, in, count);
    } else if (count >= LANES && gp_has_vectors(load->dtype)) {
        WITH_VECTOR_DTYPE(load_row, load->dtype, out, in, count);
    } else {
        for (int64_t i = 0; i < count; i++)
            out[i] = gp_sample_load(load->dtype, in, i);
    }
    if (!looks_up)
        gp_leave_srgb(load, out, count);
    if (load->alpha == 2)
        apply_alpha(load, 2, out, count);
    else if (load->alpha == 4)
        apply_alpha(load, 4, out, count);
}

static inline void gp_store_simd(const gp_store *store, void *out, float *in, int64_t index,
                                 int64_t count) {
    const gp_dtype dtype = store->dtype;
    if (store->alpha == 2)
        apply_alpha(NULL, 2, in, count);
    else if (store->alpha == 4)
        apply_alpha(NULL, 4, in, count);
    gp_apply_srgb_and_gains(store, in, index, count);
    if (!gp_has_vectors(dtype)) {
        for (int64_t i = 0; i < count; i++)
            gp_sample_store(dtype, out, i, in[i]);
    } else if (count >= BLOCK) {
        WITH_VECTOR_DTYPE(store_row, dtype, out, in, count);
    } else {
        float values[BLOCK] = {0};
        double stored[BLOCK];
        memcpy(values, in, (size_t)count * sizeof *in);
        WITH_VECTOR_DTYPE(store_row, dtype, stored, values, BLOCK);
        memcpy(out, stored, (size_t)(count * gp_dtype_size(dtype)));
    }
}

#endif
