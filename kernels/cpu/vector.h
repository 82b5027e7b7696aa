/* A vector of float32, and the few operations on it that differ between instruction sets. All
 * give the results of kernels/math/sample.h. Pointers need no alignment. */
#ifndef GP_KERNELS_CPU_VECTOR_H
#define GP_KERNELS_CPU_VECTOR_H

#include "kernels/math/sample.h"

#if defined(__AVX512F__)
#include "kernels/cpu/vector_avx512.h"
#elif defined(__AVX2__)
#include "kernels/cpu/vector_avx2.h"
#elif defined(__ARM_NEON)
#include "kernels/cpu/vector_neon.h"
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

/* out[i] holds sample `at + i` of each row. Much of the shuffling is done by the loads. */
GP_MATH void vec_load_columns(vec out[4], const float *const rows[LANES], int64_t at) {
    vec quads[4];
    for (int i = 0; i < 4; i++)
        quads[i] = vec_load_quads(rows + i, 4, at);
    vec_transpose_quads(out, quads);
}

GP_MATH void vec_load_transposed(vec out[LANES], const float *const rows[LANES], int64_t at) {
    for (int i = 0; i < LANES; i += 4)
        vec_load_columns(out + i, rows, at + i);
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

#endif
