/* gp_dsp.pick_rows; a part of dsp_simd.c. */
#ifndef GP_KERNELS_CPU_RESAMPLE_SHUFFLE_ROWS_H
#define GP_KERNELS_CPU_RESAMPLE_SHUFFLE_ROWS_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"

GP_MATH vec pick(int reach, const float *from, vec_mask places) {
    if (reach == 1)
        return vec_pick(vec_load(from), (vec_int)places);
    const vec low = vec_pick_of_two(vec_load(from), vec_load(from + LANES), (vec_int)places);
    if (reach == 2)
        return low;
    const vec high =
        vec_pick_of_two(vec_load(from + 2 * LANES), vec_load(from + 3 * LANES), (vec_int)places);
    return vec_select(places >= (int32_t)(2 * LANES), high, low);
}

/* The rows share each load from the table. Those beyond the batch repeat its last. */
GP_MATH void pick_some(int rows, int reach, int taps, bool finite, gp_picks picks,
                       const gp_row_batch *batch) {
    const float *in[GP_PICKED_ROWS];
    float *out[GP_PICKED_ROWS];
    for (int r = 0; r < rows; r++) {
        in[r] = batch->in[gp_min(r, batch->count - 1)];
        out[r] = batch->out[gp_min(r, batch->count - 1)];
    }
    const int32_t *words = picks.words;
    for (int64_t i = 0; i < picks.count; i++) {
        const vec_mask places = vec_load_words(words);
        words += LANES;
        int64_t at = picks.starts[i];
        vec sums[GP_PICKED_ROWS] = {0};
        for (int t = 0; t < taps; t++, at += picks.inner, words += LANES) {
            const vec weights = (vec)vec_load_words(words);
#pragma GCC unroll 4
            for (int r = 0; r < rows; r++) {
                const vec sum = vec_fma(weights, pick(reach, in[r] + at, places), sums[r]);
                sums[r] = finite ? sum : vec_select(weights != 0.0F, sum, sums[r]);
            }
        }
#pragma GCC unroll 4
        for (int r = 0; r < rows; r++)
            vec_store(out[r] + i * LANES, sums[r]);
    }
}

GP_MATH void pick_rows(int reach, bool finite, const gp_picks *picks, const gp_row_batch *batch) {
    if (batch->count > 1)
        pick_some(GP_PICKED_ROWS, reach, picks->taps, finite, *picks, batch);
    else if (picks->taps == 2) /* so short a sum is mostly its loop */
        pick_some(1, reach, 2, finite, *picks, batch);
    else
        pick_some(1, reach, picks->taps, finite, *picks, batch);
}

GP_MATH void pick_by_reach(bool finite, const gp_picks *picks, const gp_row_batch *batch) {
    if (picks->reach == 1)
        pick_rows(1, finite, picks, batch);
    else if (picks->reach == 2)
        pick_rows(2, finite, picks, batch);
    else
        pick_rows(GP_MAX_REACH, finite, picks, batch);
}

static inline void gp_pick_rows_simd(const gp_picks *picks, const gp_row_batch *batch) {
    if (batch->finite)
        pick_by_reach(true, picks, batch);
    else
        pick_by_reach(false, picks, batch);
}

#endif
