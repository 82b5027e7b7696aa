/* The arithmetic of a gp_deformation, all in float64. Callers give `axes`, which is 2 or 3, as a
 * constant. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_DEFORMATION_H
#define GP_KERNELS_MATH_DEFORMATION_H

#include "kernels/math/warp.h"

GP_MATH double gp_add_products(double sum, int axes, const double *row, const double *factors) {
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++)
        sum = fma(row[axis], factors[axis], sum);
    return sum;
}

GP_MATH double gp_along_row(int axes, const double *row, const double *index) {
    return gp_add_products(row[GP_MAX_SPATIAL], axes, row, index);
}

/* The weights of the cubic B-spline's four taps, for a position `f` beyond the second. */
GP_MATH void gp_bspline_weights(double f, double *weights) {
    const double g = 1 - f;
    const double sixth = 1.0 / 6;
    weights[0] = g * g * g * sixth;
    weights[1] = fma(fma(0.5, f, -1.0), f * f, 4 * sixth);
    weights[2] = fma(fma(0.5, g, -1.0), g * g, 4 * sixth);
    weights[3] = f * f * f * sixth;
}

/* The knots of a spline that weigh on a point, along one axis. */
typedef struct gp_knots {
    double weights[4];
    int32_t first;
} gp_knots;

GP_MATH bool gp_is_supported(const gp_term *term, int axis, double at) {
    return (at >= term->support[axis].low) & (at < term->support[axis].high);
}

/* A point that lacks knots on one side is moved to the nearest place that has them all. */
GP_MATH gp_knots gp_find_knots(int order, int64_t size, double at) {
    const double cells = (double)(size - order);
    const double shifted = at - (order - 1) / 2.0;
    const double last = cells > 1 ? cells - 1 : 0;
    const double positive = shifted > 0 ? shifted : 0;
    const double within = positive < cells ? positive : cells;
    const double first = floor(within < last ? within : last);
    const double f = within - first;
    gp_knots knots = {{order == 0 ? 1 : 1 - f, f, 0, 0}, (int32_t)first};
    if (order == 2) {
        knots.weights[0] = 0.5 * (1 - f) * (1 - f);
        knots.weights[1] = fma(0.5 - f, f - 0.5, 0.75);
        knots.weights[2] = 0.5 * f * f;
    } else if (order == 3) {
        gp_bspline_weights(f, knots.weights);
    }
    return knots;
}

/* Where the first component of a grid's vector lies among those that are held. */
GP_MATH int64_t gp_grid_index(const gp_vector_grid *grid, int axes, const int64_t *at) {
    int64_t index = -grid->held.begin * grid->strides[axes - 1];
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++)
        index += at[axis] * grid->strides[axis];
    return index;
}

GP_MATH double gp_grid_load(const gp_vector_grid *grid, int64_t index) {
    return grid->dtype == GP_F32 ? (double)((const float *)grid->values)[index]
                                 : ((const double *)grid->values)[index];
}

/* A CPU takes a knot's padding along, so that the compiler can use one vector. */
#ifdef __CUDA_ARCH__
#define GP_MIXED_LANES(axes) (axes)
#else
#define GP_MIXED_LANES(axes) GP_KNOT_LANES
#endif

/* Adds `weight` times each lane of `from`. */
GP_MATH void gp_add_weighted(int lanes, double weight, const double *from, double *sums) {
    GP_LANES
    for (int c = 0; c < lanes; c++)
        sums[c] = fma(weight, from[c], sums[c]);
}

/* Mixes the knots of one z along x, and then along y. `index` is that of the first, and `plane`
 * starts as zeros. */
