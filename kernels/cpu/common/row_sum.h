/* Weighted sums of whole rows on vectors; a part of dsp_simd.c. */
#ifndef GP_KERNELS_CPU_COMMON_ROW_SUM_H
#define GP_KERNELS_CPU_COMMON_ROW_SUM_H

#include "kernels/cpu/common/samples.h"

/* Independent sums in flight, to hide the latency of the multiply-add. */
enum { CHAINS = 8 };

GP_MATH void add_terms(gp_dtype dtype, int vectors, vec *sums, const void *in, int64_t i,
                       const gp_terms *terms) {
    for (int t = 0; t < terms->count; t++) {
        const vec weight = vec_splat(terms->weights[t]);
        const char *row = (const char *)in + (i + terms->offsets[t]) * gp_dtype_size(dtype);
        for (int k = 0; k < vectors; k++)
            sums[k] = vec_fma(weight, load_samples(dtype, row, k * LANES), sums[k]);
    }
}

GP_MATH void sum_vectors(gp_dtype dtype, int vectors, float *out, const void *in, int64_t i,
                         const gp_terms *terms) {
    vec sums[CHAINS];
    for (int k = 0; k < vectors; k++)
        sums[k] = terms->resumes ? vec_load(out + i + k * LANES) : vec_splat(0);
    add_terms(dtype, vectors, sums, in, i, terms);
    for (int k = 0; k < vectors; k++)
        vec_store(out + i + k * LANES, sums[k]);
}

static inline void gp_sum_rows_simd(float *out, const float *in, const gp_terms *terms,
                                    int64_t count) {
    const gp_terms local = *terms; /* stores might otherwise alias it */
    int64_t i = 0;
    for (; i <= count - CHAINS * LANES; i += CHAINS * LANES)
        sum_vectors(GP_F32, CHAINS, out, in, i, &local);
    for (; i <= count - BLOCK; i += BLOCK)
        sum_vectors(GP_F32, 4, out, in, i, &local);
    for (; i < count; i += LANES)
        sum_vectors(GP_F32, 1, out, in, i, &local);
}

/* With no room beyond the rows, the last block of these overlaps those before it. */
GP_MATH void sum_from(gp_dtype dtype, float *out, const void *in, const gp_terms *terms,
                      int64_t count) {
    const gp_terms local = {terms->count, terms->weights, terms->offsets, false};
    int64_t i = 0;
    for (; i <= count - CHAINS * LANES; i += CHAINS * LANES)
        sum_vectors(dtype, CHAINS, out, in, i, &local);
    for (; i < count; i += BLOCK)
        sum_vectors(dtype, 4, out, in, gp_min(i, count - BLOCK), &local);
}

GP_MATH void sum_and_store(gp_dtype dtype, int vectors, void *out, const float *in, int64_t i,
                           const gp_terms *terms) {
    vec sums[CHAINS];
    for (int k = 0; k < vectors; k++)
        sums[k] = vec_splat(0);
    add_terms(GP_F32, vectors, sums, in, i, terms);
    for (int k = 0; k < vectors; k += 4)
        store_block(dtype, out, i + k * LANES, sums + k);
}

GP_MATH void sum_to(gp_dtype dtype, void *out, const float *in, const gp_terms *terms,
                    int64_t count) {
    const gp_terms local = *terms;
    int64_t i = 0;
    for (; i <= count - CHAINS * LANES; i += CHAINS * LANES)
        sum_and_store(dtype, CHAINS, out, in, i, &local);
    for (; i < count; i += BLOCK)
        sum_and_store(dtype, 4, out, in, gp_min(i, count - BLOCK), &local);
}

static inline void gp_sum_loading_simd(gp_dtype dtype, float *out, const void *in,
                                       const gp_terms *terms, int64_t count) {
    WITH_VECTOR_DTYPE(sum_from, dtype, out, in, terms, count);
}

static inline void gp_sum_storing_simd(gp_dtype dtype, void *out, const float *in,
                                       const gp_terms *terms, int64_t count) {
    WITH_VECTOR_DTYPE(sum_to, dtype, out, in, terms, count);
}

static inline void gp_sum_bytes_simd(float *out, const uint8_t *in, int64_t pitch,
                                     const float *weights, int taps, int64_t count) {
    int16_t units[GP_RUN + 1];
    for (int t = 0; t < taps; t++)
        units[t] = (int16_t)(weights[t] * GP_FIXED_ONE);
    units[taps] = 0;
    for (int64_t next = 0; next < count; next += BLOCK) {
        const int64_t i = gp_min(next, count - BLOCK);
        const uint8_t *row = in + i;
        vec_int sums[4] = {0};
        int t = 0;
        for (; t + 1 < taps; t += 2, row += 2 * pitch)
            vec4_add_bytes(sums, row, row + pitch, units + t);
        if (t < taps)
            vec4_add_bytes(sums, row, row, units + t);
        vec v[4];
        vec4_from_sums(v, sums);
        for (int k = 0; k < 4; k++)
            vec_store(out + i + k * LANES, v[k] * (1.0F / GP_FIXED_ONE));
    }
}

#endif
