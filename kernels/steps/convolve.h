/* GP_STEP_CONVOLVE convolves directly. GP_STEP_FFT has the same parameters. */
#ifndef GP_KERNELS_STEPS_CONVOLVE_H
#define GP_KERNELS_STEPS_CONVOLVE_H

#include "kernels/steps/descriptor.h"
#include "kernels/steps/geometry.h"

enum { GP_PATCH = 16, GP_CARRY_TAPS = GP_PATCH * GP_PATCH };

/* One pass of a convolution: out[p] is the sum over t of weights[t] * in[p + t - before].
 *
 * Each z plane of taps is cut into patches of GP_PATCH x GP_PATCH, which are taken in rising z, y,
 * x. Within a patch the taps go column by column. The sum starts at +0 and takes one fmaf a tap,
 * leaving out taps of weight zero. Before a patch that would make it longer than GP_CARRY_TAPS,
 * zeros included, gp_carry moves it into a total; the result is then the total plus the sum. */
typedef struct gp_stencil {
    int64_t size[GP_MAX_SPATIAL], before[GP_MAX_SPATIAL]; /* x, y, z */
    float *weights;                                       /* [z][y][x] */
    const double *wide_weights; /* in their place for GP_STEP_WIDE_FFT, whose own they are */
} gp_stencil;

/* [images][z][y][x][inner]: load, extend by the border, apply the passes, sharpen, store.
 * There is no sRGB. See also gp_convolve_merge_axes. */
typedef struct gp_convolve {
    int64_t images, size[GP_MAX_SPATIAL], inner;
    gp_border border;
    float fill, alpha_fill; /* a constant border once loaded; the second for the last channel */
    int pass_count;
    gp_stencil passes[GP_MAX_SPATIAL]; /* several are each along one axis, in the order z, x, y */
    float sharpen;                     /* gp_sharpen's amount, or 0 */

    /* Alpha is filtered only for gp_visible_colour, and is then copied from the input. The load has
     * an `alpha_gain`. `opaque_sum` is what the passes make of alpha that is opaque throughout. */
    bool keeps_alpha;
    float opaque_sum;

    /* For GP_STEP_FFT. */
    bool packed;       /* complex transforms of half the width, where a back end has the choice */
    float alpha_noise; /* alpha up to this is 0 */
    bool checked;      /* It keeps only the results that math/fft_check.h allows. */
    bool exact;        /* It is checked, and under the same-bytes rule. */
    /* An exact step rounds its sums to multiples of these powers of two, unless they are 0. The
     * second is for the last channel. */
    float quantum, alpha_quantum;
} gp_convolve;

static inline int64_t gp_stencil_taps(const gp_stencil *stencil) {
    return stencil->size[GP_X] * stencil->size[GP_Y] * stencil->size[GP_Z];
}

static inline double gp_stencil_weight(const gp_stencil *stencil, int64_t tap) {
    return stencil->wide_weights ? stencil->wide_weights[tap] : stencil->weights[tap];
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
void gp_convolve_merge_axes(gp_convolve *plan, int64_t *rows, int64_t *row_samples);

/* The parts of the descriptor that GP_STEP_FFT shares. */
gp_needs_fn gp_convolve_needs;
int64_t gp_convolve_table_bytes(const void *params, gp_step_shape shape);
void gp_convolve_free_tables(void *params);

#endif
