#include "src/ops/warp/deform.h"

#include "kernels/math/wide/reorient.h"

/* Where a grid's axes run along the output's, rounding leaves traces in the matrix between them.
 * The fastest kernels need true zeros. */
static void drop_traces(gp_term *term, const gp_grid *out) {
    static const double trace = 1e-10; /* of a cell, over the whole output */
    for (int row = 0; row < out->axes; row++) {
        for (int axis = 0; axis < out->axes; axis++) {
            if (fabs(term->matrix[row][axis]) * (double)out->size[axis] < trace)
                term->matrix[row][axis] = 0;
        }
    }
}

/* A field mostly lies on the very grid that it is applied to. */
static void look_up_directly(gp_term *term, const gp_grid *out) {
    static const double rounding = 1e-7; /* voxels */
    const gp_matrix identity = gp_matrix_identity();
    bool same = term->kind == GP_TERM_SPLINE && term->grid.strides[GP_X] < GP_KNOT_LANES;
    for (int row = 0; row < out->axes; row++) {
        double off = fabs(term->matrix[row][GP_SHIFT]);
        for (int axis = 0; axis < out->axes; axis++)
            off += fabs(term->matrix[row][axis] - identity.at[row][axis]) * (double)out->size[axis];
        same &= off < rounding && out->size[row] <= term->grid.size[row];
    }
    if (!same)
        return;
    term->kind = GP_TERM_DIRECT;
    memcpy(term->matrix, identity.at, sizeof term->matrix);
}

int gp_warp_deformation(const gp_warp_map *map, int64_t volume, gp_deformation *deformation,
                        gp_error *err) {
    gp_transform chain = {.matrix = map->to_world};
    const int rc =
        map->through ? gp_transform_then(&chain, &map->through->members[volume], err) : GP_OK;
    *deformation = (gp_deformation){map->out.axes, chain.count, chain.terms,
                                    .from_offset = gp_linear_part(&map->matrix),
                                    .projects = gp_matrix_is_projective(&map->matrix)};
    const gp_matrix whole = gp_warp_linear_part(map, volume);
    const double factor = deformation->projects ? map->front : 1 / whole.at[GP_SHIFT][GP_SHIFT];
    for (int row = 0; row <= GP_SHIFT; row++) {
        for (int column = 0; column <= GP_SHIFT; column++)
            deformation->matrix[row][column] = factor * whole.at[row][column];
    }
    for (int k = 0; k < chain.count; k++)
        drop_traces(&chain.terms[k], &map->out);
    if (chain.count)
        look_up_directly(chain.terms, &map->out);
    if (chain.count == 1) {
        const gp_matrix identity = gp_matrix_identity();
        deformation->from_offset =
            gp_linear_product(&deformation->from_offset, &chain.terms->share);
        chain.terms->share = gp_linear_part(&identity);
    }
    return rc;
}
