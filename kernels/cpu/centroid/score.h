/* gp_dsp.score on vectors: a block of a matrix product, with its sums in registers. */
#ifndef GP_KERNELS_CPU_CENTROID_SCORE_H
#define GP_KERNELS_CPU_CENTROID_SCORE_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"

/* Centroids at a time. AVX2 has 16 registers, and the others 32. */
enum { SCORED = LANES == 8 ? GP_GROUP / 2 : GP_GROUP };

typedef vec scores[SCORED][GP_PANEL_VECTORS];

GP_MATH uint64_t find_hits(const gp_panel *panel, scores sums, int first, gp_hits *hits) {
    uint64_t any = 0;
#pragma GCC unroll 8
    for (int k = 0; k < SCORED; k++) {
        uint64_t rows = 0;
        for (int v = 0; v < GP_PANEL_VECTORS; v++) {
            rows |= vec_not_above(sums[k][v], vec_load(panel->limits + v * LANES)) << v * LANES;
            vec_store(hits->scores[first + k] + v * LANES, sums[k][v]);
        }
        any |= hits->rows[first + k] = rows;
    }
    return any;
}

GP_MATH uint64_t score_some(const gp_panel *panel, const float *group, const float *biases,
                            int first, gp_hits *hits) {
    scores sums;
#pragma GCC unroll 8
    for (int k = 0; k < SCORED; k++) {
        for (int v = 0; v < GP_PANEL_VECTORS; v++)
            sums[k][v] = vec_load(panel->factors + v * LANES) * biases[first + k];
    }
    const float *samples = panel->samples;
    for (int64_t i = panel->width; i > 0; i--) {
        vec rows[GP_PANEL_VECTORS];
        for (int v = 0; v < GP_PANEL_VECTORS; v++, samples += LANES)
            rows[v] = vec_load(samples);
#pragma GCC unroll 8
        for (int k = 0; k < SCORED; k++) {
            for (int v = 0; v < GP_PANEL_VECTORS; v++)
                sums[k][v] = vec_fma(rows[v], vec_splat(group[first + k]), sums[k][v]);
        }
        group += GP_GROUP;
    }
    return find_hits(panel, sums, first, hits);
}

static bool gp_score_simd(const gp_panel *panel, const float *group, const float *biases,
                          gp_hits *hits) {
    uint64_t any = 0;
    for (int first = 0; first < GP_GROUP; first += SCORED)
        any |= score_some(panel, group, biases, first, hits);
    return any != 0;
}

/* AVX2 multiplies twice as many 16-bit integers as floats at a time. AVX-512 then has no port to
 * spare for the additions. */
#if defined(__AVX2__) && !defined(__AVX512F__)
GP_MATH uint64_t score_some_pairs(const gp_panel *panel, const float *group, const float *biases,
                                  int first, gp_hits *hits) {
    __m256i totals[SCORED][GP_PANEL_VECTORS] = {0};
    const float *samples = panel->samples;
    for (int64_t i = panel->width; i > 0; i--, samples += (int64_t)GP_PANEL_VECTORS * LANES) {
        const __m256i_u *rows = (const __m256i_u *)samples;
        const __m256i left = rows[0];
        const __m256i middle = rows[1];
#pragma GCC unroll 8
        for (int k = 0; k < SCORED; k++) {
            __m256i pair;
            __m256i product;
            /* This takes all 16 registers, and GCC finds no such order by itself. */
            __asm__ volatile("vbroadcastss %[word], %[pair]\n"
                             "vpmaddwd %[left], %[pair], %[product]\n"
                             "vpaddd %[product], %[a], %[a]\n"
                             "vpmaddwd %[middle], %[pair], %[product]\n"
                             "vpaddd %[product], %[b], %[b]\n"
                             "vpmaddwd %[right], %[pair], %[product]\n"
                             "vpaddd %[product], %[c], %[c]"
                             : [a] "+x"(totals[k][0]), [b] "+x"(totals[k][1]),
                               [c] "+x"(totals[k][2]), [pair] "=&x"(pair), [product] "=&x"(product)
                             : [word] "m"(group[first + k]), [left] "x"(left), [middle] "x"(middle),
                               [right] "m"(rows[2]));
        }
        group += GP_GROUP;
    }
    scores sums;
#pragma GCC unroll 8
    for (int k = 0; k < SCORED; k++) {
        for (int v = 0; v < GP_PANEL_VECTORS; v++)
            sums[k][v] = vec_fma(vec_load(panel->factors + v * LANES), vec_splat(biases[first + k]),
                                 _mm256_cvtepi32_ps(totals[k][v]));
    }
    return find_hits(panel, sums, first, hits);
}

static bool gp_score_pairs(const gp_panel *panel, const float *group, const float *biases,
                           gp_hits *hits) {
    uint64_t any = 0;
    for (int first = 0; first < GP_GROUP; first += SCORED)
        any |= score_some_pairs(panel, group, biases, first, hits);
    return any != 0;
}
#define GP_SCORE_PAIRS gp_score_pairs
#else
#define GP_SCORE_PAIRS NULL
#endif

#endif
