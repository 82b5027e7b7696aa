/* The chains that one device has loaded, so that inputs of one description are planned once. */
#ifndef GP_ENGINE_PLAN_CACHE_H
#define GP_ENGINE_PLAN_CACHE_H

#include "kernels/backend.h"
#include "src/engine/chain.h"

enum { GP_KEPT_CHAINS = 32 };

typedef struct gp_loaded_chain {
    const gp_operations *ops;
    gp_chain chain;
    gp_program *programs; /* one for each node */
    int64_t table_bytes;
} gp_loaded_chain;

/* Start from a zeroed struct. Clear it before it serves another device, and before any operations
 * that it has served are changed or freed. */
typedef struct gp_plan_cache {
    gp_loaded_chain *kept[GP_KEPT_CHAINS]; /* The last one used is the first. */
    int count;
} gp_plan_cache;

/* Finds the chain, or plans it as gp_chain_plan does and loads it. It lasts until the next call. */
int gp_plan_cache_get(gp_plan_cache *cache, gp_device *device, const gp_operations *ops,
                      const gp_tensor *in, const gp_destination destinations[GP_MAX_TENSORS],
                      const gp_loaded_chain **loaded, gp_error *err);

void gp_plan_cache_clear(gp_plan_cache *cache);

#endif
