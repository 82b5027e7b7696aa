/* Keeps a B-spline's prefilter from spreading NaN and infinities. A coefficient that one of them
 * has spoilt is worked out again, with its own sample standing in for each that is not finite.
 * Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_SPLINE_H
#define GP_KERNELS_MATH_WIDE_SPLINE_H

#include "kernels/math/wide/place.h"

/* The prefilter's weights fall by a factor of 3.7 a tap. Beyond these they are below 2^-26 and
 * 2^-54. */
enum { GP_SPLINE_REACH = 14, GP_WIDE_SPLINE_REACH = 28 };

typedef struct gp_spline {
    gp_convolve grid; /* Its passes are along x or y, and its border is no constant. */
    gp_extent extent;
    int reach[2];                             /* along x and y */
    double weights[GP_WIDE_SPLINE_REACH + 1]; /* by distance */
} gp_spline;

static inline void gp_spline_weights(double weights[GP_WIDE_SPLINE_REACH + 1]) {
    weights[0] = sqrt(3.0);
    for (int k = 1; k <= GP_WIDE_SPLINE_REACH; k++)
        weights[k] = weights[k - 1] * (weights[0] - 2);
}

static inline gp_spline gp_spline_of(const gp_step *step) {
    gp_spline spline = {step->convolve, gp_wide_extent(step), {0, 0}, {0}};
    for (int i = 0; i < spline.grid.pass_count; i++) {
        spline.reach[GP_X] += (int)spline.grid.passes[i].before[GP_X];
        spline.reach[GP_Y] += (int)spline.grid.passes[i].before[GP_Y];
    }
    gp_spline_weights(spline.weights);
    return spline;
}

/* What spoils one coefficient spoils its whole column as far as the prefilter reaches. In a band of
 * this many rows of one image, the first and the last therefore show it. */
GP_MATH int gp_spline_band(const gp_spline *spline) {
    return 2 * spline->reach[GP_Y] + 1;
}

GP_MATH double gp_spline_load(const gp_samples *in, int64_t index) {
    const int64_t alpha = in->load.alpha ? index | (in->load.alpha - 1) : index;
    const double value = gp_wide_load(in, index);
    return alpha == index ? value : value * gp_wide_load(in, alpha);
}

/* The sum under an output, and whether any sample in it needed a stand-in. */
typedef struct gp_repair {
    double own, sum;
    bool blamed;
} gp_repair;

/* `plain` promises float32 with no alpha, and no border along x. Callers give it as a constant. */
GP_MATH void gp_spline_sum(const gp_spline *spline, const gp_samples *in, gp_place place,
                           bool plain, gp_repair *repair) {
    const gp_convolve *grid = &spline->grid;
    const int *reach = spline->reach;
    for (int j = -reach[GP_Y]; j <= reach[GP_Y]; j++) {
        const int64_t row = gp_extended_row(grid, place.image, place.at[GP_Y] + j, 0);
        double line = 0;
        for (int i = -reach[GP_X]; i <= reach[GP_X]; i++) {
            int64_t x = place.at[GP_X] + i;
            x = plain ? x : gp_border_find(grid->border, x, grid->size[GP_X]).index;
            const int64_t index = row + x * grid->inner + place.channel;
            double sample = plain ? (double)((const float *)in->data)[index - in->first]
                                  : gp_spline_load(in, index);
            if (!isfinite(sample)) {
                sample = repair->own;
                repair->blamed = true;
            }
            line += spline->weights[i < 0 ? -i : i] * sample;
        }
        repair->sum += spline->weights[j < 0 ? -j : j] * line;
    }
}

/* `spoilt` stays if no sample is to blame for it. */
GP_MATH double gp_spline_repair(const gp_spline *spline, const gp_samples *in, gp_place place,
                                double spoilt) {
    const gp_convolve *grid = &spline->grid;
    const int *reach = spline->reach;
    const int64_t x = place.at[GP_X];
    const int64_t row = gp_row_index(grid, place.image, place.at[GP_Y]);
    gp_repair repair = {gp_spline_load(in, row + x * grid->inner + place.channel), 0, false};
    if (!isfinite(repair.own))
        return repair.own;
    if (in->load.dtype == GP_F32 && !in->load.alpha && x >= reach[GP_X] &&
        x + reach[GP_X] < grid->size[GP_X])
        gp_spline_sum(spline, in, place, true, &repair);
    else
        gp_spline_sum(spline, in, place, false, &repair);
    /* An axis that is not filtered has added the middle weight. */
    const double surplus = reach[GP_X] && reach[GP_Y] ? 1 : spline->weights[0];
    return repair.blamed ? repair.sum / surplus : spoilt;
}

/* Repairs one column of a band, where it needs that. `out` is the band's first row. */
GP_MATH void gp_spline_repair_band(const gp_spline *spline, const gp_samples *in, gp_range rows,
                                   bool one_image, int64_t column, gp_dtype dtype, void *out) {
    const int64_t pitch = spline->grid.size[GP_X] * spline->grid.inner;
    const int64_t last = column + (rows.end - 1 - rows.begin) * pitch;
    if (one_image && isfinite(gp_sample_load_wide(dtype, out, column)) &&
        isfinite(gp_sample_load_wide(dtype, out, last)))
        return;
    gp_place place = gp_place_at(&spline->extent, rows.begin, column);
    for (int64_t i = column; i <= last; i += pitch, gp_next_row(&spline->extent, &place)) {
        const double coefficient = gp_sample_load_wide(dtype, out, i);
        if (!isfinite(coefficient))
            gp_sample_store_wide(dtype, out, i, gp_spline_repair(spline, in, place, coefficient));
    }
}

GP_MATH bool gp_spline_in_one_image(const gp_spline *spline, gp_range rows) {
    return rows.begin / spline->grid.size[GP_Y] == (rows.end - 1) / spline->grid.size[GP_Y];
}

#endif
