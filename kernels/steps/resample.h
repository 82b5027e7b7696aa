/* GP_STEP_RESAMPLE filters two axes to new lengths. GP_STEP_BYTE_RESAMPLE does that in integers. */
#ifndef GP_KERNELS_STEPS_RESAMPLE_H
#define GP_KERNELS_STEPS_RESAMPLE_H

#include "kernels/steps/descriptor.h"
#include "kernels/steps/load_store.h"

enum { GP_RUN = 128 };

/* Where weights are whole numbers of these parts, sums of bytes never round, and a back end may
 * form them in integers and in any order. */
#define GP_FIXED_ONE 16384

/* One filtered axis. Output o is the sum over t of weights[o * taps + t] * input[first[o] + t]:
 * from +0, one fmaf a tap, in rising t, leaving out taps of weight zero. `first` never falls, and
 * first[o] + taps <= in. Unless the axis is steep, weights are zero or between 2^-40 and 2^24 in
 * magnitude.
 *
 * A float32 sum of thousands of taps drifts, so a `steep` axis starts a new sum at each input
 * index that is a multiple of GP_RUN, adds these sums in float64, and rounds once. */
typedef struct gp_axis {
    int64_t in, out, taps;
    int64_t *first;
    union {
        float *weights;
        double *wide_weights;  /* for GP_STEP_WIDE_RESAMPLE */
        int32_t *byte_weights; /* for GP_STEP_BYTE_RESAMPLE */
    };
    bool steep;
    bool copy; /* in == out, and each output has its own input at weight 1 */
} gp_axis;

/* [images][y][x][inner]: load, filter one axis, filter the other, store. */
typedef struct gp_resample {
    int64_t images, inner;
    gp_axis x, y;
    bool y_first; /* always set if y is steep */
} gp_resample;

enum { GP_BYTE_WEIGHT_BITS = 22, GP_MOST_SECOND_TAPS = 256, GP_MOST_BYTE_SIDE = 1 << 24 };

/* Pixels of 1 to 4 bytes, with weights that have GP_BYTE_WEIGHT_BITS binary places. Each pass
 * rounds to bytes. The second has at most GP_MOST_SECOND_TAPS taps, and no axis is steep. */
typedef struct gp_byte_resample {
    gp_resample base;
    bool premultiplies, unpremultiplies; /* by the last of 2 or 4 channels */
} gp_byte_resample;

/* The inputs under these outputs. */
gp_range gp_axis_needs(const gp_axis *axis, gp_range outputs);

/* The most inputs that lie under any `count` neighbouring outputs. */
int64_t gp_axis_widest(const gp_axis *axis, int64_t count);

/* Whether the first pass is along y over plain bytes, with sums that never round and weights that
 * fit 16 bits as GP_FIXED_ONEths. */
bool gp_resample_sums_bytes(const gp_resample *plan, const gp_load *load);

#endif
