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

static int64_t vectors_in(const gp_picks *picks, int64_t pixels) {
    return gp_ceil_div(pixels * picks->inner, picks->lanes);
}

static group group_at(const gp_picks *picks, const gp_axis *x, int64_t index) {
    const int64_t per_tile = vectors_in(picks, picks->tile);
    const int64_t first = index / per_tile * picks->tile;
    const int64_t end = gp_min(first + picks->tile, x->out);
    const int64_t sample = first * picks->inner + index % per_tile * picks->lanes;
    return (group){{first, end}, {sample, gp_min(sample + picks->lanes, end * picks->inner)}};
}

/* Of a sample's first tap, from the tile's first input. */
static int64_t place_of(const gp_picks *picks, const gp_axis *x, group at, int64_t sample) {
    return (x->first[sample / picks->inner] - x->first[at.tile.begin]) * picks->inner +
           sample % picks->inner;
}

static gp_range places_of(const gp_picks *picks, const gp_axis *x, group at) {
    gp_range places = {INT64_MAX, 0};
    for (int64_t sample = at.samples.begin; sample < at.samples.end; sample++) {
        const int64_t place = place_of(picks, x, at, sample);
        places = (gp_range){gp_min(places.begin, place), gp_max(places.end, place + 1)};
    }
    return places;
}

/* 0 if it is too far. */
static int find_reach(const gp_picks *picks, const gp_axis *x) {
    int reach = 1;
    for (int64_t i = 0; i < picks->count; i++) {
        const int64_t span = gp_length(places_of(picks, x, group_at(picks, x, i)));
        while ((int64_t)reach * picks->lanes < span) {
            reach *= 2;
            if (reach > GP_MAX_REACH || reach * x->taps > MOST_LOADS)
                return 0;
        }
    }
    return reach;
}

static void fill_vector(const gp_picks *picks, const gp_axis *x, int64_t index) {
    const group at = group_at(picks, x, index);
    const int64_t last = gp_length(gp_axis_needs(x, at.tile)) * picks->inner - gp_picks_span(picks);
    const int64_t start = gp_max(gp_min(places_of(picks, x, at).begin, last), 0);
    int32_t *lane = picks->words + index * (1 + x->taps) * picks->lanes;
    picks->starts[index] = (int32_t)start;
    for (int64_t sample = at.samples.begin; sample < at.samples.end; sample++, lane++) {
        const float *weights = x->weights + sample / picks->inner * x->taps;
        *lane = (int32_t)(place_of(picks, x, at, sample) - start);
        for (int64_t t = 0; t < x->taps; t++)
            memcpy(lane + (1 + t) * picks->lanes, weights + t, sizeof *weights);
    }
}

int gp_picks_create(gp_picks *picks, const gp_resample *plan, int64_t tile, int lanes,
                    gp_error *err) {
    const gp_axis *x = &plan->x;
    *picks = (gp_picks){0};
    if (lanes == 1 || x->copy || x->steep || x->taps > MOST_LOADS || plan->inner > lanes)
        return GP_OK;
    gp_picks made = {.tile = tile, .inner = plan->inner, .lanes = lanes, .taps = (int)x->taps};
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
    *picks = made;
    return GP_OK;
}

gp_picks gp_picks_of_tile(const gp_picks *picks, gp_range outputs) {
    const int64_t first = outputs.begin / picks->tile * vectors_in(picks, picks->tile);
    gp_picks part = *picks;
    part.count = vectors_in(picks, gp_length(outputs));
    part.starts += first;
    part.words += first * (1 + picks->taps) * picks->lanes;
    return part;
}

void gp_picks_free(gp_picks *picks) {
    gp_buffer_free(&picks->table);
}
