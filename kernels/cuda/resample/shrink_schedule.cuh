/* Turns an axis's taps inside out for the shrinking kernel: from each output's inputs to each input
 * row's open outputs. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_SHRINK_SCHEDULE_CUH
#define GP_KERNELS_CUDA_RESAMPLE_SHRINK_SCHEDULE_CUH

#include "kernels/cuda/resample/shrink_args.cuh"

/* One visit, before the number of weights in it is known. */
struct shrink_turn {
    int64_t row, rows;
    int64_t oldest; /* open output */
    bool closes;
};

struct shrink_schedule {
    shrink_turn *turns;
    shrink_span *spans;
    int count;
    int64_t open; /* the most outputs at once */
};

/* The inputs of nonzero weight under each output, widened so that neither end ever falls. */
void shrink_find_windows(const gp_axis &axis, gp_range *windows);

float shrink_weight(const gp_axis &axis, int64_t o, int64_t input);

/* Rows that no output reads get no turn. A turn closes at most one output, so a row that ends
 * several gets further turns of no rows. */
void shrink_make_schedule(const gp_range *windows, int64_t outputs, bool paired,
                          shrink_schedule *plan);

#endif
