/* FLIP of one tile. The appearance of the first picture waits in planes for that of the second. */
#ifndef GP_KERNELS_CPU_MEASURE_FLIP_TILE_H
#define GP_KERNELS_CPU_MEASURE_FLIP_TILE_H

#include "kernels/cpu/measure/tile.h"
#include "kernels/math/measure/flip.h"

/* The planes after the x pass come first. The next has single rows: the three colours, and later
 * the sums. Then come the five parts of the first picture's appearance. */
enum { FLIP_ROWS = GP_FLIP_FILTERS, FLIP_APPEARANCE };

typedef struct flip_work {
    const gp_measure_tile *tile;
    gp_row_filter across[GP_FLIP_FILTERS], down[GP_FLIP_FILTERS];
    float light[UINT8_MAX + 1];
    gp_viewing viewing;
} flip_work;

/* `first` is the first sample of a row. */
static inline void load_shown_row(const flip_work *w, const void *samples, int64_t first,
                                  float *restrict out) {
    const gp_flip *plan = &w->tile->step->flip;
    const int64_t channels = plan->shape.channels;
    const int64_t next = channels > 2;
    const int64_t left = w->tile->x.begin - GP_FLIP_RADIUS;
    const bool looks_up = gp_flip_looks_up(plan);
    const uint8_t *bytes = samples;
    for (int64_t x = 0; x < gp_length(w->tile->x) + 2L * GP_FLIP_RADIUS; x++) {
        const int64_t i = first + gp_clamp(left + x, 0, plan->shape.width - 1) * channels;
        const gp_triple light = looks_up
                                    ? (gp_triple){{w->light[bytes[i]], w->light[bytes[i + next]],
                                                   w->light[bytes[i + 2 * next]]}}
                                    : gp_flip_shown(plan, w->viewing, samples, i);
        GP_UNROLL
        for (int c = 0; c < 3; c++)
            out[(int64_t)c * GP_PLANE_PITCH + x] = light.of[c];
    }
}

static inline void make_opponent(float *rows, int64_t count) {
    for (int64_t x = 0; x < count && x < GP_PLANE_PITCH; x++) {
        const gp_triple planes = gp_opponent_colours(
            (gp_triple){{rows[x], rows[GP_PLANE_PITCH + x], rows[2L * GP_PLANE_PITCH + x]}});
        GP_UNROLL
        for (int c = 0; c < 3; c++)
            rows[(int64_t)c * GP_PLANE_PITCH + x] = planes.of[c];
    }
}

static inline void filter_across(const flip_work *w, int side) {
    const gp_measure_tile *tile = w->tile;
    const gp_pair_shape *shape = &tile->step->flip.shape;
    float *colours = gp_plane_row(tile, FLIP_ROWS, 0);
    for (int64_t row = 0; row < gp_length(tile->y) + 2L * GP_FLIP_RADIUS; row++) {
        const int64_t y = gp_clamp(tile->y.begin - GP_FLIP_RADIUS + row, 0, shape->height - 1);
        load_shown_row(w, tile->in.of[side], (tile->first_row + y) * shape->width * shape->channels,
                       colours);
        make_opponent(colours, gp_length(tile->x) + 2L * GP_FLIP_RADIUS);
        for (int f = 0; f < GP_FLIP_FILTERS; f++)
            gp_filter_row(tile, &w->across[f], gp_plane_row(tile, f, row),
                          gp_plane_row(tile, FLIP_ROWS, GP_FLIP_PLANE_OF(f)) + GP_FLIP_RADIUS);
    }
}

GP_MATH gp_appearance appearance_at(const float *sums, int64_t x) {
    gp_flip_sums own;
    GP_UNROLL
    for (int s = 0; s < GP_FLIP_SUMS; s++)
        own.of[s] = sums[(int64_t)s * GP_PLANE_PITCH + x];
    return gp_appearance_of(own);
}

static inline void keep_appearance(const float *restrict sums, float *restrict kept,
                                   int64_t count) {
    for (int64_t x = 0; x < count && x < GP_PLANE_PITCH; x++) {
        const gp_appearance own = appearance_at(sums, x);
        GP_UNROLL
        for (int c = 0; c < 3; c++)
            kept[(int64_t)c * GP_PLANE_FLOATS + x] = own.lab.of[c];
        kept[3L * GP_PLANE_FLOATS + x] = own.edge;
        kept[4L * GP_PLANE_FLOATS + x] = own.point;
    }
}

static inline void raise_errors(const float *restrict sums, const float *restrict kept,
                                float largest, float *restrict map, int64_t count) {
    for (int64_t x = 0; x < count; x++) {
        const gp_appearance first = {
            {{kept[x], kept[GP_PLANE_FLOATS + x], kept[2L * GP_PLANE_FLOATS + x]}},
            kept[3L * GP_PLANE_FLOATS + x],
            kept[4L * GP_PLANE_FLOATS + x]};
        const float error = gp_flip_error(first, appearance_at(sums, x), largest);
        map[x] = gp_choose(error > map[x], error, map[x]);
    }
}

static inline void filter_down(const flip_work *w, int side) {
    const gp_measure_tile *tile = w->tile;
    const gp_flip *plan = &tile->step->flip;
    const float *sums = gp_plane_row(tile, FLIP_ROWS, 0);
    for (int64_t y = 0; y < gp_length(tile->y); y++) {
        for (int s = 0; s < GP_FLIP_SUMS; s++)
            gp_filter_row(tile, &w->down[GP_FLIP_DOWN(s)], gp_plane_row(tile, FLIP_ROWS, s),
                          gp_plane_row(tile, GP_FLIP_ACROSS(s), y + GP_FLIP_RADIUS));
        float *kept = gp_plane_row(tile, FLIP_APPEARANCE, y);
        if (side == 0)
            keep_appearance(sums, kept, gp_length(tile->x));
        else
            raise_errors(sums, kept, plan->largest, tile->map + y * plan->shape.width,
                         gp_length(tile->x));
    }
}

static inline void gp_flip_tile(const gp_measure_tile *tile) {
    const gp_flip *plan = &tile->step->flip;
    flip_work w = {.tile = tile};
    for (int f = 0; f < GP_FLIP_FILTERS; f++) {
        w.across[f] = gp_row_filter_of(plan->weights[f] + GP_FLIP_RADIUS, GP_FLIP_RADIUS_OF(f), 1);
        w.down[f] = gp_row_filter_of(plan->weights[f] + GP_FLIP_RADIUS, GP_FLIP_RADIUS_OF(f),
                                     GP_PLANE_PITCH);
    }
    for (int level = 0; level <= UINT8_MAX; level++)
        w.light[level] = gp_flip_decode((float)level, plan->white);
    for (int i = 0; i < gp_flip_viewings(plan); i++) {
        w.viewing = gp_flip_viewing(plan, i);
        for (int side = 0; side < 2; side++) {
            filter_across(&w, side);
            filter_down(&w, side);
        }
    }
}

#endif
