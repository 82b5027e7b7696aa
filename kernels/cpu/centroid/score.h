/* gp_dsp.score on vectors: a block of a matrix product, with its sums in registers. */
#ifndef GP_KERNELS_CPU_CENTROID_SCORE_H
#define GP_KERNELS_CPU_CENTROID_SCORE_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/simd/vector.h"

/* Centroids at a time. AVX2 has 16 registers, and the others 32. */
enum { SCORED = LANES == 8 ? GP_GROUP / 2 : GP_GROUP };

GP_MATH uint64_t score_some(const gp_panel *panel, const float *group, const float *biases,
                            int first, gp_hits *hits) {
    vec sums[SCORED][GP_PANEL_VECTORS];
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

static bool gp_score_simd(const gp_panel *panel, const float *group, const float *biases,
                          gp_hits *hits) {
    uint64_t any = 0;
    for (int first = 0; first < GP_GROUP; first += SCORED)
        any |= score_some(panel, group, biases, first, hits);
    return any != 0;
}

#endif
