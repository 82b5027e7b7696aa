#include "kernels/steps/fft_tiles.h"

#include <math.h>

enum { CANDIDATES = 12 }; /* lengths for one axis */

static const double per_long_doubling = 0.1; /* of a side, beyond the longest that suits */

/* The shortest side that gives this many outputs. */
static int64_t length_for(const gp_convolve *plan, int axis, int64_t outputs) {
    int64_t length = axis == GP_X ? GP_MARK_BITS : 1;
    while (length < outputs + plan->passes[0].size[axis] - 1)
        length *= 2;
    return length;
}

static void set_length(const gp_convolve *plan, gp_tiling *tiling, int axis, int64_t length) {
    tiling->size[axis] = length;
    tiling->step[axis] = length - plan->passes[0].size[axis] + 1;
    tiling->samples = tiling->size[GP_X] * tiling->size[GP_Y] * tiling->size[GP_Z];
}

/* Rising, from the least that holds the kernel. Returns how many. */
static int candidate_lengths(const gp_convolve *plan, int axis, int64_t *lengths) {
    const int64_t taps = plan->passes[0].size[axis];
    int64_t length = length_for(plan, axis, 1);
    int count = 0;
    do {
        lengths[count++] = length;
        length *= 2;
    } while (count < CANDIDATES && (taps > 1 || axis == GP_X) &&
             lengths[count - 1] < plan->size[axis] + taps - 1);
    return count;
}

static void count_tiles(gp_tile_grid *grid) {
    const gp_box *box = &grid->box;
    grid->total = gp_length(box->images);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        grid->count[axis] = gp_ceil_div(gp_length(box->along[axis]), grid->tiling.step[axis]);
        grid->total *= grid->count[axis];
    }
}

static double samples_of(const gp_convolve *plan, const gp_tile_grid *grid) {
    return (double)grid->total * (double)grid->tiling.samples * (double)plan->inner;
}

/* Moves the grid's last tiles along an axis to `edge`, if that is worthwhile. */
static bool cut_edge(const gp_convolve *plan, const gp_tile_costs *costs, int axis,
                     gp_tile_grid *grid, gp_tile_grid *edge) {
    gp_tile_grid rest = *edge = *grid;
    gp_range *outputs = &edge->box.along[axis];
    outputs->begin += (grid->count[axis] - 1) * grid->tiling.step[axis];
    rest.box.along[axis].end = outputs->begin;
    set_length(plan, &edge->tiling, axis, length_for(plan, axis, gp_length(*outputs)));
    count_tiles(edge);
    count_tiles(&rest);
    const double saving = samples_of(plan, grid) - samples_of(plan, &rest) - samples_of(plan, edge);
    if (rest.total == 0 || saving < (double)costs->least_saving)
        return false;
    *grid = rest;
    return true;
}

static gp_box whole_box(const gp_convolve *plan) {
    const int64_t *size = plan->size;
    return (gp_box){{0, plan->images}, {{0, size[GP_X]}, {0, size[GP_Y]}, {0, size[GP_Z]}}};
}

/* False if nothing is left. */
static bool clip_grid(gp_tile_grid *grid, const gp_box *box) {
    grid->box.images = box->images;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        gp_range *along = &grid->box.along[axis];
        *along = (gp_range){gp_max(along->begin, box->along[axis].begin),
                            gp_min(along->end, box->along[axis].end)};
        if (gp_length(*along) <= 0)
            return false;
    }
    count_tiles(grid);
    return true;
}

gp_tile_cover gp_fft_tiles_cover(const gp_convolve *plan, const gp_tile_costs *costs,
                                 const gp_tiling *tiling, const gp_box *box) {
    gp_tile_cover cover = {.count = 1};
    cover.grids[0].tiling = *tiling;
    cover.grids[0].box = whole_box(plan);
    count_tiles(cover.grids);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        for (int i = cover.count - 1; i >= 0; i--)
            cover.count += cut_edge(plan, costs, axis, &cover.grids[i], &cover.grids[cover.count]);
    }
    const int all = cover.count;
    cover.count = 0;
    for (int i = 0; i < all; i++) {
        if (clip_grid(&cover.grids[i], box))
            cover.grids[cover.count++] = cover.grids[i];
    }
    return cover;
}

