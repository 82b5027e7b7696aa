/* gp_dsp.spread_rows on vectors; a part of dsp_simd.c. */
#ifndef GP_KERNELS_CPU_RESAMPLE_SPREAD_ROWS_H
#define GP_KERNELS_CPU_RESAMPLE_SPREAD_ROWS_H

#include "kernels/cpu/common/samples.h"

/* As many as leave the sums in registers. */
#define SPREAD_VECTORS (LANES == 8 ? 2 : 4)

/* The samples from `from` on, into the sums from `to` on. */
GP_MATH void spread_block(gp_dtype dtype, int outputs, const gp_spread *spread, int64_t from,
                          int64_t to) {
    vec sums[GP_MOST_OPEN][SPREAD_VECTORS];
    GP_UNROLL
    for (int k = 0; k < outputs; k++) {
        GP_UNROLL
        for (int v = 0; v < SPREAD_VECTORS; v++)
            sums[k][v] = vec_load(spread->sums[k] + to + v * LANES);
    }
    const char *row = (const char *)spread->in + from * gp_dtype_size(dtype);
    const float *weights = spread->weights;
    for (int r = spread->rows; r > 0; r--, row += spread->pitch, weights += GP_MOST_OPEN) {
        vec samples[SPREAD_VECTORS];
        GP_UNROLL
        for (int v = 0; v < SPREAD_VECTORS; v++)
            samples[v] = load_samples(dtype, row, v * LANES);
        GP_UNROLL
        for (int k = 0; k < outputs; k++) {
            GP_UNROLL
            for (int v = 0; v < SPREAD_VECTORS; v++)
                sums[k][v] = vec_fma(vec_splat(weights[k]), samples[v], sums[k][v]);
        }
    }
    GP_UNROLL
    for (int k = 0; k < outputs; k++) {
        GP_UNROLL
        for (int v = 0; v < SPREAD_VECTORS; v++)
            vec_store(spread->sums[k] + to + v * LANES, sums[k][v]);
    }
}

GP_MATH void spread_to(gp_dtype dtype, int outputs, gp_spread spread, int64_t count) {
    const int64_t block = SPREAD_VECTORS * LANES;
    const int64_t size = gp_dtype_size(dtype);
    int64_t i = 0;
    for (; i <= count - block; i += block)
        spread_block(dtype, outputs, &spread, i, i);
    if (i == count)
        return;
    /* The last samples are copied, since nothing may be read beyond them. */
    vec rest[GP_SPREAD_ROWS][SPREAD_VECTORS];
    memset(rest, 0, (size_t)spread.rows * sizeof *rest);
    for (int r = 0; r < spread.rows; r++)
        memcpy(rest[r], (const char *)spread.in + r * spread.pitch + i * size,
               (size_t)((count - i) * size));
    spread.in = rest;
    spread.pitch = sizeof *rest;
    spread_block(dtype, outputs, &spread, 0, i);
}

GP_MATH void spread_from(gp_dtype dtype, const gp_spread *spread, int64_t count) {
    GP_UNROLL
    for (int outputs = 1; outputs <= GP_MOST_OPEN; outputs++) {
        if (outputs == spread->outputs)
            spread_to(dtype, outputs, *spread, count);
    }
}

static inline void gp_spread_rows_simd(gp_dtype dtype, const gp_spread *spread, int64_t count) {
    WITH_GATHERED_DTYPE(spread_from, dtype, spread, count);
}

#endif
