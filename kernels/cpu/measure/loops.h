/* gp_dsp.measure_tile, in plain loops that each instruction set compiles into its own vectors. */
#ifndef GP_KERNELS_CPU_MEASURE_LOOPS_H
#define GP_KERNELS_CPU_MEASURE_LOOPS_H

#include "kernels/cpu/measure/flip_tile.h"
#include "kernels/cpu/measure/match_tile.h"
#include "kernels/cpu/measure/ssim_tile.h"

static inline void gp_measure_one_tile(const gp_measure_tile *tile, int64_t *totals) {
    const gp_step_kind kind = tile->step->kind;
    (kind == GP_STEP_SSIM   ? gp_ssim_tile
     : kind == GP_STEP_FLIP ? gp_flip_tile
                            : gp_match_tile)(tile);
    for (int64_t y = 0; y < gp_length(tile->y); y++) {
        const float *row = tile->map + y * tile->step->pair.width;
        int64_t total = 0;
        for (int64_t x = 0; x < gp_length(tile->x); x++)
            total += gp_total_of(row[x]);
        totals[y] += total;
    }
}

#endif
