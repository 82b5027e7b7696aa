#include "kernels/common/spectrum_cache.h"

#include <stdlib.h>
#include <string.h>

static size_t weight_bytes(const gp_stencil *stencil) {
    return (size_t)gp_stencil_taps(stencil) *
           (stencil->wide_weights ? sizeof(double) : sizeof(float));
}

static const void *weights_of(const gp_stencil *stencil) {
    return stencil->wide_weights ? (const void *)stencil->wide_weights : stencil->weights;
}

static bool matches(const gp_spectrum *entry, const gp_convolve *plan, const gp_tiling *tiling,
                    bool wide) {
    const gp_stencil *held = &entry->stencil;
    const gp_stencil *wanted = &plan->passes[0];
    return entry->weights && entry->weight_bytes == weight_bytes(wanted) &&
           entry->packed == plan->packed && entry->wide == wide &&
           memcmp(entry->tiling.size, tiling->size, sizeof tiling->size) == 0 &&
           memcmp(held->size, wanted->size, sizeof held->size) == 0 &&
           memcmp(held->before, wanted->before, sizeof held->before) == 0 &&
           memcmp(entry->weights, weights_of(wanted), entry->weight_bytes) == 0;
}

static int fill(gp_spectrum *entry, gp_device *device, const gp_convolve *plan,
                const gp_tiling *tiling, bool wide, gp_spectrum_maker *make, const void *context,
                gp_error *err) {
    const gp_stencil *stencil = &plan->passes[0];
    free(entry->weights);
    *entry = (gp_spectrum){plan->packed,          wide,          *tiling, *stencil, NULL,
                           weight_bytes(stencil), entry->values, 0};

    const int rc = make(device, context, &entry->values, err);
    if (rc < 0)
        return rc;
    if (!(entry->weights = malloc(entry->weight_bytes)))
        return GP_FAIL_MEMORY(err);
    memcpy(entry->weights, weights_of(stencil), entry->weight_bytes);
    return GP_OK;
}

int gp_spectrum_cache_get(gp_spectrum_cache *spectra, gp_device *device, const gp_convolve *plan,
                          const gp_tiling *tiling, bool wide, gp_spectrum_maker *make,
                          const void *context, const void **values, gp_error *err) {
    gp_spectrum *found = NULL;
    gp_spectrum *oldest = spectra->entries;
    for (int i = 0; i < GP_COUNT(spectra->entries); i++) {
        gp_spectrum *entry = &spectra->entries[i];
        found = matches(entry, plan, tiling, wide) ? entry : found;
        oldest = entry->last_use < oldest->last_use ? entry : oldest;
    }
    const int rc =
        found ? GP_OK : fill(found = oldest, device, plan, tiling, wide, make, context, err);
    found->last_use = ++spectra->uses;
    *values = found->values.data;
    return rc;
}

void gp_spectrum_cache_free(gp_spectrum_cache *spectra, gp_device *device) {
    for (int i = 0; i < GP_COUNT(spectra->entries); i++) {
        free(spectra->entries[i].weights);
        gp_device_release(device, &spectra->entries[i].values);
    }
}
