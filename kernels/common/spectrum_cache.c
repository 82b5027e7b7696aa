#include "kernels/common/spectrum_cache.h"

#include <stdlib.h>
#include <string.h>

static size_t weight_bytes(const gp_stencil *stencil) {
    return (size_t)gp_stencil_taps(stencil) * sizeof(float);
}

static bool matches(const gp_spectrum *entry, const gp_convolve *plan, const gp_tiling *tiling,
                    bool wide) {
    const gp_stencil *held = &entry->stencil;
    const gp_stencil *wanted = &plan->passes[0];
    return held->weights && entry->packed == plan->packed && entry->wide == wide &&
           memcmp(entry->tiling.size, tiling->size, sizeof tiling->size) == 0 &&
           memcmp(held->size, wanted->size, sizeof held->size) == 0 &&
           memcmp(held->before, wanted->before, sizeof held->before) == 0 &&
           memcmp((const void *)held->weights, wanted->weights, weight_bytes(held)) == 0;
}

static int fill(gp_spectrum *entry, gp_device *device, const gp_convolve *plan,
                const gp_tiling *tiling, bool wide, gp_spectrum_maker *make, const void *context,
                gp_error *err) {
    const gp_stencil *stencil = &plan->passes[0];
    free(entry->stencil.weights);
    *entry = (gp_spectrum){plan->packed, wide, *tiling, *stencil, entry->values, 0};
    entry->stencil.weights = NULL;

    const int rc = make(device, context, &entry->values, err);
    if (rc < 0)
        return rc;
    if (!(entry->stencil.weights = malloc(weight_bytes(stencil))))
        return GP_FAIL_MEMORY(err);
    memcpy(entry->stencil.weights, stencil->weights, weight_bytes(stencil));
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

void gp_spectrum_cache_free(gp_spectrum_cache *spectra, const gp_device *device) {
    for (int i = 0; i < GP_COUNT(spectra->entries); i++) {
        free(spectra->entries[i].stencil.weights);
        device->backend->release(&spectra->entries[i].values);
    }
}
