#include "src/engine/plan_cache.h"

#include <stdlib.h>

enum { KEPT_BYTES = 2 << 20 }; /* of the tables of chains that are not in use */

static void drop(gp_loaded_chain *loaded) {
    for (int i = loaded->chain.graph.node_count - 1; loaded->programs && i >= 0; i--)
        gp_program_unload(&loaded->programs[i]);
    free(loaded->programs);
    gp_chain_free(&loaded->chain);
    free(loaded);
}

/* Keeps the most recent chains that fit in `room` bytes, and a place for one more. */
static void trim(gp_plan_cache *cache, int64_t room) {
    int count = 0;
    for (int i = 0; i < cache->count; i++) {
        gp_loaded_chain *loaded = cache->kept[i];
        if (count < GP_KEPT_CHAINS - 1 && loaded->table_bytes <= room) {
            room -= loaded->table_bytes;
            cache->kept[count++] = loaded;
        } else {
            drop(loaded);
        }
    }
    cache->count = count;
}

static int load(gp_loaded_chain *loaded, gp_device *device, gp_error *err) {
    const gp_graph *graph = &loaded->chain.graph;
    if (!(loaded->programs = calloc((size_t)graph->node_count + 1, sizeof *loaded->programs)))
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    for (int i = 0; i < graph->node_count && rc == GP_OK; i++) {
        rc = gp_program_load(&loaded->programs[i], device, graph->nodes[i].step, err);
        loaded->table_bytes += gp_step_table_bytes(graph->nodes[i].step);
    }
    return rc;
}

int gp_plan_cache_get(gp_plan_cache *cache, gp_device *device, const gp_operations *ops,
                      const gp_tensor *in, const gp_destination destinations[GP_MAX_TENSORS],
                      const gp_loaded_chain **loaded, gp_error *err) {
    int at = 0;
    while (at < cache->count && (cache->kept[at]->ops != ops ||
                                 !gp_chain_suits(&cache->kept[at]->chain, in, destinations)))
        at++;
    gp_loaded_chain *found = at < cache->count ? cache->kept[at] : NULL;
    if (!found) {
        trim(cache, gp_min(KEPT_BYTES, gp_memory_budget(0) / 64));
        if (!(found = calloc(1, sizeof *found)))
            return GP_FAIL_MEMORY(err);
        found->ops = ops;
        int rc = gp_chain_plan(&found->chain, ops, in, destinations, err);
        if (rc < 0 || (rc = load(found, device, err)) < 0) {
            drop(found);
            return rc;
        }
        at = cache->count++;
    }
    for (; at > 0; at--)
        cache->kept[at] = cache->kept[at - 1];
    *loaded = cache->kept[0] = found;
    return GP_OK;
}

void gp_plan_cache_clear(gp_plan_cache *cache) {
    trim(cache, -1);
}
