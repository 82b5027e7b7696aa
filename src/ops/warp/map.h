/* From the options of `warp` and the input to the output's grid, and where its pixels come from. */
#ifndef GP_OPS_WARP_MAP_H
#define GP_OPS_WARP_MAP_H

#include "src/ops/warp/params.h"

/* Every way of giving a warp comes down to this. */
typedef struct gp_warp_map {
    gp_grid out;

    /* An output's index goes through these three to the input's. The second is NULL, and the first
     * the identity, unless a transform is a list or is not linear. */
    gp_matrix to_world;
    const gp_registration *through;
    gp_matrix matrix;

    double front; /* the sign of a homography's divisor in front of its horizon */
    bool hides;   /* Some of the input would show behind that horizon. */
    gp_resolution resolution;
    unsigned changes; /* GP_CHANGED_ flags */
} gp_warp_map;

/* Whether only a deformation can give its positions. */
static inline bool gp_warp_deforms(const gp_warp_map *map) {
    return map->hides || (map->through && !gp_registration_is_linear(map->through));
}

/* From an output's index to the input's, without what any fields add. */
gp_matrix gp_warp_linear_part(const gp_warp_map *map, int64_t volume);

/* Where the options take a grid to lie. A transform file was made from ITK's reading of the header,
 * so under one that reading counts. */
gp_geometry gp_warp_geometry(const gp_warp_params *params, const gp_geometry *geometry);

int gp_warp_find_map(const gp_warp_params *params, const gp_desc *in, gp_warp_map *map,
                     gp_error *err);

#endif
