#include "src/ops/warp/raster.h"

#include "src/core/matrix.h"

#include <math.h>

gp_geometry gp_raster_frame(const gp_warp_params *params, const gp_geometry *in) {
    gp_geometry frame = gp_geometry_or_unit(&(gp_geometry){0});
    frame.known = true;
    for (int axis = GP_Y; axis < GP_MAX_SPATIAL && !params->given.axes; axis++) {
        const double ratio = in->spacing[axis] / in->spacing[GP_X];
        frame.spacing[axis] = fabs(ratio - 1) < 1e-9 ? 1 : ratio;
    }
    return frame;
}

static gp_matrix matrix_of(const gp_geometry *geometry) {
    return gp_matrix_of_geometry(geometry, GP_MAX_SPATIAL);
}

static void set_matrix(gp_geometry *geometry, gp_matrix matrix) {
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        double squares = 0;
        for (int row = 0; row < GP_MAX_SPATIAL; row++)
            squares += matrix.at[row][axis] * matrix.at[row][axis];
        geometry->spacing[axis] = sqrt(squares);
        geometry->origin[axis] = matrix.at[axis][GP_SHIFT];
        for (int row = 0; row < GP_MAX_SPATIAL; row++)
            geometry->direction[row][axis] = matrix.at[row][axis] / geometry->spacing[axis];
    }
}

/* A reference that is measured in another way than the input gives only its size. */
int gp_raster_grid(const gp_warp_params *params, const gp_geometry *in, gp_geometry *grid,
                   gp_geometry *place, gp_error *err) {
    const gp_geometry given = *grid;
    const bool alike = params->reference && in->known && given.known && !in->map == !given.map;
    if (alike && in->map != given.map)
        return GP_FAIL(
            err, GP_EDATA,
            "the reference is in another map projection; reproject one of the two first");
    if (!in->raster) {
        *grid = *place = alike ? given : (gp_geometry){0};
        return GP_OK;
    }
    *place = alike ? given : *in;
    place->raster = true;
    if (!params->reference && params->given.resampling.grid.axes) {
        const gp_geometry in_pixels = gp_geometry_or_unit(&given);
        set_matrix(place, gp_matrix_then(matrix_of(&in_pixels), matrix_of(in)));
        return GP_OK;
    }
    *grid = gp_raster_frame(params, in);
    if (alike && !params->given.axes) {
        const gp_matrix to_world = matrix_of(in);
        const gp_matrix to_index = gp_matrix_then(matrix_of(&given), gp_matrix_inverse(&to_world));
        set_matrix(grid, gp_matrix_then(to_index, matrix_of(grid)));
    }
    return GP_OK;
}
