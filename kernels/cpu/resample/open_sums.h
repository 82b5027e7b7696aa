/* The y pass of a shrink from integers, turned inside out: each input row is converted once, and is
 * added to all the outputs whose windows are open there. Each sum still takes its taps in order. */
#ifndef GP_KERNELS_CPU_RESAMPLE_OPEN_SUMS_H
#define GP_KERNELS_CPU_RESAMPLE_OPEN_SUMS_H

#include "kernels/cpu/simd/dsp.h"

typedef struct gp_open_sums {
    const gp_dsp *dsp;
    const gp_axis *axis;
    const gp_load *load;
    const char *in;       /* the tile's first sample in the row where `outputs.begin` starts */
    int64_t pitch, count; /* bytes from row to row, and samples in one */
    float *scratch;

    gp_range outputs; /* that are still to be given */
    int64_t row;      /* the next to be added */
} gp_open_sums;

/* Whether a step that filters y first may go this way, and gains by it. */
bool gp_open_sums_suit(const gp_dsp *dsp, const gp_axis *y, const gp_load *load);

/* For rows of up to so many samples. */
int64_t gp_open_sums_scratch_floats(const gp_axis *y, const gp_load *load, int64_t count);

/* All but `row` must be set. */
void gp_open_sums_start(gp_open_sums *sums);

/* Gives the first of the outputs. */
void gp_open_sums_take(gp_open_sums *sums, float *out);

#endif
