/* The geometry of GP_STEP_CONVOLVE and GP_STEP_FFT, which every back end shares. */
#ifndef GP_KERNELS_STEPS_CONVOLVE_H
#define GP_KERNELS_STEPS_CONVOLVE_H

#include "kernels/steps/step.h"

static inline int64_t gp_stencil_taps(const gp_stencil *stencil) {
    return stencil->size[GP_X] * stencil->size[GP_Y] * stencil->size[GP_Z];
}

/* A stencil's patches, in the order of its sum. Start from a zeroed struct. */
typedef struct gp_patch {
    gp_range x, y;
    int64_t z;
    bool carry_first;
    int64_t summed; /* taps since the last carry, with this patch's */
} gp_patch;

/* False after the last. */
bool gp_patch_next(const gp_stencil *stencil, gp_patch *patch);

/* The extent of all the passes together, without weights. */
gp_stencil gp_convolve_window(const gp_convolve *plan);

/* Folds the axes that no pass spans into their neighbours, and sets the step's rows. Slices become
 * images; rows that do not mix become one tall image; and if only z is spanned it becomes y, with a
 * slice as a row. Every step has been through this. */
void gp_convolve_merge_axes(gp_step *step);

gp_range gp_convolve_needs(const gp_step *step, gp_range rows);

#endif
