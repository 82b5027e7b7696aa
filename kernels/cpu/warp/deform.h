/* The positions of a deformation, a run of outputs along x at a time. Plain C, included by each
 * instruction set so that the compiler can use its fused multiply-add and vectors. */
#ifndef GP_KERNELS_CPU_WARP_DEFORM_H
#define GP_KERNELS_CPU_WARP_DEFORM_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/deformation.h"

/* `across` and `apart` are the grid's strides along x and between components. */
GP_MATH void gp_load_run(const gp_vector_grid *grid, gp_dtype dtype, int axes, int64_t first,
                         int64_t across, int64_t apart, int count, gp_run_vectors *restrict run) {
    const void *values = grid->values;
    for (int i = 0; i < count; i++) {
        GP_UNROLL
        for (int c = 0; c < axes; c++)
            run->along[c][i] = gp_sample_load_wide(dtype, values, first + i * across + c * apart);
    }
}

GP_MATH void gp_load_direct_run(const gp_vector_grid *grid, gp_dtype dtype, int axes,
                                const int64_t *at, int count, gp_run_vectors *run) {
    const int64_t first = gp_grid_index(grid, axes, at);
    if (grid->planar)
        gp_load_run(grid, dtype, axes, first, 1, grid->component_stride, count, run);
    else
        gp_load_run(grid, dtype, axes, first, axes, 1, count, run);
}

GP_MATH void gp_lens_run(const gp_lens *lens, int count, const gp_run_vectors *points,
                         gp_run_vectors *restrict run) {
    for (int i = 0; i < count; i++) {
        double vector[2];
        gp_lens_vector(lens, (double[]){points->along[GP_X][i], points->along[GP_Y][i]}, vector);
        run->along[GP_X][i] = vector[GP_X];
        run->along[GP_Y][i] = vector[GP_Y];
    }
}

/* The knots of all the points are found first, which takes vectors along the run. */
GP_MATH void gp_spline_run(const gp_term *term, int axes, int order, int count,
                           const gp_run_vectors *points, gp_run_vectors *restrict run) {
    double weights[GP_MAX_SPATIAL][4][GP_WARP_CELL];
    int32_t firsts[GP_MAX_SPATIAL][GP_WARP_CELL]; /* -1 beyond the support */
    for (int axis = 0; axis < axes; axis++) {
        for (int i = 0; i < count; i++) {
            const double at = points->along[axis][i];
            const gp_knots knots = gp_find_knots(order, term->grid.size[axis], at);
            firsts[axis][i] = (int32_t)(gp_is_supported(term, axis, at) ? (double)knots.first : -1);
            GP_UNROLL
            for (int t = 0; t <= order; t++)
                weights[axis][t][i] = knots.weights[t];
        }
    }
    for (int i = 0; i < count; i++) {
        gp_knots knots[GP_MAX_SPATIAL];
        int32_t signs = 0;
        GP_UNROLL
        for (int axis = 0; axis < axes; axis++) {
            signs |= knots[axis].first = firsts[axis][i];
            GP_UNROLL
            for (int t = 0; t <= order; t++)
                knots[axis].weights[t] = weights[axis][t][i];
        }
        double vector[GP_KNOT_LANES] = {0};
        if (signs >= 0)
            gp_mix_knots(&term->grid, axes, order, knots, vector);
        GP_UNROLL
        for (int axis = 0; axis < axes; axis++)
            run->along[axis][i] = vector[axis];
    }
}

GP_MATH void gp_add_mapped_run(int axes, const gp_linear *weights, int count,
                               const gp_run_vectors *vectors, gp_run_vectors *restrict sums) {
    for (int axis = 0; axis < axes; axis++) {
        for (int i = 0; i < count; i++) {
            const double vector[] = {vectors->along[GP_X][i], vectors->along[GP_Y][i],
                                     vectors->along[axes - 1][i]};
            sums->along[axis][i] =
                gp_add_products(sums->along[axis][i], axes, weights->at[axis], vector);
        }
    }
}

