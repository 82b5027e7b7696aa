/* The pixels that --ignore and --mask leave out. */
#ifndef GP_COMPARE_MEASURE_MASK_H
#define GP_COMPARE_MEASURE_MASK_H

#include "src/compare/measure/comparison.h"

/* A byte for each pixel of one picture or volume, which is 1 where it is left out. Start from a
 * zeroed struct, which leaves out nothing. */
typedef struct gp_mask {
    gp_buffer pixels;
    int64_t width, height, depth;
} gp_mask;

/* Reads the file of --mask, if there is one. */
int gp_mask_load(gp_mask *mask, const gp_comparison *comparison, gp_error *err);

/* Joins that mask and the regions, for a frame like this. */
int gp_mask_make(gp_mask *mask, const gp_mask *loaded, const gp_regions *regions,
                 const gp_desc *desc, gp_error *err);

/* The mask's row for one of a frame's, which counts the rows of all its volumes. */
static inline const uint8_t *gp_mask_row(const gp_mask *mask, int64_t row) {
    return (const uint8_t *)mask->pixels.data + row % (mask->height * mask->depth) * mask->width;
}

/* Gives `samples` those of the reference where the mask is set. Both are dense. Returns how many.
 */
int64_t gp_mask_apply(const gp_mask *mask, const gp_desc *desc, void *samples,
                      const void *reference);

#endif
