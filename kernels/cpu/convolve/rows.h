/* What the CPU's two methods of convolution share. */
#ifndef GP_KERNELS_CPU_CONVOLVE_ROWS_H
#define GP_KERNELS_CPU_CONVOLVE_ROWS_H

#include "kernels/cpu/runtime/device.h"

/* Loads the pixels `x`, which may lie beyond the edges, of a row from gp_extended_row. */
void gp_cpu_start_row(const gp_cpu_task *task, int64_t row, gp_range x, float *out);

/* The input of the whole step, which a stage's own need not be. */
typedef struct gp_original {
    const gp_step *step;
    const gp_work *work;
} gp_original;

/* Sharpens, puts back a kept alpha, and stores into the output from sample `index` on. Overwrites
 * `values` and as many floats of `spare`. */
void gp_cpu_finish_row(const gp_cpu_task *task, const gp_original *original, int64_t index,
                       float *values, float *spare, int64_t count);

#endif
