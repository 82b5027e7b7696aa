/* gp_dsp.filter_rows on vectors; a part of dsp_simd.c. Transposing puts the same sample of LANES
 * rows in one vector. Filtering then needs no gather, whatever the ratio and the number of
 * channels.
 *
 * Two cases need no transposing: pixels with many channels, and two-tap filters on pixels with
 * three or four channels. */
#ifndef GP_KERNELS_CPU_RESAMPLE_FILTER_ROWS_H
#define GP_KERNELS_CPU_RESAMPLE_FILTER_ROWS_H

#include "kernels/cpu/common/row_sum.h"
#include "kernels/math/filter.h"

/* Transposed at a time, so that they stay in the first-level cache. */
#define CHUNK_VECTORS ((16 << 10) / (int64_t)sizeof(vec))

/* A row of pixels in which each sample is a vector that holds it for LANES rows. */
typedef struct columns {
    gp_axis axis;
    int64_t inner;
    const vec *in; /* pixel `in_first` */
    int64_t in_first;
} columns;

GP_MATH bool is_zero(const float *weight) {
    uint32_t bits; /* an integer test keeps the vector units free */
    memcpy(&bits, weight, sizeof bits);
    return bits << 1 == 0;
}

/* `pixels` outputs from `o` on, `channels` channels of each from `c` on. */
GP_MATH void filter_block(int pixels, int channels, bool finite, const columns *row, int64_t o,
                          int64_t c, vec *out) {
    const int64_t taps = row->axis.taps;
    const int64_t inner = row->inner;
    const float *weights = row->axis.weights + o * taps;
    const vec *in[CHAINS];
    vec sums[CHAINS][4];
    for (int p = 0; p < pixels; p++) {
        in[p] = row->in + (row->axis.first[o + p] - row->in_first) * inner + c;
        for (int k = 0; k < channels; k++)
            sums[p][k] = vec_splat(0);
    }
    for (int64_t t = 0; t < taps; t++) {
        for (int p = 0; p < pixels; p++) {
            if (!finite && is_zero(&weights[p * taps + t]))
                continue;
            const vec weight = vec_splat(weights[p * taps + t]);
            for (int k = 0; k < channels; k++)
                sums[p][k] = vec_fma(weight, in[p][t * inner + k], sums[p][k]);
        }
    }
    for (int p = 0; p < pixels; p++) {
        for (int k = 0; k < channels; k++)
            out[p * inner + c + k] = sums[p][k];
    }
}

GP_MATH void filter_channels(int pixels, int channels, bool finite, columns row, gp_range outputs,
                             int64_t c, vec *out) {
    int64_t o = outputs.begin;
    if (row.axis.taps == 2) { /* so short a sum is mostly its loop */
        for (; o < outputs.end; o++, out += row.inner)
            filter_block(1, channels, finite, &row, o, c, out);
    }
    for (; o <= outputs.end - pixels; o += pixels, out += pixels * row.inner)
        filter_block(pixels, channels, finite, &row, o, c, out);
    for (; o < outputs.end; o++, out += row.inner)
        filter_block(1, channels, finite, &row, o, c, out);
}

GP_MATH void filter_columns(bool finite, columns row, gp_range outputs, vec *out) {
    int64_t c = 0;
    for (; c <= row.inner - 4; c += 4)
        filter_channels(2, 4, finite, row, outputs, c, out);
    if (row.inner == 1)
        filter_channels(4, 1, finite, row, outputs, 0, out);
    else if (row.inner - c == 3)
        filter_channels(3, 3, finite, row, outputs, c, out);
    else if (row.inner - c == 2)
        filter_channels(4, 2, finite, row, outputs, c, out);
    else if (row.inner - c == 1)
        filter_channels(1, 1, false, row, outputs, c, out);
}

/* Up to four channels of one output. */
GP_MATH void filter_steeply(int channels, const columns *row, int64_t o, int64_t c, vec *out) {
    const gp_axis *axis = &row->axis;
    const float *weights = axis->weights + o * axis->taps;
    const vec *in = row->in + (axis->first[o] - row->in_first) * row->inner + c;
    vec_doubles totals[4] = {0};
    for (int64_t t = 0; t < axis->taps;) {
        vec sums[4] = {0};
        for (const int64_t end = gp_run_end(axis, axis->first[o], t); t < end; t++) {
            for (int k = 0; k < channels && !is_zero(weights + t); k++)
                sums[k] = vec_fma(vec_splat(weights[t]), in[t * row->inner + k], sums[k]);
        }
        for (int k = 0; k < channels; k++)
            totals[k] += __builtin_convertvector(sums[k], vec_doubles);
    }
    for (int k = 0; k < channels; k++)
        out[c + k] = __builtin_convertvector(totals[k], vec);
}

static inline void filter_steep_columns(const columns *row, gp_range outputs, vec *out) {
    for (int64_t o = outputs.begin; o < outputs.end; o++, out += row->inner) {
        int64_t c = 0;
        for (; c <= row->inner - 3; c += 3)
            filter_steeply(3, row, o, c, out);
        for (; c < row->inner; c++)
            filter_steeply(1, row, o, c, out);
    }
}