int64_t gp_tile_cover_total(const gp_tile_cover *cover) {
    int64_t tiles = 0;
    for (int i = 0; i < cover->count; i++)
        tiles += cover->grids[i].total;
    return tiles;
}

gp_range gp_fft_tiles_widen(const gp_convolve *plan, const gp_tiling *tiling, gp_range rows) {
    const int64_t height = plan->size[GP_Y];
    const int64_t image = height * plan->size[GP_Z];
    const int64_t band = plan->size[GP_Z] > 1 ? tiling->step[GP_Z] * height : tiling->step[GP_Y];
    const int64_t last = rows.end - rows.end % image;
    return (gp_range){rows.begin - rows.begin % image % band,
                      last + gp_min(gp_round_up(rows.end - last, band), image)};
}

int64_t gp_fft_tiles_most(const gp_convolve *plan, const gp_tile_costs *costs,
                          const gp_tiling *tiling, gp_range rows) {
    int64_t most = 0;
    while (rows.begin < rows.end) {
        const gp_box box = gp_take_box(plan->size, &rows);
        const gp_tile_cover cover = gp_fft_tiles_cover(plan, costs, tiling, &box);
        most = gp_max(most, gp_tile_cover_total(&cover));
    }
    return most;
}

static double excess(int64_t value, int64_t limit) {
    return fmax((double)value / (double)limit, 1);
}

/* In samples. */
static double cost_of(const gp_convolve *plan, const gp_tiling *tiling,
                      const gp_tile_costs *costs) {
    const gp_box whole = whole_box(plan);
    const gp_tile_cover cover = gp_fft_tiles_cover(plan, costs, tiling, &whole);
    double samples = 0;
    for (int i = 0; i < cover.count; i++)
        samples += samples_of(plan, &cover.grids[i]) + (double)costs->least_saving;
    double each = 1 + costs->per_doubling * log2((double)tiling->samples);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        each *= 1 + per_long_doubling * log2(excess(tiling->size[axis], costs->longest_side));
    return samples * each * sqrt(excess(tiling->samples, costs->most_samples));
}

gp_tiling gp_tiling_choose(const gp_convolve *plan, const gp_tile_costs *costs) {
    int64_t lengths[GP_MAX_SPATIAL][CANDIDATES];
    int counts[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        counts[axis] = candidate_lengths(plan, axis, lengths[axis]);
    gp_tiling best = {0};
    double least = INFINITY;
    for (int i = 0; i < counts[GP_X] * counts[GP_Y] * counts[GP_Z]; i++) {
        gp_tiling tiling = {0};
        for (int axis = 0, rest = i; axis < GP_MAX_SPATIAL; rest /= counts[axis++])
            set_length(plan, &tiling, axis, lengths[axis][rest % counts[axis]]);
        const double cost = cost_of(plan, &tiling, costs);
        if (cost < least) {
            least = cost;
            best = tiling;
        }
    }
    return best;
}

void gp_tiling_place_kernel(const gp_tiling *tiling, const gp_stencil *stencil, double scale,
                            bool wide, void *plane) {
    for (int64_t t = 0; t < gp_stencil_taps(stencil); t++) {
        int64_t index = 0;
        int64_t stride = 1;
        int64_t rest = t;
        for (int axis = 0; axis < GP_MAX_SPATIAL; rest /= stencil->size[axis++]) {
            const int64_t length = tiling->size[axis];
            index +=
                (stencil->before[axis] - rest % stencil->size[axis] + length) % length * stride;
            stride *= length;
        }
        if (wide)
            ((double *)plane)[index] = gp_stencil_weight(stencil, t) * scale;
        else
            ((float *)plane)[index] = (float)(gp_stencil_weight(stencil, t) * scale);
    }
}
