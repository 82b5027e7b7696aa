#include "src/ops/warp/offset_cache.h"

#include "kernels/cpu/offsets.h"
#include "src/registration/field.h"

#include <pthread.h>
#include <stdlib.h>

/* Plans point into the cache, so nothing leaves it. A folder may have both portraits and
 * landscapes, but one of many more grids would gain little. */
enum { MOST_GRIDS = 4 };

/* There is no padding, so that two can be compared as bytes. */
typedef struct grid_key {
    int64_t size[GP_MAX_SPATIAL];
    uint8_t to_world[sizeof(gp_matrix)];
} grid_key;

struct gp_offset_cache {
    pthread_mutex_t lock;
    gp_grid_store *store;
    int64_t bytes;
    int count;
    grid_key keys[MOST_GRIDS];
    gp_vector_grid grids[MOST_GRIDS];
};

gp_offset_cache *gp_offset_cache_create(void) {
    gp_offset_cache *cache = calloc(1, sizeof *cache);
    if (cache)
        pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

static bool add_grid(gp_offset_cache *cache, const gp_deformation *deformation,
                     const grid_key *key) {
    const int64_t *size = key->size;
    const int axes = deformation->axes;
    const double wanted = (double)size[GP_X] * (double)size[GP_Y] * (double)size[GP_Z] * axes *
                          (double)sizeof(double);
    if (cache->count == MOST_GRIDS || wanted > 0x1p60 ||
        gp_memory_is_crowded_by(cache->bytes + (int64_t)wanted + gp_deformation_bytes(deformation)))
        return false;
    gp_vector_grid *grid = &cache->grids[cache->count];
    *grid = gp_dense_grid(axes, size, GP_F64, axes);
    gp_buffer values = {0};
    gp_error ignored;
    if (gp_buffer_reserve(&values, (int64_t)wanted, &ignored) < 0)
        return false;
    cache->bytes += (int64_t)wanted;
    gp_cpu_find_offsets(
        deformation, (gp_range[]){{0, size[GP_X]}, {0, size[GP_Y]}, {0, size[GP_Z]}}, values.data);
    if (gp_grid_keep(&cache->store, grid, &values, &ignored) < 0)
        return false;
    cache->keys[cache->count++] = *key;
    return true;
}

void gp_offset_cache_use(gp_offset_cache *cache, gp_deformation *deformation, const int64_t *size,
                         const gp_matrix *to_world) {
    grid_key key;
    memcpy(key.size, size, sizeof key.size);
    memcpy(key.to_world, to_world, sizeof key.to_world);
    pthread_mutex_lock(&cache->lock);
    int at = 0;
    while (at < cache->count && memcmp(&cache->keys[at], &key, sizeof key) != 0)
        at++;
    if (at < cache->count || add_grid(cache, deformation, &key)) {
        gp_term *term = deformation->terms;
        *term = (gp_term){GP_TERM_DIRECT, .grid = cache->grids[at]};
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
            term->matrix[axis][axis] = term->share.at[axis][axis] = 1;
        deformation->count = 1;
    }
    pthread_mutex_unlock(&cache->lock);
}

void gp_offset_cache_free(gp_offset_cache *cache) {
    if (!cache)
        return;
    pthread_mutex_destroy(&cache->lock);
    gp_grid_store_free(&cache->store);
    free(cache);
}
