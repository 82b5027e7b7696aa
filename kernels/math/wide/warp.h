/* One output of a gp_wide_warp step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_WARP_H
#define GP_KERNELS_MATH_WIDE_WARP_H

#include "kernels/math/deformation.h"
#include "kernels/math/wide/vote.h"

/* A position this near to a pixel's centre or edge is on it, so that the last bits of a matrix
 * decide no tie and spread no NaN. */
#define GP_WIDE_SNAP 0x1p-36

/* Where an output's taps start along each axis, and their weights. */
typedef struct gp_footing {
    int64_t first[GP_MAX_SPATIAL];
    double weights[GP_MAX_SPATIAL][GP_WARP_MAX_TAPS];
    bool in_bounds;
} gp_footing;

GP_MATH double gp_wide_product(const double *row, int axes, gp_place place) {
    double sum = row[GP_MAX_SPATIAL];
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++)
        sum = fma(row[axis], (double)place.at[axis], sum);
    return sum;
}

GP_MATH double gp_snapped(double position) {
    const double half = rint(2 * position) / 2;
    return fabs(position - half) < GP_WIDE_SNAP ? half : position;
}

GP_MATH void gp_wide_weights(int taps, bool smooths, double f, double *weights) {
    const double g = 1 - f;
    weights[0] = taps == 2 ? g : -0.5 * f * g * g;
    weights[1] = taps == 2 ? f : g * fma(fma(-1.5, f, 1.0), f, 1.0);
    weights[2] = f * fma(fma(-1.5, g, 1.0), g, 1.0);
    weights[3] = -0.5 * g * f * f;
    if (taps == 4 && smooths)
        gp_bspline_weights(f, weights);
}

/* Where the matrix puts an output. Callers give `axes` as a constant. */
GP_MATH void gp_wide_position(const gp_wide_warp *plan, int axes, gp_place place,
                              double *position) {
    const double far = 0x1p60;
    const bool is_image = axes == 2; /* so it is no section, which spares the sums */
    place.at[GP_X] += is_image ? 0 : plan->first_output;
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++) {
        double at = gp_wide_product(plan->matrix[axis], axes, place);
        if (plan->grid.depth_scale != 0.0F) {
            at /= gp_wide_product(plan->matrix[GP_MAX_SPATIAL], axes, place);
            at = at > far ? far : at > -far ? at : -far;
        }
        position[axis] = gp_snapped(at);
    }
}

/* The first tap along one axis, counted within the section. */
GP_MATH int64_t gp_wide_first_tap(const gp_wide_warp *plan, int axes, int taps, int axis,
                                  double position) {
    const int64_t skipped = axes == 2 || axis != GP_X ? 0 : plan->first_input;
    return (int64_t)floor(position) + 1 - taps / 2 - skipped;
}

GP_MATH bool gp_wide_in_bounds(gp_range bounds, int64_t first_tap, double position) {
    const int64_t halves = 2 * first_tap + (position - floor(position) >= 0.5);
    return halves >= bounds.begin && halves < bounds.end;
}

/* Callers give `axes` and `taps` as constants. */
GP_MATH void gp_find_footing(const gp_wide_warp *plan, int axes, int taps, const double *position,
                             gp_footing *footing) {
    footing->in_bounds = true;
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++) {
        const double at = position[axis];
        footing->first[axis] = gp_wide_first_tap(plan, axes, taps, axis, at);
        footing->in_bounds &= gp_wide_in_bounds(plan->grid.bounds[axis], footing->first[axis], at);
        gp_wide_weights(taps, plan->grid.smooths, at - floor(at), footing->weights[axis]);
    }
}

