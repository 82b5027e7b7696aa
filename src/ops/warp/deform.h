/* From a warp's map to the deformation that a step follows. */
#ifndef GP_OPS_WARP_DEFORM_H
#define GP_OPS_WARP_DEFORM_H

#include "src/ops/warp/map.h"

/* For one volume, if the map has a list. Free its terms even if this fails. */
int gp_warp_deformation(const gp_warp_map *map, int64_t volume, gp_deformation *deformation,
                        gp_error *err);

#endif
