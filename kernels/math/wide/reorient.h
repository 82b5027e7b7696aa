/* One pixel of GP_STEP_REORIENT, in float64. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_REORIENT_H
#define GP_KERNELS_MATH_WIDE_REORIENT_H

#include "kernels/math/deformation.h"
#include "kernels/math/mix.h"
#include "kernels/math/wide/place.h"

GP_MATH gp_linear gp_linear_product(const gp_linear *left, const gp_linear *right) {
    gp_linear product = {{{0}}};
    for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++) {
        const int row = i / GP_MAX_SPATIAL;
        const int column = i % GP_MAX_SPATIAL;
        for (int k = 0; k < GP_MAX_SPATIAL; k++)
            product.at[row][column] += left->at[row][k] * right->at[k][column];
    }
    return product;
}

/* False if it is singular, or so nearly that the inverse would be noise. */
GP_MATH bool gp_linear_invert(const gp_linear *m, gp_linear *inverse) {
    double determinant = 0;
    double magnitude = 0;
    for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++) {
        const int row = i / GP_MAX_SPATIAL;
        const int column = i % GP_MAX_SPATIAL;
        const double *next = m->at[(row + 1) % GP_MAX_SPATIAL];
        const double *last = m->at[(row + 2) % GP_MAX_SPATIAL];
        const double along =
            next[(column + 1) % GP_MAX_SPATIAL] * last[(column + 2) % GP_MAX_SPATIAL];
        const double against =
            next[(column + 2) % GP_MAX_SPATIAL] * last[(column + 1) % GP_MAX_SPATIAL];
        inverse->at[column][row] = along - against;
        determinant += row ? 0 : m->at[row][column] * (along - against);
        magnitude += row ? 0 : fabs(m->at[row][column]) * (fabs(along) + fabs(against));
    }
    for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++)
        inverse->at[i / GP_MAX_SPATIAL][i % GP_MAX_SPATIAL] /= determinant;
    return fabs(determinant) > 1e-12 * magnitude;
}

/* The orthogonal factor of the polar decomposition, by Newton's iteration. Far from the answer a
 * round halves the distance, so these suffice for any zoom that a warp accepts. */
GP_MATH gp_linear gp_orthogonal_factor(gp_linear m) {
    enum { MOST_ROUNDS = 100 };
    gp_linear inverse;
    double change = 1;
    for (int round = 0; round < MOST_ROUNDS && change > 1e-12 && gp_linear_invert(&m, &inverse);
         round++) {
        change = 0;
        for (int i = 0; i < GP_MAX_SPATIAL * GP_MAX_SPATIAL; i++) {
            double *entry = &m.at[i / GP_MAX_SPATIAL][i % GP_MAX_SPATIAL];
            const double other = inverse.at[i % GP_MAX_SPATIAL][i / GP_MAX_SPATIAL];
            change += fabs(*entry - other);
            *entry = (*entry + other) / 2;
        }
    }
    return m;
}

/* The weights that apply a motion to so many channels. */
GP_MATH void gp_reorienting_mix(gp_reorientation how, gp_linear motion, gp_mix *mix) {
    const double rounding = 1e-9; /* so that a shift or a quarter turn stays exact */
    /* The row and column of each entry of a lower triangle. */
    const int row_of[GP_MAX_MIXED] = {0, 1, 1, 2, 2, 2};
    const int column_of[GP_MAX_MIXED] = {0, 0, 1, 0, 1, 2};
    const gp_linear m = how == GP_STRETCH_VECTOR ? motion : gp_orthogonal_factor(motion);
    for (int to = 0; to < mix->channels; to++) {
        for (int from = 0; from < mix->channels; from++) {
            const double *left = m.at[row_of[to]];
            const double *right = m.at[column_of[to]];
            const double mirrored = left[column_of[from]] * right[row_of[from]];
            const double weight = how != GP_ROTATE_MATRIX ? m.at[to][from]
                                  : row_of[from] == column_of[from]
                                      ? mirrored
                                      : mirrored + left[row_of[from]] * right[column_of[from]];
            mix->weights[to][from] = fabs(weight - rint(weight)) < rounding ? rint(weight) : weight;
        }
    }
}

/* How far the position moves for a step along each of the output's axes: by central differences,
 * or from the one neighbour at an edge. */
GP_MATH gp_linear gp_find_jacobian(const gp_warp *grid, gp_place place) {
    gp_linear jacobian = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    for (int along = 0; along < grid->axes; along++) {
        gp_place before = place;
        gp_place after = place;
        before.at[along] -= place.at[along] > 0;
        after.at[along] += place.at[along] < grid->out[along] - 1;
        const double apart = (double)(after.at[along] - before.at[along]);
        double from[GP_MAX_SPATIAL];
        double to[GP_MAX_SPATIAL];
        gp_deform(&grid->deformation, before.at, from);
        gp_deform(&grid->deformation, after.at, to);
        for (int axis = 0; axis < grid->axes; axis++)
            jacobian.at[axis][along] =
                apart > 0 ? (to[axis] - from[axis]) / apart : grid->deformation.matrix[axis][along];
    }
    return jacobian;
}

GP_MATH bool gp_shows_fill(const gp_warp *grid, gp_place place) {
    double position[GP_MAX_SPATIAL];
    gp_deform(&grid->deformation, place.at, position);
    bool inside = true;
    for (int axis = 0; axis < GP_MAX_SPATIAL && axis < grid->axes; axis++) {
        const gp_fixed nearest = gp_fix_position(1, position[axis]);
        inside &= gp_in_bounds(grid->bounds[axis], nearest.whole, nearest.fraction);
    }
    return !inside;
}

/* `in` and `out` are the pixel's own. Where the deformation flattens space, nothing turns. */
GP_MATH void gp_reorient_pixel(const gp_step *step, gp_place place, const void *in, void *out) {
    const gp_reorient *plan = &step->reorient;
    gp_linear motion = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    if (!gp_shows_fill(&plan->grid, place)) {
        const gp_linear jacobian = gp_find_jacobian(&plan->grid, place);
        gp_linear forward;
        if (gp_linear_invert(&jacobian, &forward)) {
            forward = gp_linear_product(&forward, &plan->from_frame);
            motion = gp_linear_product(&plan->to_frame, &forward);
        }
    }
    gp_mix mix = {(int)plan->grid.inner, {{0}}, plan->has_missing, plan->missing};
    gp_reorienting_mix(plan->how, motion, &mix);
    for (int c = 0; c < mix.channels; c++)
        gp_sample_store_wide(step->store.dtype, out, c,
                             gp_mix_channel(&mix, step->load.dtype, in, 0, c));
}

#endif
