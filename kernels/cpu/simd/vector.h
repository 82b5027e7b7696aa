/* A vector of float32, and the few operations on it that differ between instruction sets. All give
 * the results of kernels/math/sample.h. Pointers need no alignment.
 *
 * All three instruction sets convert float16 in hardware. */
#ifndef GP_KERNELS_CPU_SIMD_VECTOR_H
#define GP_KERNELS_CPU_SIMD_VECTOR_H

#include "kernels/math/sample.h"

#if defined(__AVX512F__)
#include "kernels/cpu/simd/vector_avx512.h"
#elif defined(__AVX2__)
#include "kernels/cpu/simd/vector_avx2.h"
#elif defined(__ARM_NEON)
#include "kernels/cpu/simd/vector_neon.h"
#else
#error "no vector header for this instruction set"
#endif

/* The compiler's own vector operators cover the rest. */
typedef int32_t vec_mask __attribute__((vector_size(sizeof(vec))));

GP_MATH vec vec_load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

GP_MATH void vec_store(float *to, vec value) {
    memcpy(to, &value, sizeof value);
}

typedef uint32_t vec_bits __attribute__((vector_size(sizeof(vec))));
#define SHORT_LANES (2 * LANES)
typedef uint16_t vec_ushorts __attribute__((vector_size(sizeof(vec))));
typedef double vec_doubles __attribute__((vector_size(2 * sizeof(vec))));
typedef int64_t vec_long_mask __attribute__((vector_size(2 * sizeof(vec))));

GP_MATH vec_mask vec_load_words(const void *from) {
    return (vec_mask)vec_load(from);
}

GP_MATH void vec_store_words(void *to, vec_mask words) {
    vec_store(to, (vec)words);
}

/* out[i] holds word i of each row, from `at` bytes on. Much of the shuffling is done by the loads.
 */
GP_MATH void vec_load_columns(vec out[4], const char *const rows[LANES], int64_t at) {
    vec quads[4];
    for (int i = 0; i < 4; i++)
        quads[i] = vec_load_quads(rows + i, 4, at);
    vec_transpose_quads(out, quads);
}

GP_MATH void vec_load_transposed(vec out[LANES], const char *const rows[LANES], int64_t at) {
    for (int64_t i = 0; i < LANES; i += 4)
        vec_load_columns(out + i, rows, at + i * (int64_t)sizeof(float));
}

/* Of a square whose rows are `pitch` floats apart. */
GP_MATH void vec_transpose(vec out[LANES], const float *square, int64_t pitch) {
    const char *rows[LANES];
    for (int r = 0; r < LANES; r++)
        rows[r] = (const char *)(square + r * pitch);
    vec_load_transposed(out, rows, 0);
}

GP_MATH vec vec_select(vec_mask mask, vec set, vec clear) {
    return (vec)(((vec_mask)set & mask) | ((vec_mask)clear & ~mask));
}

GP_MATH vec_mask vec_is_number(vec value) {
    return value == value; // NOLINT(misc-redundant-expression): false for NaN
}

GP_MATH vec vec_nan_to_zero(vec value) {
    return (vec)((vec_mask)value & vec_is_number(value));
}

GP_MATH vec vec_canonical_nan(vec value) {
    return (vec)((vec_mask)vec_nan_to_zero(value) | (~vec_is_number(value) & (int32_t)GP_NAN_F32));
}

GP_MATH vec vec_from_f64(const void *from) {
    vec_doubles wide;
    memcpy(&wide, from, sizeof wide);
    return __builtin_convertvector(wide, vec);
}

GP_MATH void vec_to_f64(void *to, vec value) {
    const vec_long_mask nans = __builtin_convertvector(~vec_is_number(value), vec_long_mask);
    const vec_long_mask bits =
        (vec_long_mask) __builtin_convertvector(vec_nan_to_zero(value), vec_doubles) |
        (nans & (int64_t)GP_NAN_F64);
    memcpy(to, &bits, sizeof bits);
}

#endif
