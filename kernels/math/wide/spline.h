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

/* `spoilt` stays if no sample is to blame for it. */
GP_MATH double gp_spline_repair(const gp_spline *spline, const gp_samples *in, gp_place place,
                                double spoilt) {
    const gp_convolve *grid = &spline->grid;
    const int *reach = spline->reach;
    const double own = gp_spline_load(in, gp_row_index(grid, place.image, place.at[GP_Y]) +
                                              place.at[GP_X] * grid->inner + place.channel);
    if (!isfinite(own))
        return own;
    bool blamed = false;
    double sum = 0;
    for (int j = -reach[GP_Y]; j <= reach[GP_Y]; j++) {
        const int64_t row = gp_extended_row(grid, place.image, place.at[GP_Y] + j, 0);
        double line = 0;
        for (int i = -reach[GP_X]; i <= reach[GP_X]; i++) {
            const int64_t x =
                gp_border_find(grid->border, place.at[GP_X] + i, grid->size[GP_X]).index;
            const double sample = gp_spline_load(in, row + x * grid->inner + place.channel);
            blamed |= !isfinite(sample);
            line += (reach[GP_X] ? spline->weights[i < 0 ? -i : i] : 1) *
                    (isfinite(sample) ? sample : own);
        }
        sum += (reach[GP_Y] ? spline->weights[j < 0 ? -j : j] : 1) * line;
    }
    return blamed ? sum : spoilt;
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
