/* gp_dsp.shuffle_rows; a part of dsp_simd.c. */
#ifndef GP_KERNELS_CPU_RESAMPLE_SHUFFLE_ROWS_H
#define GP_KERNELS_CPU_RESAMPLE_SHUFFLE_ROWS_H

#include "kernels/cpu/resample/shuffle_table.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"

GP_MATH vec shuffle(int reach, const float *from, vec_mask places) {
    if (reach == 1)
        return vec_shuffle(vec_load(from), (vec_int)places);
    const vec low = vec_shuffle_of_two(vec_load(from), vec_load(from + LANES), (vec_int)places);
    if (reach == 2)
        return low;
    const vec high =
        vec_shuffle_of_two(vec_load(from + 2 * LANES), vec_load(from + 3 * LANES), (vec_int)places);
    return vec_select(places >= (int32_t)(2 * LANES), high, low);
}

/* The rows share each load from the table. Those beyond the batch repeat its last. */
GP_MATH void shuffle_some(int rows, int reach, int taps, bool finite, gp_shuffle_table shuffles,
                          const gp_row_batch *batch) {
    const float *in[GP_SHUFFLED_ROWS];
    float *out[GP_SHUFFLED_ROWS];
    for (int r = 0; r < rows; r++) {
        in[r] = batch->in[gp_min(r, batch->count - 1)];
        out[r] = batch->out[gp_min(r, batch->count - 1)];
    }
    const int32_t *words = shuffles.words;
    for (int64_t i = 0; i < shuffles.count; i++) {
        const vec_mask places = vec_load_words(words);
        words += LANES;
        int64_t at = shuffles.starts[i];
        vec sums[GP_SHUFFLED_ROWS] = {0};
        for (int t = 0; t < taps; t++, at += shuffles.inner, words += LANES) {
            const vec weights = (vec)vec_load_words(words);
#pragma GCC unroll 4
            for (int r = 0; r < rows; r++) {
                const vec sum = vec_fma(weights, shuffle(reach, in[r] + at, places), sums[r]);
                sums[r] = finite ? sum : vec_select(weights != 0.0F, sum, sums[r]);
            }
        }
#pragma GCC unroll 4
        for (int r = 0; r < rows; r++)
            vec_store(out[r] + i * LANES, sums[r]);
    }
}

GP_MATH void shuffle_rows(int reach, bool finite, const gp_shuffle_table *shuffles,
                          const gp_row_batch *batch) {
    if (batch->count > 1)
        shuffle_some(GP_SHUFFLED_ROWS, reach, shuffles->taps, finite, *shuffles, batch);
    else if (shuffles->taps == 2) /* so short a sum is mostly its loop */
        shuffle_some(1, reach, 2, finite, *shuffles, batch);
    else
        shuffle_some(1, reach, shuffles->taps, finite, *shuffles, batch);
}

GP_MATH void shuffle_by_reach(bool finite, const gp_shuffle_table *shuffles,
                              const gp_row_batch *batch) {
    if (shuffles->reach == 1)
        shuffle_rows(1, finite, shuffles, batch);
    else if (shuffles->reach == 2)
        shuffle_rows(2, finite, shuffles, batch);
    else
        shuffle_rows(GP_MAX_REACH, finite, shuffles, batch);
}

static inline void gp_shuffle_rows_simd(const gp_shuffle_table *shuffles,
                                        const gp_row_batch *batch) {
    if (batch->finite)
        shuffle_by_reach(true, shuffles, batch);
    else
        shuffle_by_reach(false, shuffles, batch);
}

#endif
