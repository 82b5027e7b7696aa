#include "src/ops/warp/turn.h"

#include "src/ops/common/components.h"

/* The orthogonal factor of the polar decomposition, by Newton's iteration. Far from the answer a
 * round halves the distance, so these suffice for any zoom that a warp accepts. */
static gp_matrix rotation_part(gp_matrix m) {
    enum { ROUNDS = 100 };
    for (int round = 0; round < ROUNDS; round++) {
        const gp_matrix inverse = gp_matrix_inverse(&m);
        for (int row = 0; row < GP_MAX_SPATIAL; row++) {
            for (int column = 0; column < GP_MAX_SPATIAL; column++)
                m.at[row][column] = (m.at[row][column] + inverse.at[column][row]) / 2;
        }
    }
    return m;
}

static gp_matrix without_shift(gp_matrix m) {
    for (int row = 0; row < GP_MAX_SPATIAL; row++)
        m.at[row][GP_SHIFT] = 0;
    return m;
}

/* From a step in voxels to millimetres, in the frame that the components are measured in. */
static gp_matrix frame_of(const gp_geometry *geometry, gp_components kind, int axes) {
    const gp_geometry own =
        kind == GP_SYMMETRIC ? gp_geometry_undirected(geometry) : gp_geometry_flat(geometry, axes);
    gp_matrix frame = without_shift(gp_matrix_of_geometry(&own, axes));
    for (int row = 0; kind == GP_DISPLACEMENT && row < GP_Z; row++) {
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            frame.at[row][axis] = -frame.at[row][axis];
    }
    return frame;
}

int gp_warp_turn_components(const gp_warp_params *params, const gp_warp_map *map, gp_plan *plan,
                            gp_error *err) {
    const gp_components kind = plan->out.meaning.components;
    if (kind == GP_SEPARATE || plan->out.meaning.labels)
        return GP_OK;
    const double *divisor = map->matrix.at[GP_SHIFT];
    if (divisor[GP_X] != 0 || divisor[GP_Y] != 0)
        return GP_FAIL(err, GP_EDATA,
                       "it holds vectors or tensors, and a homography cannot turn those");
    gp_matrix forward = without_shift(gp_matrix_inverse(&map->matrix));
    for (int row = 0; row < map->out.axes; row++) {
        for (int axis = 0; axis < map->out.axes; axis++)
            forward.at[row][axis] *= divisor[GP_SHIFT];
    }
    forward.at[GP_SHIFT][GP_SHIFT] = 1;

    /* A slice may stand on edge, and its vectors of three components then turn in its own plane. */
    const bool in_space = kind != GP_SYMMETRIC && gp_desc_length(&plan->out, 'c') == GP_MAX_SPATIAL;
    const int axes = in_space ? GP_MAX_SPATIAL : map->out.axes;
    const gp_geometry in = gp_warp_geometry(params, &plan->out.geometry);
    const gp_geometry out = gp_warp_geometry(params, &map->out.geometry);
    const gp_matrix from = frame_of(&in, kind, axes);
    gp_matrix to = frame_of(&out, kind, axes);
    for (int row = 0; map->out.axes < axes && row < GP_MAX_SPATIAL; row++)
        to.at[row][GP_Z] = from.at[row][GP_Z];
    if (gp_matrix_is_singular(&to))
        return GP_FAIL(err, GP_EDATA, "its vectors cannot be turned into the reference's plane");
    const gp_matrix motion = gp_matrix_then(gp_matrix_then(gp_matrix_inverse(&from), forward), to);

    /* A displacement joins two points, so it stretches with them. */
    const gp_matrix turn = kind == GP_DISPLACEMENT ? motion : rotation_part(motion);
    return gp_plan_turn(plan, &turn, err);
}