GP_MATH double gp_wide_warp_sample(const gp_wide_warp *plan, int axes, int taps,
                                   const gp_samples *in, gp_place place) {
    const gp_warp *grid = &plan->grid;
    const double fill = place.channel == grid->inner - 1 ? plan->alpha_fill : plan->fill;
    gp_footing footing = {{0}, {{0}}, false};
    double position[GP_MAX_SPATIAL] = {0};
    gp_wide_position(plan, axes, place, position);
    gp_find_footing(plan, axes, taps, position, &footing);
    if (!footing.in_bounds)
        return fill;

    /* A tap on the constant has a negative offset. */
    int64_t offsets[GP_MAX_SPATIAL][GP_WARP_MAX_TAPS] = {{0}};
    int64_t stride = grid->inner;
    GP_UNROLL
    for (int axis = 0; axis < axes; stride *= grid->in[axis++]) {
        GP_UNROLL
        for (int t = 0; t < taps; t++)
            offsets[axis][t] =
                gp_border_find(grid->border, footing.first[axis] + t, grid->in[axis]).index *
                stride;
    }
    const int64_t start = place.image * stride + place.channel;
    const int slices = axes > GP_Z ? taps : 1;
    const int rows = axes > GP_Y ? taps : 1;
    double volume = 0;
    GP_UNROLL
    for (int k = 0; k < slices; k++) {
        double slice = 0;
        GP_UNROLL
        for (int j = 0; j < rows; j++) {
            const int64_t row = start + offsets[GP_Z][k] + offsets[GP_Y][j];
            double line = 0;
            GP_UNROLL
            for (int i = 0; i < taps; i++) {
                const bool outside = (offsets[GP_X][i] | offsets[GP_Y][j] | offsets[GP_Z][k]) < 0;
                line = gp_wide_tap(footing.weights[GP_X][i],
                                   outside ? fill : *gp_wide_at(in, row + offsets[GP_X][i]), line);
            }
            slice = axes > GP_Y ? gp_wide_tap(footing.weights[GP_Y][j], line, slice) : line;
        }
        volume = axes > GP_Z ? gp_wide_tap(footing.weights[GP_Z][k], slice, volume) : slice;
    }
    return volume;
}

/* Whether no tap near this output needs a border, in an image that 32 bits can index. */
GP_MATH bool gp_is_well_inside(const gp_wide_warp *plan, gp_place place) {
    bool inside = plan->grid.depth_scale == 0.0F &&
                  plan->grid.in[GP_X] * plan->grid.in[GP_Y] * plan->grid.inner <= INT32_MAX;
    for (int axis = 0; axis < 2; axis++) {
        const double position = gp_wide_product(plan->matrix[axis], 2, place);
        inside &= position > 1 && position < (double)plan->grid.in[axis] - 2;
    }
    return inside;
}

/* A fraction is below 1, so only the second weight can be 0. */
GP_MATH double gp_mix_two(double fraction, double first, double second) {
    const double alone = fma(1 - fraction, first, 0.0);
    const double both = fma(fraction, second, alone);
    return fraction != 0 ? both : alone;
}

/* The position is 0 along an axis that the data lacks, so its one tap is on the input. */
GP_MATH uint64_t gp_vote_at(const gp_wide_warp *plan, const gp_samples *in, gp_place place,
                            const double *position) {
    const gp_warp *grid = &plan->grid;
    gp_footing footing;
    gp_find_footing(plan, GP_MAX_SPATIAL, 2, position, &footing);
    if (!footing.in_bounds)
        return grid->raw_fill;
    const gp_ballot ballot = {
        {{footing.first[GP_X], 2, grid->in[GP_X], footing.weights[GP_X]},
         {footing.first[GP_Y], grid->axes > GP_Y ? 2 : 1, grid->in[GP_Y], footing.weights[GP_Y]},
         {footing.first[GP_Z], grid->axes > GP_Z ? 2 : 1, grid->in[GP_Z], footing.weights[GP_Z]}},
        grid->border,
        place.image,
        grid->inner,
        place.channel,
        grid->raw_fill};
    return gp_elect(&plan->vote, in, &ballot);
}

GP_MATH uint64_t gp_warp_vote(const gp_wide_warp *plan, const gp_samples *in, gp_place place) {
    double position[GP_MAX_SPATIAL];
    gp_wide_position(plan, GP_MAX_SPATIAL, place, position);
    return gp_vote_at(plan, in, place, position);
}

#endif
