/* Warping a TIFF that has a calibration or a place on a map. Its motion is measured in pixels, as
 * any picture's is, and as in the transforms that ITK finds for such files. */
#ifndef GP_OPS_WARP_RASTER_H
#define GP_OPS_WARP_RASTER_H

#include "src/ops/warp/params.h"

/* The input's grid in the space where the motion is given. Under --rotate and --zoom its voxels
 * keep their shape, so that the specimen keeps its own. */
gp_geometry gp_raster_frame(const gp_warp_params *params, const gp_geometry *in);

/* Puts the output's `grid` in that space, and gives the `place` that its file is to have. Both come
 * as the reference's grid, the transform's, or else the input's frame. */
int gp_raster_grid(const gp_warp_params *params, const gp_geometry *in, gp_geometry *grid,
                   gp_geometry *place, gp_error *err);

#endif
