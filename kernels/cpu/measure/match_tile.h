/* The pixels of one tile that have no like. Most runs of bytes are too close to need a look. */
#ifndef GP_KERNELS_CPU_MEASURE_MATCH_TILE_H
#define GP_KERNELS_CPU_MEASURE_MATCH_TILE_H

#include "kernels/cpu/measure/tile.h"
#include "kernels/math/measure/match.h"

enum { MATCH_RUN = 32 }; /* pixels */

/* The bytes of two pixels that are alike may be at least so far apart. In YIQ, no corner of the RGB
 * cube lies beyond the largest distance, and alpha can at most double a difference. */
static inline int safe_distance(const gp_pixel_match *plan) {
    if (plan->shape.dtype != GP_U8)
        return 0;
    return (int)fmin(!plan->perceptual ? plan->atol
                                       : plan->threshold * (plan->shape.channels % 2 ? 254 : 127),
                     UINT8_MAX);
}

static inline int widest_gap(const uint8_t *a, const uint8_t *b, int64_t count) {
    uint8_t widest = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint8_t gap = (uint8_t)((a[i] > b[i] ? a[i] : b[i]) - (a[i] < b[i] ? a[i] : b[i]));
        widest = gap > widest ? gap : widest;
    }
    return widest;
}

static inline void gp_match_tile(const gp_measure_tile *tile) {
    const gp_pixel_match *plan = &tile->step->match;
    const int64_t width = plan->shape.width;
    const int64_t size = plan->shape.channels * gp_dtype_size(plan->shape.dtype);
    const int safe = safe_distance(plan);
    for (int64_t y = 0; y < gp_length(tile->y); y++) {
        const int64_t row = tile->first_row + tile->y.begin + y;
        for (int64_t left = tile->x.begin; left < tile->x.end; left += MATCH_RUN) {
            const int64_t end = gp_min(left + MATCH_RUN, tile->x.end);
            const uint8_t *a = (const uint8_t *)tile->in.of[0] + (row * width + left) * size;
            const uint8_t *b = (const uint8_t *)tile->in.of[1] + (row * width + left) * size;
            if (widest_gap(a, b, (end - left) * size) <= safe)
                continue;
            for (int64_t x = left; x < end; x++, a += size, b += size)
                tile->map[y * width + x - tile->x.begin] =
                    (float)(widest_gap(a, b, size) > safe &&
                            gp_pixel_differs(plan, tile->in, row, x));
        }
    }
}

#endif
