#include "src/compare/output/diff_grid.h"

#include <stdlib.h>

enum { LEAST_SIDE = 64 }; /* pixels, even if that stretches it */

static bool is_slice_axis(const gp_diff_grid *grid, int axis) {
    return axis != grid->axes[0] && axis != grid->axes[1] && axis != grid->channel_axis;
}

gp_diff_grid gp_diff_grid_axes(const gp_desc *desc) {
    gp_diff_grid grid = {{gp_desc_axis(desc, 'w'), gp_desc_axis(desc, 'h')}, -1, .channels = 1};
    if (grid.axes[0] < 0 || grid.axes[1] < 0) {
        grid.axes[0] = desc->rank - 1;
        grid.axes[1] = (int)gp_max(desc->rank - 2, -1);
    } else if (gp_desc_length(desc, 'c') <= GP_DIFF_CHANNELS) {
        grid.channel_axis = gp_desc_axis(desc, 'c');
        grid.channels = (int)gp_max(gp_desc_length(desc, 'c'), 1);
    }
    for (int i = 0; i < 2; i++)
        grid.lengths[i] = grid.axes[i] < 0 ? 1 : gp_max(desc->shape[grid.axes[i]], 1);
    if (grid.axes[1] < 0) {
        const int64_t all = grid.lengths[0];
        grid.lengths[0] = gp_min(all, gp_max((int64_t)ceil(sqrt((double)all)), LEAST_SIDE));
        grid.lengths[1] = gp_ceil_div(all, grid.lengths[0]);
    }
    for (int axis = 0; axis < desc->rank; axis++)
        grid.sliced |= is_slice_axis(&grid, axis) && desc->shape[axis] > 1;
    return grid;
}

static gp_diff_cell *cell_of(const gp_diff_grid *grid, const int64_t *index) {
    int64_t at[2] = {grid->axes[0] < 0 ? 0 : index[grid->axes[0]], 0};
    if (grid->axes[1] < 0) {
        at[1] = at[0] / grid->lengths[0];
        at[0] %= grid->lengths[0];
    } else {
        at[1] = index[grid->axes[1]];
    }
    for (int i = 0; i < 2; i++)
        at[i] = gp_min((int64_t)((double)at[i] * grid->size[i] / (double)grid->lengths[i]),
                       grid->size[i] - 1);
    return &grid->cells[at[1] * grid->size[0] + at[0]];
}

static void add_chunk(gp_diff_grid *grid, const int64_t *shown, const gp_comparison *comparison,
                      const gp_chunk_reader *chunks) {
    int64_t index[GP_MAX_RANK] = {0};
    gp_chunk_reader_locate(chunks, chunks->range.begin, index);
    for (int64_t i = 0; i < gp_length(chunks->range); i++, gp_chunk_reader_advance(chunks, index)) {
        bool in_slice = true;
        for (int axis = 0; grid->sliced && axis < chunks->desc->rank; axis++)
            in_slice &= index[axis] == shown[axis] || !is_slice_axis(grid, axis);
        if (!in_slice && chunks->errors[i] == 0)
            continue;
        gp_diff_cell *cell = cell_of(grid, index);
        cell->error = chunks->errors[i] > cell->error ? chunks->errors[i] : cell->error;
        cell->differs |= gp_chunk_reader_differs(chunks, i, comparison);
        const int64_t channel = grid->channel_axis < 0 ? 0 : index[grid->channel_axis];
        for (int side = 0; in_slice && side < GP_SIDES; side++)
            cell->means[side][channel] += chunks->values[side][i];
        cell->samples += in_slice && channel == 0;
    }
}

int gp_diff_grid_make(gp_diff_grid *grid, int64_t longest, const int64_t *index,
                      const gp_comparison *comparison, gp_chunk_reader *chunks, gp_error *err) {
    const double scale = GP_DIFF_SIDE / (double)longest;
    for (int i = 0; i < 2; i++) {
        const double side = (double)grid->lengths[i] * (scale > 1 ? floor(scale) : scale);
        grid->pixels[i] = (int)gp_clamp(llround(side), LEAST_SIDE, GP_DIFF_SIDE);
        grid->size[i] = (int)gp_min(grid->lengths[i], grid->pixels[i]);
    }
    const size_t count = (size_t)grid->size[0] * (size_t)grid->size[1];
    if (!(grid->cells = calloc(count, sizeof *grid->cells)))
        return GP_FAIL_MEMORY(err);
    int rc;
    while ((rc = gp_chunk_reader_next(chunks, err)) > 0) {
        gp_chunk_reader_evaluate(chunks);
        add_chunk(grid, index, comparison, chunks);
    }
    for (gp_diff_cell *cell = grid->cells; cell < grid->cells + count; cell++) {
        for (int i = 0; cell->samples && i < GP_SIDES * GP_DIFF_CHANNELS; i++)
            cell->means[i % GP_SIDES][i / GP_SIDES] /= (double)cell->samples;
    }
    return rc;
}

const gp_diff_cell *gp_diff_grid_at(const gp_diff_grid *grid, int x, int y) {
    return &grid->cells[y * grid->size[1] / grid->pixels[1] * grid->size[0] +
                        x * grid->size[0] / grid->pixels[0]];
}
