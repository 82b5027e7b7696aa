#include "src/compare/output/diff_grid.h"

#include <stdlib.h>

enum { LEAST_SIDE = 64 }; /* pixels, even if that stretches it */

static bool is_slice_axis(const gp_diff_grid *sketch, int axis) {
    return axis != sketch->axes[0] && axis != sketch->axes[1] && axis != sketch->channel_axis;
}

gp_diff_grid gp_diff_grid_outline(const gp_desc *desc) {
    gp_diff_grid sketch = {{gp_desc_axis(desc, 'w'), gp_desc_axis(desc, 'h')}, -1, .channels = 1};
    if (sketch.axes[0] < 0 || sketch.axes[1] < 0) {
        sketch.axes[0] = desc->rank - 1;
        sketch.axes[1] = (int)gp_max(desc->rank - 2, -1);
    } else if (gp_desc_length(desc, 'c') <= GP_SKETCH_CHANNELS) {
        sketch.channel_axis = gp_desc_axis(desc, 'c');
        sketch.channels = (int)gp_max(gp_desc_length(desc, 'c'), 1);
    }
    for (int i = 0; i < 2; i++)
        sketch.lengths[i] = sketch.axes[i] < 0 ? 1 : gp_max(desc->shape[sketch.axes[i]], 1);
    if (sketch.axes[1] < 0) {
        const int64_t all = sketch.lengths[0];
        sketch.lengths[0] = gp_min(all, gp_max((int64_t)ceil(sqrt((double)all)), LEAST_SIDE));
        sketch.lengths[1] = gp_ceil_div(all, sketch.lengths[0]);
    }
    for (int axis = 0; axis < desc->rank; axis++)
        sketch.sliced |= is_slice_axis(&sketch, axis) && desc->shape[axis] > 1;
    return sketch;
}

static gp_cell *cell_of(const gp_diff_grid *sketch, const int64_t *index) {
    int64_t at[2] = {sketch->axes[0] < 0 ? 0 : index[sketch->axes[0]], 0};
    if (sketch->axes[1] < 0) {
        at[1] = at[0] / sketch->lengths[0];
        at[0] %= sketch->lengths[0];
    } else {
        at[1] = index[sketch->axes[1]];
    }
    for (int i = 0; i < 2; i++)
        at[i] = gp_min((int64_t)((double)at[i] * sketch->grid[i] / (double)sketch->lengths[i]),
                       sketch->grid[i] - 1);
    return &sketch->cells[at[1] * sketch->grid[0] + at[0]];
}

static void add_chunk(gp_diff_grid *sketch, const int64_t *shown, const gp_comparison *comparison,
                      const gp_chunk_reader *walk) {
    int64_t index[GP_MAX_RANK] = {0};
    gp_chunk_reader_locate(walk, walk->range.begin, index);
    for (int64_t i = 0; i < gp_length(walk->range); i++, gp_chunk_reader_advance(walk, index)) {
        bool in_slice = true;
        for (int axis = 0; sketch->sliced && axis < walk->desc->rank; axis++)
            in_slice &= index[axis] == shown[axis] || !is_slice_axis(sketch, axis);
        if (!in_slice && walk->errors[i] == 0)
            continue;
        gp_cell *cell = cell_of(sketch, index);
        cell->error = walk->errors[i] > cell->error ? walk->errors[i] : cell->error;
        cell->differs |= gp_chunk_reader_differs(walk, i, comparison);
        const int64_t channel = sketch->channel_axis < 0 ? 0 : index[sketch->channel_axis];
        for (int side = 0; in_slice && side < GP_SIDES; side++)
            cell->means[side][channel] += walk->values[side][i];
        cell->samples += in_slice && channel == 0;
    }
}

int gp_diff_grid_make(gp_diff_grid *sketch, int64_t longest, const int64_t *index,
                      const gp_comparison *comparison, gp_chunk_reader *walk, gp_error *err) {
    const double scale = GP_SKETCH_SIDE / (double)longest;
    for (int i = 0; i < 2; i++) {
        const double side = (double)sketch->lengths[i] * (scale > 1 ? floor(scale) : scale);
        sketch->pixels[i] = (int)gp_clamp(llround(side), LEAST_SIDE, GP_SKETCH_SIDE);
        sketch->grid[i] = (int)gp_min(sketch->lengths[i], sketch->pixels[i]);
    }
    const size_t count = (size_t)sketch->grid[0] * (size_t)sketch->grid[1];
    if (!(sketch->cells = calloc(count, sizeof *sketch->cells)))
        return GP_FAIL_MEMORY(err);
    int rc;
    while ((rc = gp_chunk_reader_next(walk, err)) > 0) {
        gp_chunk_reader_evaluate(walk);
        add_chunk(sketch, index, comparison, walk);
    }
    for (gp_cell *cell = sketch->cells; cell < sketch->cells + count; cell++) {
        for (int i = 0; cell->samples && i < GP_SIDES * GP_SKETCH_CHANNELS; i++)
            cell->means[i % GP_SIDES][i / GP_SIDES] /= (double)cell->samples;
    }
    return rc;
}

const gp_cell *gp_diff_grid_at(const gp_diff_grid *sketch, int x, int y) {
    return &sketch->cells[y * sketch->grid[1] / sketch->pixels[1] * sketch->grid[0] +
                          x * sketch->grid[0] / sketch->pixels[0]];
}
