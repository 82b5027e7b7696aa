/* The spectra of the last few kernels. They belong to the device rather than to a program, so that
 * files of different sizes share them. */
#ifndef GP_KERNELS_COMMON_SPECTRUM_CACHE_H
#define GP_KERNELS_COMMON_SPECTRUM_CACHE_H

#include "kernels/backend.h"
#include "kernels/steps/fft_tiles.h"

typedef struct gp_spectrum {
    bool packed, wide;
    gp_tiling tiling;
    gp_stencil stencil; /* for its extent */
    void *weights;      /* a copy, or NULL while the entry is empty */
    size_t weight_bytes;
    gp_buffer values; /* in the device's memory */
    int64_t last_use;
} gp_spectrum;

/* What the spectra of one cover take, in planes of its largest tile. */
enum { GP_SPECTRA_PLANES = 4 };

/* The floats for each of their numbers. A checked step may keep them in both precisions. */
static inline int64_t gp_fft_spectrum_floats(const gp_convolve *plan) {
    return plan->exact ? 2 : plan->checked ? 3 : 1;
}

/* Start from a zeroed struct. */
typedef struct gp_spectrum_cache {
    gp_spectrum entries[4 * GP_MAX_GRIDS];
    int64_t uses;
} gp_spectrum_cache;

/* Fills `values`, in whatever form the back end uses. */
typedef int gp_spectrum_maker(gp_device *device, const void *context, gp_buffer *values,
                              gp_error *err);

/* The spectrum of the plan's kernel, in float64 if `wide`. The one that has gone unused the longest
 * makes room for it, so those of one gp_tile_cover last together. */
int gp_spectrum_cache_get(gp_spectrum_cache *spectra, gp_device *device, const gp_convolve *plan,
                          const gp_tiling *tiling, bool wide, gp_spectrum_maker *make,
                          const void *context, const void **values, gp_error *err);

void gp_spectrum_cache_free(gp_spectrum_cache *spectra, gp_device *device);

#endif