/* `rows` and `targets` are at these outputs' first input and first output. */
static inline void filter_chunk(columns row, gp_range outputs, bool finite, const char *const *rows,
                                float *const *targets) {
    const int64_t in_count = gp_length(gp_axis_needs(&row.axis, outputs)) * row.inner;
    vec *in = (vec *)row.in;
    vec *out = in + gp_round_up(in_count, LANES);
    for (int64_t i = 0; i < in_count; i += LANES)
        vec_load_transposed(in + i, rows, i * (int64_t)sizeof(float));
    if (row.axis.steep)
        filter_steep_columns(&row, outputs, out);
    else if (finite)
        filter_columns(true, row, outputs, out);
    else
        filter_columns(false, row, outputs, out);
    for (int64_t i = 0; i < gp_length(outputs) * row.inner; i += LANES) {
        vec turned[LANES];
        vec_transpose(turned, (const float *)(out + i), LANES);
        for (int r = 0; r < LANES; r++)
            vec_store(targets[r] + i, turned[r]);
    }
}

/* Pixels of many channels need no transposing. */
static inline void filter_wide_pixels(const gp_axis *axis, gp_range outputs, int64_t inner,
                                      const gp_row_batch *batch) {
    float weights[GP_RUN];
    int64_t offsets[GP_RUN];
    for (int64_t o = outputs.begin; o < outputs.end; o++) {
        gp_terms terms = {0, weights, offsets, false};
        for (int64_t t = 0; t < axis->taps; t++) {
            weights[terms.count] = axis->weights[o * axis->taps + t];
            offsets[terms.count] = (axis->first[o] - axis->first[outputs.begin] + t) * inner;
            terms.count += weights[terms.count] != 0.0F;
        }
        for (int r = 0; r < batch->count; r++)
            sum_from(GP_F32, batch->out[r] + (o - outputs.begin) * inner, batch->in[r], &terms,
                     inner);
    }
}

/* Nor do those that fill most of a quad, if two taps are too few to repay it. Each quad is from
 * another row. */
GP_MATH void filter_quads(bool finite, gp_axis axis, gp_range outputs, int64_t inner,
                          const gp_row_batch *batch) {
    enum { ROWS = LANES / 4 };
    const int64_t pixel = inner * (int64_t)sizeof(float);
    for (int first = 0; first < batch->count; first += 2 * ROWS) {
        const char *rows[2 * ROWS];
        float *targets[2 * ROWS];
        for (int r = 0; r < 2 * ROWS; r++) {
            const int64_t own = gp_min(first + r, batch->count - 1);
            rows[r] = (const char *)batch->in[own];
            targets[r] = batch->out[own];
        }
        const int64_t skipped = axis.first[outputs.begin];
        for (int64_t o = outputs.begin, i = 0; o < outputs.end; o++, i += inner) {
            const int64_t at = (axis.first[o] - skipped) * pixel;
            vec sums[2] = {0};
            for (int64_t t = 0; t < 2; t++) {
                const float *weight = axis.weights + 2 * o + t;
                for (int64_t k = 0; k < 2 && (finite || !is_zero(weight)); k++)
                    sums[k] = vec_fma(vec_splat(*weight),
                                      vec_load_quads(rows + k * ROWS, 1, at + t * pixel), sums[k]);
            }
#pragma GCC unroll 8
            for (int r = 0; r < 2 * ROWS; r++)
                vec_store_quad(targets[r] + i, sums[r / ROWS], r % ROWS);
        }
    }
}

static inline void gp_filter_rows_simd(const gp_axis *axis, gp_range outputs, int64_t inner,
                                       const gp_row_batch *batch) {
    if (inner >= BLOCK && !axis->steep) {
        filter_wide_pixels(axis, outputs, inner, batch);
        return;
    }
    if (axis->taps == 2 && !axis->steep && (inner == 3 || inner == 4)) {
        if (batch->finite)
            filter_quads(true, *axis, outputs, inner, batch);
        else
            filter_quads(false, *axis, outputs, inner, batch);
        return;
    }
    /* Chunks are whole vectors of outputs, and several windows of inputs. */
    const int64_t inputs = gp_length(gp_axis_needs(axis, outputs));
    const int64_t chunks =
        gp_min((inputs + gp_length(outputs)) * inner / CHUNK_VECTORS, inputs / (8 * axis->taps)) +
        1;
    const int64_t pixels = gp_round_up(gp_ceil_div(gp_length(outputs), chunks), LANES);
    for (int64_t o = outputs.begin; o < outputs.end; o += pixels) {
        /* Lanes beyond the batch repeat row 0, so they may be stored over it. */
        const char *rows[LANES];
        float *targets[LANES];
        for (int r = 0; r < LANES; r++) {
            const int own = r < batch->count ? r : 0;
            rows[r] = (const char *)(batch->in[own] +
                                     (axis->first[o] - axis->first[outputs.begin]) * inner);
            targets[r] = batch->out[own] + (o - outputs.begin) * inner;
        }
        filter_chunk((columns){*axis, inner, (const vec *)batch->scratch, axis->first[o]},
                     (gp_range){o, gp_min(o + pixels, outputs.end)}, batch->finite, rows, targets);
    }
}

#endif
