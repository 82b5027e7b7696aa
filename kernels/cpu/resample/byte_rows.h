/* gp_dsp.filter_bytes_across. The rows are transposed so that each has a lane, and a weight then
 * serves a whole vector. */
#ifndef GP_KERNELS_CPU_RESAMPLE_BYTE_ROWS_H
#define GP_KERNELS_CPU_RESAMPLE_BYTE_ROWS_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"
#include "kernels/math/byte_filter.h"

enum { SPREAD_BYTES = 16 };

GP_MATH void spread_bytes(vec_mask *columns, const char *const rows[LANES], int64_t at) {
    vec words[4];
    vec_load_columns(words, rows, at);
    for (int i = 0; i < SPREAD_BYTES; i++)
        columns[i] = (vec_mask)((vec_bits)words[i / 4] >> (i % 4 * 8) & UINT8_MAX);
}

/* Nothing may be read beyond a row, so its end goes through a copy. */
GP_MATH void transpose_bytes(vec_mask *columns, const gp_byte_rows *batch, int64_t count) {
    const char *rows[LANES];
    for (int r = 0; r < LANES; r++)
        rows[r] = (const char *)batch->in[r < batch->count ? r : 0];
    int64_t at = 0;
    for (; at + SPREAD_BYTES <= count; at += SPREAD_BYTES)
        spread_bytes(columns + at, rows, at);
    char ends[LANES][SPREAD_BYTES] = {0};
    for (int r = 0; r < LANES; r++)
        rows[r] = memcpy(ends[r], rows[r] + at, (size_t)(count - at));
    spread_bytes(columns + at, rows, 0);
}

GP_MATH void filter_byte_columns(int channels, const gp_axis *axis, gp_range outputs,
                                 const vec_mask *columns, vec_mask *levels) {
    for (int64_t o = outputs.begin; o < outputs.end; o++, levels += channels) {
        const vec_mask *window = columns + (axis->first[o] - axis->first[outputs.begin]) * channels;
        const int32_t *weights = axis->byte_weights + o * axis->taps;
        vec_mask sums[4];
        for (int c = 0; c < channels; c++)
            sums[c] = (vec_mask){0} + GP_HALF_LEVEL;
        for (int64_t t = 0; t < axis->taps; t++) {
            for (int c = 0; c < channels; c++)
                sums[c] += window[t * channels + c] * weights[t];
        }
        for (int c = 0; c < channels; c++) {
            const vec_mask level = sums[c] >> GP_BYTE_WEIGHT_BITS;
            levels[c] = ((level & (level > 0)) | (level > UINT8_MAX)) & UINT8_MAX;
        }
    }
}

GP_MATH void store_levels(const gp_byte_rows *batch, const vec_bits *levels, int64_t count) {
    for (int64_t at = 0; at < count; at += (int64_t)sizeof(vec)) {
        vec words[LANES];
        vec turned[LANES];
        for (int64_t i = 0; i < LANES; i++) {
            const vec_bits *four = levels + at + 4 * i;
            words[i] = (vec)(four[0] | four[1] << 8 | four[2] << 16 | four[3] << 24);
        }
        vec_transpose(turned, (const float *)words, LANES);
        for (int r = 0; r < batch->count; r++) {
            if (at + (int64_t)sizeof(vec) <= count)
                memcpy(batch->out[r] + at, &turned[r], sizeof(vec));
            else
                memcpy(batch->out[r] + at, &turned[r], (size_t)(count - at));
        }
    }
}

static void gp_filter_bytes_across_simd(const gp_axis *axis, gp_range outputs,
                                        const gp_byte_rows *batch) {
    const int64_t in_count = gp_length(gp_axis_needs(axis, outputs)) * batch->channels;
    const int64_t out_count = gp_length(outputs) * batch->channels;
    vec_mask *columns = (vec_mask *)batch->scratch;
    vec_mask *levels = columns + in_count + SPREAD_BYTES;
    transpose_bytes(columns, batch, in_count);
    if (batch->channels == 1)
        filter_byte_columns(1, axis, outputs, columns, levels);
    else if (batch->channels == 2)
        filter_byte_columns(2, axis, outputs, columns, levels);
    else if (batch->channels == 3)
        filter_byte_columns(3, axis, outputs, columns, levels);
    else
        filter_byte_columns(4, axis, outputs, columns, levels);
    memset(levels + out_count, 0, 4 * sizeof *levels);
    store_levels(batch, (const vec_bits *)levels, out_count);
}

#endif