GP_MATH void gp_mix_plane(const gp_vector_grid *grid, int axes, int order, const gp_knots *knots,
                          int64_t index, double *plane) {
    const bool padded = order > 1;
    const int64_t across = padded                 ? (int64_t)GP_KNOT_LANES
                           : grid->size[GP_X] > 1 ? grid->strides[GP_X]
                                                  : 0;
    const int64_t down = padded || grid->size[GP_Y] > 1 ? grid->strides[GP_Y] : 0;
    GP_UNROLL
    for (int j = 0; j <= order; j++) {
        double line[GP_KNOT_LANES] = {0};
        GP_UNROLL
        for (int i = 0; i <= order; i++) {
            const int64_t knot = index + j * down + i * across;
            const double weight = knots[GP_X].weights[i];
            if (padded)
                gp_add_weighted(GP_MIXED_LANES(axes), weight, (const double *)grid->values + knot,
                                line);
            for (int c = 0; !padded && c < axes; c++)
                line[c] =
                    fma(weight, gp_grid_load(grid, knot + c * grid->component_stride), line[c]);
        }
        if (padded)
            gp_add_weighted(GP_MIXED_LANES(axes), knots[GP_Y].weights[j], line, plane);
        for (int c = 0; !padded && c < axes; c++)
            plane[c] = fma(knots[GP_Y].weights[j], line[c], plane[c]);
    }
}

/* `vector` starts as zeros. */
GP_MATH void gp_mix_knots(const gp_vector_grid *grid, int axes, int order, const gp_knots *knots,
                          double *vector) {
    const int64_t first[] = {knots[GP_X].first, knots[GP_Y].first, knots[axes - 1].first};
    const int64_t index = gp_grid_index(grid, axes, first);
    if (axes == 2) {
        gp_mix_plane(grid, axes, order, knots, index, vector);
        return;
    }
    const int64_t deep = grid->size[GP_Z] > 1 ? grid->strides[GP_Z] : 0;
    GP_UNROLL
    for (int k = 0; k <= order; k++) {
        double plane[GP_KNOT_LANES] = {0};
        gp_mix_plane(grid, axes, order, knots, index + k * deep, plane);
        if (order > 1)
            gp_add_weighted(GP_MIXED_LANES(axes), knots[GP_Z].weights[k], plane, vector);
        for (int c = 0; order <= 1 && c < axes; c++)
            vector[c] = fma(knots[GP_Z].weights[k], plane[c], vector[c]);
    }
}

/* `vector` starts as zeros. */
GP_MATH void gp_spline_vector(const gp_term *term, int axes, int order, const double *point,
                              double *vector) {
    gp_knots knots[GP_MAX_SPATIAL];
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++) {
        if (!gp_is_supported(term, axis, point[axis]))
            return;
        knots[axis] = gp_find_knots(order, term->grid.size[axis], point[axis]);
    }
    gp_mix_knots(&term->grid, axes, order, knots, vector);
}

GP_MATH void gp_lens_vector(const gp_lens *lens, const double *point, double *vector) {
    const double x = point[GP_X];
    const double y = point[GP_Y];
    const double radius = fma(x, x, y * y);
    const double radial = radius * fma(radius, fma(radius, lens->k3, lens->k2), lens->k1);
    vector[GP_X] = fma(x, radial, fma(lens->p1, 2 * x * y, lens->p2 * fma(2 * x, x, radius)));
    vector[GP_Y] = fma(y, radial, fma(lens->p2, 2 * x * y, lens->p1 * fma(2 * y, y, radius)));
}

/* `vector` has GP_KNOT_LANES places. */
GP_MATH void gp_term_vector(const gp_term *term, int axes, const double *point, double *vector) {
    for (int c = 0; c < GP_KNOT_LANES; c++)
        vector[c] = 0;
    if (term->kind == GP_TERM_LENS) {
        gp_lens_vector(&term->lens, point, vector);
    } else if (term->kind == GP_TERM_DIRECT) {
        const int64_t at[] = {(int64_t)point[GP_X], (int64_t)point[GP_Y], (int64_t)point[GP_Z]};
        const int64_t index = gp_grid_index(&term->grid, axes, at);
        for (int c = 0; c < axes; c++)
            vector[c] = gp_grid_load(&term->grid, index + c * term->grid.component_stride);
    } else if (term->order == 3) {
        gp_spline_vector(term, axes, 3, point, vector);
    } else if (term->order == 2) {
        gp_spline_vector(term, axes, 2, point, vector);
    } else if (term->order == 1) {
        gp_spline_vector(term, axes, 1, point, vector);
    } else {
        gp_spline_vector(term, axes, 0, point, vector);
    }
}

