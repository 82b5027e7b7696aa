#include "src/ops/warp/turn.h"

#include "kernels/math/wide/reorient.h"
#include "src/ops/common/components.h"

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

static int turn_all(const gp_warp_map *map, const gp_reorient *how, gp_plan *plan, gp_error *err) {
    const gp_matrix inverse = gp_matrix_inverse(&map->matrix);
    gp_linear forward = gp_linear_part(&inverse);
    for (int row = 0; row < map->out.axes; row++) {
        for (int axis = 0; axis < map->out.axes; axis++)
            forward.at[row][axis] *= map->matrix.at[GP_SHIFT][GP_SHIFT];
    }
    forward = gp_linear_product(&forward, &how->from_frame);
    gp_mix mix = {.channels = (int)gp_desc_length(&plan->out, 'c')};
    gp_reorienting_mix(how->how, gp_linear_product(&how->to_frame, &forward), &mix);
    return gp_plan_mix(plan, mix, gp_dtype_arithmetic(plan->out.dtype), err);
}

int gp_warp_turn_components(const gp_warp_params *params, const gp_warp_map *map, gp_plan *plan,
                            gp_reorient *how, gp_error *err) {
    const gp_components kind = plan->out.meaning.components;
    if (!gp_warp_turns_components(&plan->out))
        return GP_OK;
    if (gp_matrix_is_projective(&map->matrix))
        return GP_FAIL(err, GP_EDATA,
                       "it holds vectors or tensors, and a homography cannot turn those");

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
    const gp_matrix from_frame = gp_matrix_inverse(&from);
    /* A displacement joins two points, so it stretches with them. */
    *how = (gp_reorient){.how = kind == GP_DISPLACEMENT ? GP_STRETCH_VECTOR
                                : kind == GP_SYMMETRIC  ? GP_ROTATE_MATRIX
                                                        : GP_ROTATE_VECTOR,
                         .from_frame = gp_linear_part(&from_frame),
                         .to_frame = gp_linear_part(&to)};
    return map->through ? gp_plan_channels_last(plan, err) : turn_all(map, how, plan, err);
}