/* The vectors of term `k`, given those of the terms before it. */
GP_MATH void gp_term_run(const gp_term *term, int k, int axes, const int64_t *at, int count,
                         const gp_run_vectors *earlier, gp_run_vectors *run) {
    if (term->kind == GP_TERM_DIRECT) {
        if (term->grid.dtype == GP_F32)
            gp_load_direct_run(&term->grid, GP_F32, axes, at, count, run);
        else
            gp_load_direct_run(&term->grid, GP_F64, axes, at, count, run);
        return;
    }
    gp_run_vectors points;
    const double start[] = {(double)at[GP_X], (double)at[GP_Y], (double)at[GP_Z]};
    for (int axis = 0; axis < axes; axis++) {
        for (int i = 0; i < count; i++)
            points.along[axis][i] = gp_along_row(
                axes, term->matrix[axis], (double[]){start[GP_X] + i, start[GP_Y], start[GP_Z]});
    }
    for (int j = 0; j < k; j++)
        gp_add_mapped_run(axes, &term->feeds[j], count, &earlier[j], &points);
    if (axes == 2 && term->kind == GP_TERM_LENS)
        gp_lens_run(&term->lens, count, &points, run);
    else if (term->order == 3)
        gp_spline_run(term, axes, 3, count, &points, run);
    else if (term->order == 2)
        gp_spline_run(term, axes, 2, count, &points, run);
    else if (term->order == 1)
        gp_spline_run(term, axes, 1, count, &points, run);
    else
        gp_spline_run(term, axes, 0, count, &points, run);
}

/* The share of a lone term is the identity, so its vector is the offset. */
GP_MATH void gp_offsets_along(const gp_deformation *deformation, int axes, const int64_t *at,
                              int count, gp_run_vectors *offsets) {
    const bool lone = deformation->count == 1;
    gp_run_vectors vectors[GP_MAX_TERMS];
    if (!lone)
        memset(offsets, 0, sizeof *offsets);
    for (int k = 0; k < deformation->count; k++) {
        const gp_term *term = &deformation->terms[k];
        gp_term_run(term, k, axes, at, count, vectors, lone ? offsets : &vectors[k]);
        if (!lone)
            gp_add_mapped_run(axes, &term->share, count, &vectors[k], offsets);
    }
}

static inline void gp_find_offsets(const gp_deformation *deformation, const int64_t *at, int count,
                                   gp_run_vectors *run) {
    if (deformation->axes == 2)
        gp_offsets_along(deformation, 2, at, count, run);
    else
        gp_offsets_along(deformation, 3, at, count, run);
}

GP_MATH void gp_fix_run(const gp_warp *plan, int axes, bool projects, int axis, const int64_t *at,
                        int count, const gp_run_vectors *run, int32_t *restrict whole,
                        uint32_t *restrict fraction) {
    const double start[] = {(double)at[GP_X], (double)at[GP_Y], (double)at[GP_Z]};
    const int taps = plan->taps;
    for (int i = 0; i < count; i++) {
        const double index[] = {start[GP_X] + i, start[GP_Y], start[GP_Z]};
        const double offset[] = {run->along[GP_X][i], run->along[GP_Y][i],
                                 axes > GP_Z ? run->along[GP_Z][i] : 0};
        const gp_fixed fixed = gp_fix_position(
            taps, gp_deformed(&plan->deformation, axes, projects, axis, index, offset));
        whole[i] = fixed.whole;
        fraction[i] = fixed.fraction;
    }
}

/* Sets the whole parts and the fractions of a tile's points. */
static inline void gp_deform_tile(const gp_warp *plan, const gp_range *tile,
                                  const gp_points *points) {
    const int width = (int)gp_length(tile[GP_X]);
    int first = 0;
    for (int64_t z = tile[GP_Z].begin; z < tile[GP_Z].end; z++) {
        for (int64_t y = tile[GP_Y].begin; y < tile[GP_Y].end; y++, first += width) {
            const int64_t at[] = {tile[GP_X].begin, y, z};
            gp_run_vectors run;
            gp_find_offsets(&plan->deformation, at, width, &run);
            for (int axis = 0; axis < plan->axes; axis++) {
                int32_t *whole = points->whole[axis] + first;
                uint32_t *fraction = points->fraction[axis] + first;
                if (plan->axes == 3)
                    gp_fix_run(plan, 3, false, axis, at, width, &run, whole, fraction);
                else if (plan->deformation.projects)
                    gp_fix_run(plan, 2, true, axis, at, width, &run, whole, fraction);
                else
                    gp_fix_run(plan, 2, false, axis, at, width, &run, whole, fraction);
            }
        }
    }
}

#endif
