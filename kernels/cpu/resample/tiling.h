/* How the CPU cuts a resample step into tiles of columns, and which way it filters them. */
#ifndef GP_KERNELS_CPU_RESAMPLE_TILING_H
#define GP_KERNELS_CPU_RESAMPLE_TILING_H

#include "kernels/cpu/resample/shuffle_table.h"
#include "kernels/cpu/simd/dsp.h"

enum { GP_PAIR_WORDS = 4 }; /* for each output of a gp_pair_row: a pointer and two weights */

/* The same for every tile. Pitches are in floats. */
typedef struct gp_resample_tiling {
    int64_t pixels; /* outputs in a tile */
    int64_t in_pitch, out_pitch, ring_pitch;
    int batch_rows, ring_rows;
    gp_shuffle_table shuffles; /* for the x filter, if it is short */
    bool transposes;           /* for a longer one; a very long window would take too much memory */
    bool reads_input;          /* the y filter may do that, rather than load it into the ring */
    bool sums_bytes;
    bool keeps_open;     /* The y pass goes by open_sums.h. */
    bool in_pairs;       /* Both passes go by gp_dsp.filter_pairs. */
    int64_t ring_floats; /* with what those two keep in its place, or after it */

    /* While the input is fed: its rows in this part, and a ring of the unfinished outputs' sums. */
    gp_range part;
    gp_buffer sums;
    int64_t unfinished;
} gp_resample_tiling;

/* Its shuffles are to be freed, even if this fails. */
int gp_resample_tiling_choose(const gp_dsp *dsp, const gp_step *step, gp_resample_tiling *t,
                              gp_error *err);

#endif
