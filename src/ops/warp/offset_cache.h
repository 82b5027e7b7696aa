/* The offsets of a deformation, worked out once for all the volumes and files of a job. They depend
 * only on the output's grid, so inputs may differ. Any thread may use the cache. */
#ifndef GP_OPS_WARP_OFFSET_CACHE_H
#define GP_OPS_WARP_OFFSET_CACHE_H

#include "kernels/steps/deformation.h"
#include "src/core/matrix.h"

typedef struct gp_offset_cache gp_offset_cache;

/* NULL if out of memory. */
gp_offset_cache *gp_offset_cache_create(void);

/* Replaces the terms with one that looks their offsets up, which changes no position. It leaves
 * them if memory is short. `to_world` takes an index of the output to where the job's transform
 * starts. */
void gp_offset_cache_use(gp_offset_cache *cache, gp_deformation *deformation, const int64_t *size,
                         const gp_matrix *to_world);

/* Takes NULL too. */
void gp_offset_cache_free(gp_offset_cache *cache);

#endif
