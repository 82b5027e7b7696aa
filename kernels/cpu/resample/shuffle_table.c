#include "kernels/cpu/resample/shuffle_table.h"

#include <string.h>

enum {
    MOST_LOADS = 8,       /* for a vector of outputs; more cost as much as transposing */
    MOST_WORDS = 1 << 18, /* in the table */
};

/* One vector of outputs. Samples are counted along the whole row. */
typedef struct group {
    gp_range tile, samples;
} group;

static int64_t vectors_in(const gp_shuffle_table *shuffles, int64_t pixels) {
    return gp_ceil_div(pixels * shuffles->inner, shuffles->lanes);
}

static group group_at(const gp_shuffle_table *shuffles, const gp_axis *x, int64_t index) {
    const int64_t per_tile = vectors_in(shuffles, shuffles->tile);
    const int64_t first = index / per_tile * shuffles->tile;
    const int64_t end = gp_min(first + shuffles->tile, x->out);
    const int64_t sample = first * shuffles->inner + index % per_tile * shuffles->lanes;
    return (group){{first, end}, {sample, gp_min(sample + shuffles->lanes, end * shuffles->inner)}};
}

/* Of a sample's first tap, from the tile's first input. */
static int64_t place_of(const gp_shuffle_table *shuffles, const gp_axis *x, group at,
                        int64_t sample) {
    return (x->first[sample / shuffles->inner] - x->first[at.tile.begin]) * shuffles->inner +
           sample % shuffles->inner;
}

static gp_range places_of(const gp_shuffle_table *shuffles, const gp_axis *x, group at) {
    gp_range places = {INT64_MAX, 0};
    for (int64_t sample = at.samples.begin; sample < at.samples.end; sample++) {
        const int64_t place = place_of(shuffles, x, at, sample);
        places = (gp_range){gp_min(places.begin, place), gp_max(places.end, place + 1)};
    }
    return places;
}

/* 0 if it is too far. */
static int find_reach(const gp_shuffle_table *shuffles, const gp_axis *x) {
    int reach = 1;
    for (int64_t i = 0; i < shuffles->count; i++) {
        const int64_t span = gp_length(places_of(shuffles, x, group_at(shuffles, x, i)));
        while ((int64_t)reach * shuffles->lanes < span) {
            reach *= 2;
            if (reach > GP_MAX_REACH || reach * x->taps > MOST_LOADS)
                return 0;
        }
    }
    return reach;
}

static void fill_vector(const gp_shuffle_table *shuffles, const gp_axis *x, int64_t index) {
    const group at = group_at(shuffles, x, index);
    const int64_t last =
        gp_length(gp_axis_needs(x, at.tile)) * shuffles->inner - gp_shuffle_table_span(shuffles);
    const int64_t start = gp_max(gp_min(places_of(shuffles, x, at).begin, last), 0);
    int32_t *lane = shuffles->words + index * (1 + x->taps) * shuffles->lanes;
    shuffles->starts[index] = (int32_t)start;
    for (int64_t sample = at.samples.begin; sample < at.samples.end; sample++, lane++) {
        const float *weights = x->weights + sample / shuffles->inner * x->taps;
        *lane = (int32_t)(place_of(shuffles, x, at, sample) - start);
        for (int64_t t = 0; t < x->taps; t++)
            memcpy(lane + (1 + t) * shuffles->lanes, weights + t, sizeof *weights);
    }
}

int gp_shuffle_table_create(gp_shuffle_table *shuffles, const gp_resample *plan, int64_t tile,
                            int lanes, gp_error *err) {
    const gp_axis *x = &plan->x;
    *shuffles = (gp_shuffle_table){0};
    if (lanes == 1 || x->copy || x->steep || x->taps > MOST_LOADS || plan->inner > lanes)
        return GP_OK;
    gp_shuffle_table made = {
        .tile = tile, .inner = plan->inner, .lanes = lanes, .taps = (int)x->taps};
    made.count = x->out / tile * vectors_in(&made, tile) + vectors_in(&made, x->out % tile);
    const int64_t words = made.count * (1 + x->taps) * lanes;
    if (words > MOST_WORDS || !(made.reach = find_reach(&made, x)))
        return GP_OK;
    const int64_t bytes = (words + made.count) * (int64_t)sizeof(int32_t);
    const int rc = gp_buffer_reserve(&made.table, bytes, err);
    if (rc < 0)
        return rc;
    made.words = memset(made.table.data, 0, (size_t)bytes);
    made.starts = made.words + words;
    for (int64_t i = 0; i < made.count; i++)
        fill_vector(&made, x, i);
    *shuffles = made;
    return GP_OK;
}

gp_shuffle_table gp_shuffle_table_of_tile(const gp_shuffle_table *shuffles, gp_range outputs) {
    const int64_t first = outputs.begin / shuffles->tile * vectors_in(shuffles, shuffles->tile);
    gp_shuffle_table part = *shuffles;
    part.count = vectors_in(shuffles, gp_length(outputs));
    part.starts += first;
    part.words += first * (1 + shuffles->taps) * shuffles->lanes;
    return part;
}

void gp_shuffle_table_free(gp_shuffle_table *shuffles) {
    gp_buffer_free(&shuffles->table);
}
