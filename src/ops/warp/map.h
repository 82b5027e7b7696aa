/* From the options of `warp` and the input to the output's grid and one matrix. */
#ifndef GP_OPS_WARP_MAP_H
#define GP_OPS_WARP_MAP_H

#include "src/ops/warp/params.h"

/* Every way of giving a warp comes down to this. */
typedef struct gp_warp_map {
    gp_grid out;
    gp_matrix matrix; /* from an output's index to the input's */
    gp_resolution resolution;
    unsigned changes; /* GP_CHANGED_ flags */
} gp_warp_map;

/* Where the options take a grid to lie. A transform file was made from ITK's reading of the header,
 * so under one that reading counts. */
gp_geometry gp_warp_geometry(const gp_warp_params *params, const gp_geometry *geometry);

int gp_warp_find_map(const gp_warp_params *params, const gp_desc *in, gp_warp_map *map,
                     gp_error *err);

#endif
