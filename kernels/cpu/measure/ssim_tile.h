/* SSIM of one tile, a channel at a time. */
#ifndef GP_KERNELS_CPU_MEASURE_SSIM_TILE_H
#define GP_KERNELS_CPU_MEASURE_SSIM_TILE_H

#include "kernels/cpu/measure/tile.h"
#include "kernels/math/measure/ssim.h"

/* The planes after the x pass come first. This one has a row of each moment. */
enum { SSIM_ROWS = GP_MOMENTS };

GP_MATH void load_moments_of(gp_ssim plan, gp_dtype dtype, int64_t channels, gp_pair_samples in,
                             int64_t first, int64_t count, float *restrict out) {
    for (int64_t x = 0; x < count; x++) {
        const gp_moments own = gp_ssim_load(&plan, dtype, in, first + x * channels);
        GP_UNROLL
        for (int m = 0; m < GP_MOMENTS; m++)
            out[(int64_t)m * GP_PLANE_PITCH + x] = own.of[m];
    }
}

/* The compiler is told the usual kinds of picture, so that it can load them as vectors. */
static inline void load_moments(gp_ssim plan, gp_pair_samples in, int64_t first, int64_t count,
                                float *out) {
    const gp_dtype dtype = plan.shape.dtype;
    const int64_t channels = plan.shape.channels;
    const bool bytes = dtype == GP_U8 && !plan.radius[GP_Z];
    if (bytes && channels == 1)
        load_moments_of(plan, GP_U8, 1, in, first, count, out);
    else if (bytes && channels == 3)
        load_moments_of(plan, GP_U8, 3, in, first, count, out);
    else if (bytes && channels == 4)
        load_moments_of(plan, GP_U8, 4, in, first, count, out);
    else if (dtype == GP_F32)
        load_moments_of(plan, GP_F32, channels, in, first, count, out);
    else
        load_moments_of(plan, dtype, channels, in, first, count, out);
}

static inline void add_dissimilarities(const float *restrict means, float offset,
                                       float *restrict out, int64_t count) {
    for (int64_t x = 0; x < count; x++) {
        gp_moments own;
        GP_UNROLL
        for (int m = 0; m < GP_MOMENTS; m++)
            own.of[m] = means[(int64_t)m * GP_PLANE_PITCH + x];
        out[x] += gp_dissimilarity(own, offset);
    }
}

/* All the tile's windows lie within the picture. */
static inline void add_channel(const gp_measure_tile *tile, int64_t channel) {
    const gp_ssim *plan = &tile->step->ssim;
    const gp_pair_shape *shape = &plan->shape;
    const int64_t rx = plan->radius[GP_X];
    const int64_t ry = plan->radius[GP_Y];
    const gp_row_filter across = gp_row_filter_of(plan->weights[GP_X] + GP_SSIM_RADIUS, (int)rx, 1);
    const gp_row_filter down =
        gp_row_filter_of(plan->weights[GP_Y] + GP_SSIM_RADIUS, (int)ry, GP_PLANE_PITCH);
    for (int64_t row = 0; row < gp_length(tile->y) + 2 * ry; row++) {
        const int64_t pixel =
            (tile->first_row + tile->y.begin - ry + row) * shape->width + tile->x.begin - rx;
        load_moments(*plan, tile->in, pixel * shape->channels + channel,
                     gp_length(tile->x) + 2 * rx, gp_plane_row(tile, SSIM_ROWS, 0));
        for (int m = 0; m < GP_MOMENTS; m++)
            gp_filter_row(tile, &across, gp_plane_row(tile, m, row),
                          gp_plane_row(tile, SSIM_ROWS, m) + rx);
    }
    for (int64_t y = 0; y < gp_length(tile->y); y++) {
        for (int m = 0; m < GP_MOMENTS; m++)
            gp_filter_row(tile, &down, gp_plane_row(tile, SSIM_ROWS, m),
                          gp_plane_row(tile, m, y + ry));
        add_dissimilarities(gp_plane_row(tile, SSIM_ROWS, 0), plan->offset,
                            tile->map + y * shape->width, gp_length(tile->x));
    }
}

static inline gp_range with_whole_windows(gp_range part, int64_t length, int radius) {
    return (gp_range){gp_max(part.begin, radius), gp_min(part.end, length - radius)};
}

static inline void gp_ssim_tile(const gp_measure_tile *whole) {
    const gp_ssim *plan = &whole->step->ssim;
    const gp_pair_shape *shape = &plan->shape;
    gp_measure_tile tile = *whole;
    tile.x = with_whole_windows(whole->x, shape->width, plan->radius[GP_X]);
    tile.y = with_whole_windows(whole->y, shape->height, plan->radius[GP_Y]);
    if (gp_length(tile.x) <= 0 || gp_length(tile.y) <= 0 ||
        !gp_window_fits(plan, GP_Z, tile.first_row / shape->height % shape->depth, shape->depth))
        return;
    tile.map += (tile.y.begin - whole->y.begin) * shape->width + tile.x.begin - whole->x.begin;
    for (int64_t channel = 0; channel < plan->counted; channel++)
        add_channel(&tile, channel);
    const float counted = (float)plan->counted;
    for (int64_t y = 0; y < gp_length(tile.y); y++) {
        for (int64_t x = 0; x < gp_length(tile.x); x++)
            tile.map[y * shape->width + x] /= counted;
    }
}

#endif
