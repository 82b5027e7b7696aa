/* gp_dsp.filter_pairs on vectors; a part of dsp_simd.c. A shrink with two taps along each axis
 * shares no input between outputs, so each goes from its four pixels straight to its result. */
#ifndef GP_KERNELS_CPU_RESAMPLE_PAIR_ROWS_H
#define GP_KERNELS_CPU_RESAMPLE_PAIR_ROWS_H

#include "kernels/cpu/common/samples.h"

/* `taps` are the upper two, and then the lower two. Only a float can make a weight of 0 matter. */
GP_MATH vec mix_pairs(gp_dtype dtype, const gp_pair_row *row, vec left, vec right,
                      const vec taps[4]) {
    const vec zero = vec_splat(0);
    vec lines[2];
    for (int x = 0; x < 2; x++)
        lines[x] = vec_fma(vec_splat(row->down[1]), taps[2 + x],
                           vec_fma(vec_splat(row->down[0]), taps[x], zero));
    if (dtype != GP_F32)
        return vec_fma(right, lines[1], vec_fma(left, lines[0], zero));
    const vec first = vec_select(left != 0.0F, vec_fma(left, lines[0], zero), zero);
    return vec_canonical_nan(vec_select(right != 0.0F, vec_fma(right, lines[1], first), first));
}

/* A lane for each output, whose two pixels in a row are one load. */
GP_MATH void pairs_in_lanes(gp_dtype dtype, int inner, gp_pair_row row, float *out) {
    for (int64_t next = 0; next < row.count; next += LANES) {
        const int64_t i = gp_min(next, row.count - LANES);
        vec words[2][4];
        for (int y = 0; y < 2; y++)
            vec_load_columns(words[y], row.first + i, row.at + y * row.pitch);
        vec channels[4];
        GP_UNROLL
        for (int c = 0; c < 4; c++) {
            vec taps[4];
            GP_UNROLL
            for (int k = 0; k < 4; k++)
                taps[k] = unpack(dtype, words[k / 2], k % 2 * inner + c % inner);
            channels[c] = mix_pairs(dtype, &row, vec_load(row.across[0] + i),
                                    vec_load(row.across[1] + i), taps);
        }
        store_pixels(inner, out + i * inner, channels);
    }
}

/* A quad for each output, of three or four floats. */
GP_MATH void pairs_in_quads(gp_pair_row row, float *out) {
    for (int64_t next = 0; next < row.count; next += LANES / 4) {
        const int64_t i = gp_min(next, row.count - LANES / 4);
        vec taps[4];
        for (int k = 0; k < 4; k++)
            taps[k] = vec_load_quads(row.first + i, 1,
                                     row.at + k / 2 * row.pitch +
                                         k % 2 * row.inner * (int64_t)sizeof(float));
        const vec quads = mix_pairs(GP_F32, &row, vec_spread(row.across[0] + i),
                                    vec_spread(row.across[1] + i), taps);
        for (int j = 0; j < LANES / 4; j++)
            vec_store_quad(out + (i + j) * row.inner, quads, j);
    }
}

/* A lane for each channel. */
GP_MATH void pairs_of_wide_pixels(gp_dtype dtype, gp_pair_row row, float *out) {
    for (int64_t i = 0; i < row.count; i++, out += row.inner) {
        const char *upper = row.first[i] + row.at;
        const vec left = vec_splat(row.across[0][i]);
        const vec right = vec_splat(row.across[1][i]);
        for (int64_t next = 0; next < row.inner; next += LANES) {
            const int64_t c = gp_min(next, row.inner - LANES);
            vec taps[4];
            for (int k = 0; k < 4; k++)
                taps[k] = load_samples(dtype, upper + k / 2 * row.pitch, k % 2 * row.inner + c);
            vec_store(out + c, mix_pairs(dtype, &row, left, right, taps));
        }
    }
}

/* Where each pair follows the last, the compiler can take them apart without gathering. */
static inline void halve_floats(gp_pair_row row, float *restrict out) {
    const float *restrict upper = (const float *)(row.first[0] + row.at);
    const float *restrict lower = (const float *)(row.first[0] + row.at + row.pitch);
    for (int64_t i = 0; i < row.count; i++) {
        float sum = 0;
        for (int x = 0; x < 2; x++)
            sum = fmaf(0.5F,
                       fmaf(row.down[1], lower[2 * i + x], fmaf(row.down[0], upper[2 * i + x], 0)),
                       sum);
        out[i] = gp_choose(isnan(sum), gp_bits_float(GP_NAN_F32), sum);
    }
}

GP_MATH void pairs_from(gp_dtype dtype, const gp_pair_row *row, float *out) {
    if (row->inner >= LANES)
        pairs_of_wide_pixels(dtype, *row, out);
    else if (row->inner == 1 && dtype == GP_F32 && row->halves)
        halve_floats(*row, out);
    else if (row->inner == 1)
        pairs_in_lanes(dtype, 1, *row, out);
    else if (row->inner == 2)
        pairs_in_lanes(dtype, 2, *row, out);
    else if (dtype == GP_F32)
        pairs_in_quads(*row, out);
    else if (row->inner == 3)
        pairs_in_lanes(dtype, 3, *row, out);
    else
        pairs_in_lanes(dtype, 4, *row, out);
}

static inline void gp_filter_pairs_simd(gp_dtype dtype, const gp_pair_row *row, float *out) {
    WITH_GATHERED_DTYPE(pairs_from, dtype, row, out);
}

#endif