/* What all the terms add for the output at `index`. */
GP_MATH void gp_find_offset(const gp_deformation *deformation, int axes, const double *index,
                            double *offset) {
    double vectors[GP_MAX_TERMS][GP_KNOT_LANES];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        offset[axis] = 0;
    for (int k = 0; k < deformation->count; k++) {
        const gp_term *term = &deformation->terms[k];
        double point[GP_MAX_SPATIAL] = {0};
        GP_UNROLL
        for (int axis = 0; axis < axes; axis++) {
            point[axis] = gp_along_row(axes, term->matrix[axis], index);
            for (int j = 0; j < k; j++)
                point[axis] =
                    gp_add_products(point[axis], axes, term->feeds[j].at[axis], vectors[j]);
        }
        double vector[GP_KNOT_LANES];
        gp_term_vector(term, axes, point, vector);
        GP_UNROLL
        for (int axis = 0; axis < axes; axis++) {
            offset[axis] = gp_add_products(offset[axis], axes, term->share.at[axis], vector);
            vectors[k][axis] = vector[axis];
        }
    }
}

GP_MATH double gp_within_reach(double position) {
    return fabs(position) <= GP_FARTHEST ? position : GP_NOWHERE;
}

/* One coordinate of the position of the output at `index`. `projects` is the deformation's own. */
GP_MATH double gp_deformed(const gp_deformation *deformation, int axes, bool projects, int axis,
                           const double *index, const double *offset) {
    const double position = gp_add_products(gp_along_row(axes, deformation->matrix[axis], index),
                                            axes, deformation->from_offset.at[axis], offset);
    if (!projects)
        return gp_within_reach(position);
    const double depth = gp_along_row(axes, deformation->matrix[GP_MAX_SPATIAL], index);
    return depth > 0 ? gp_within_reach(position / depth) : GP_NOWHERE;
}

GP_MATH void gp_deform_along(const gp_deformation *deformation, int axes, const int64_t *at,
                             double *position) {
    const double index[] = {(double)at[GP_X], (double)at[GP_Y], (double)at[GP_Z]};
    double offset[GP_MAX_SPATIAL];
    gp_find_offset(deformation, axes, index, offset);
    position[GP_Z] = 0;
    GP_UNROLL
    for (int axis = 0; axis < axes; axis++)
        position[axis] = gp_deformed(deformation, axes, deformation->projects, axis, index, offset);
}

/* The position of the output `at`. Both have three coordinates. */
GP_SUBROUTINE void gp_deform(const gp_deformation *deformation, const int64_t *at,
                             double *position) {
    if (deformation->axes == 2)
        gp_deform_along(deformation, 2, at, position);
    else
        gp_deform_along(deformation, 3, at, position);
}

/* From a position to the first of so many taps. Half a unit is added so that the 23 bits of the
 * fraction are rounded. */
GP_MATH double gp_tap_lead(int taps) {
    return (2 - taps) / 2.0 + 0x1p-24;
}

/* The first tap, and the 23 bits beyond it. The position is rounded to units of 2^-32 first. */
GP_MATH gp_fixed gp_fix_position(int taps, double position) {
    const double rounded = rint(position * 0x1p32) * 0x1p-32;
    const double start = floor(rounded);
    const double rest = rounded - start + gp_tap_lead(taps);
    const double carry = floor(rest);
    const gp_fixed fixed = {(int32_t)(start + carry), (uint32_t)(int32_t)((rest - carry) * 0x1p23)
                                                          << 9};
    return fixed;
}

#endif
