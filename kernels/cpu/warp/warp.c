/* GP_STEP_WARP on the CPU. This file cuts the outputs into tiles and finds the inputs under each. A
 * tile that lies across the edge of the input is cut into smaller pieces. */
#include "kernels/cpu/warp/tile.h"

enum {
    TILE_PIXELS = 4096,
    TILE_SAMPLES = 16 << 10,
    STRIP_PIXELS = 512,
    DEFORMED_RUN = 32,
    FIELD_SAMPLES = 96 << 10, /* stays in the second-level cache */
    TASK_SAMPLES = 128 << 10,
    CACHED_BYTES = 6 << 20,
    WORTH_PREFETCHING = 8, /* input pixels to an output */
    SPARSE = 4,            /* the same */
};

static int64_t pixels_in(const int *sides) {
    return (int64_t)sides[GP_X] * sides[GP_Y] * sides[GP_Z];
}

static gp_coverage axis_cover(const gp_warp_tile *t, int axis) {
    const gp_range bounds = t->plan->bounds[axis];
    const gp_range halves = {2 * t->inputs[axis].begin,
                             2 * (t->inputs[axis].end - t->plan->taps + 1)};
    if (halves.end <= bounds.begin || halves.begin >= bounds.end)
        return GP_NONE_INSIDE;
    return halves.begin < bounds.begin || halves.end > bounds.end ? GP_SOME_INSIDE : GP_ALL_INSIDE;
}

static gp_coverage bounds_cover(const gp_warp_tile *t) {
    gp_coverage found = GP_ALL_INSIDE;
    for (int axis = 0; axis < t->plan->axes && found != GP_NONE_INSIDE; axis++) {
        const gp_coverage own = axis_cover(t, axis);
        found = own == GP_ALL_INSIDE ? found : own;
    }
    return found;
}

/* Sets `outside` for each point. */
static void check_bounds(const gp_warp_tile *t) {
    memset(t->outside, 0, (size_t)t->points.count);
    for (int axis = 0; axis < t->plan->axes; axis++) {
        if (axis_cover(t, axis) != GP_ALL_INSIDE)
            t->task->dsp->mark_outside(&t->points, axis, t->plan->bounds[axis], t->outside);
    }
}

/* These rows are too short for the processor to see the pattern, and too many for the first-level
 * cache. */
GP_MATH void prefetch_rows(const char *row, int64_t bytes, int64_t rows, int64_t pitch) {
    for (; rows > 0; rows--, row += pitch) {
        for (int64_t i = -(int64_t)((uintptr_t)row % GP_CACHE_LINE); i < bytes; i += GP_CACHE_LINE)
            gp_prefetch_far(row, i);
    }
}

/* One of `parts` layers of a range. */
static gp_range layer_of(gp_range whole, int64_t part, int64_t parts) {
    return (gp_range){whole.begin + gp_length(whole) * part / parts,
                      whole.begin + gp_length(whole) * (part + 1) / parts};
}

/* A part of what the tile that lies `ahead` tiles along x will read and write. */
GP_MATH void prefetch(const gp_warp_tile *t, int64_t ahead, int64_t part, int64_t parts) {
    const gp_step *step = t->task->step;
    const gp_warp *plan = t->plan;
    const int slowest = gp_tile_slowest(t);
    gp_range box[GP_MAX_SPATIAL];
    double pixels = 1;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t shift = ahead * t->drift[axis];
        box[axis] = (gp_range){gp_max(t->inputs[axis].begin + shift, 0),
                               gp_min(t->inputs[axis].end + shift, plan->in[axis])};
        pixels *= (double)gp_max(gp_length(box[axis]), 0);
    }
    const bool worthwhile = !(ahead && t->in_place) && pixels > 0 &&
                            pixels <= (double)pixels_in(t->all->sides) * WORTH_PREFETCHING;
    box[slowest] = layer_of(box[slowest], part, parts);
    int64_t pixel = plan->inner * gp_dtype_size(step->load.dtype);
    for (int64_t z = box[GP_Z].begin; worthwhile && z < box[GP_Z].end; z++)
        prefetch_rows(gp_work_input(t->task->work, step,
                                    gp_tile_input(t, box[GP_X].begin, box[GP_Y].begin, z)),
                      gp_length(box[GP_X]) * pixel, gp_length(box[GP_Y]), plan->in[GP_X] * pixel);
    pixel = plan->inner * gp_dtype_size(step->store.dtype);
    const int64_t bytes = gp_length(t->outputs[GP_X]) * pixel;
    memcpy(box, t->outputs, sizeof box);
    box[slowest] = layer_of(box[slowest], part, parts);
    for (int64_t z = box[GP_Z].begin; z < box[GP_Z].end; z++)
        prefetch_rows(gp_tile_output(t, box[GP_Y].begin, z) + ahead * bytes, bytes,
                      gp_length(box[GP_Y]), plan->out[GP_X] * pixel);
}

/* An affine map's positions are linear within a cell, so the corners bound them. Any other's
 * must all be found, and its tile is then one strip. */
static void find_inputs(gp_warp_tile *t) {
    const gp_warp *plan = t->plan;
    const gp_range *tile = t->outputs;
    const int64_t corner[] = {tile[GP_X].begin, tile[GP_Y].begin, tile[GP_Z].begin};
    if (!gp_warp_is_affine(plan))
        t->task->dsp->find_positions(plan, tile, &t->points);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        if (axis >= plan->axes) {
            t->inputs[axis] = (gp_range){0, 1};
        } else if (!gp_warp_is_affine(plan)) {
            t->inputs[axis] = (gp_range){t->points.least[axis], t->points.most[axis] + plan->taps};
        } else {
            gp_position least = gp_warp_position(plan, axis, plan->axes, corner);
            gp_position most = least;
            for (int i = 0; i < plan->axes; i++) {
                const int64_t change = plan->steps[axis][i] * (gp_length(tile[i]) - 1);
                (change < 0 ? &least : &most)->rest += change;
            }
            t->inputs[axis] = (gp_range){gp_first_tap(least), gp_first_tap(most) + plan->taps};
        }
    }
}

/* Fills the outputs that are waiting for it. */
static void fill_waiting(gp_warp_tile *t) {
    if (!gp_length(t->unfilled))
        return;
    gp_warp_tile wide = *t;
    const gp_range *tile = t->outputs;
    const int64_t pixel = t->plan->inner * gp_dtype_size(t->task->step->store.dtype);
    const int64_t bytes = gp_length(t->unfilled) * pixel;
    wide.outputs[GP_X] = t->unfilled;
    char *first = gp_tile_output(&wide, tile[GP_Y].begin, tile[GP_Z].begin);
    (t->plan->taps == 1 ? gp_nearest_fill : gp_filter_fill)(&wide, first, 1);
    gp_repeat(first, pixel, bytes);
    for (int64_t z = tile[GP_Z].begin; z < tile[GP_Z].end; z++) {
        for (int64_t y = tile[GP_Y].begin + (z == tile[GP_Z].begin); y < tile[GP_Y].end; y++)
            memcpy(gp_tile_output(&wide, y, z), first, (size_t)bytes);
    }
    t->unfilled = (gp_range){0, 0};
}

/* Once its inputs are found. */
static void warp_strips(gp_warp_tile *t, bool prefetches) {
    const gp_warp *plan = t->plan;
    if (t->cover == GP_NONE_INSIDE) {
        t->prefetched = false;
        t->unfilled = (gp_range){(gp_length(t->unfilled) ? t->unfilled : t->outputs[GP_X]).begin,
                                 t->outputs[GP_X].end};
        return;
    }
    fill_waiting(t);
    if (!t->prefetched && !t->all->cached)
        prefetch(t, 0, 0, 1);
    t->prefetched = prefetches && !t->all->cached;
    if (plan->taps > 1)
        gp_filter_start(t);
    const int slowest = gp_tile_slowest(t);
    const int64_t layer =
        gp_length(t->outputs[GP_X]) * (slowest == GP_Z ? gp_length(t->outputs[GP_Y]) : 1);
    const int64_t thickness =
        gp_warp_is_affine(plan) ? gp_ceil_div(STRIP_PIXELS, layer) : GP_WARP_CELL;
    memcpy(t->strip, t->outputs, sizeof t->strip);
    for (int64_t at = t->outputs[slowest].begin; at < t->outputs[slowest].end; at += thickness) {
        t->strip[slowest] = (gp_range){at, gp_min(at + thickness, t->outputs[slowest].end)};
        if (t->prefetched)
            prefetch(t, 1, (at - t->outputs[slowest].begin) / thickness,
                     gp_ceil_div(gp_length(t->outputs[slowest]), thickness));
        t->points.count = (int)(layer * gp_length(t->strip[slowest]));
        if (gp_warp_is_affine(plan))
            t->task->dsp->find_positions(plan, t->strip, &t->points);
        if (t->cover == GP_SOME_INSIDE)
            check_bounds(t);
        if (plan->taps == 1)
            gp_nearest_strip(t);
        else
            gp_filter_strip(t);
    }
}

/* Most of a tile across the edge needs either no border or no inputs, and those cost far less. */
static void warp_pieces(const gp_warp_tile *whole) {
    const int64_t side = whole->all->sparse ? GP_WARP_CELL / 4 : GP_WARP_CELL / 2;
    const gp_range *all = whole->outputs;
    gp_warp_tile t = *whole;
    memset(t.drift, 0, sizeof t.drift);
    for (int64_t y = all[GP_Y].begin; y < all[GP_Y].end; y += side) {
        for (int64_t x = all[GP_X].begin; x < all[GP_X].end; x += side) {
            t.outputs[GP_X] = (gp_range){x, gp_min(x + side, all[GP_X].end)};
            t.outputs[GP_Y] = (gp_range){y, gp_min(y + side, all[GP_Y].end)};
            find_inputs(&t);
            t.cover = bounds_cover(&t);
            warp_strips(&t, false);
        }
        fill_waiting(&t);
    }
}

static void warp_tile(gp_warp_tile *t, bool follows, bool leads) {
    const gp_warp *plan = t->plan;
    gp_range before[GP_MAX_SPATIAL];
    memcpy(before, t->inputs, sizeof before);
    find_inputs(t);
    for (int axis = 0; axis < plan->axes; axis++)
        t->drift[axis] = follows ? t->inputs[axis].begin - before[axis].begin : 0;
    t->cover = bounds_cover(t);
    if (t->cover == GP_SOME_INSIDE && plan->taps > 1 && plan->axes == 2 &&
        gp_warp_is_affine(plan)) {
        fill_waiting(t);
        warp_pieces(t);
        t->prefetched = false;
    } else {
        warp_strips(t, follows && leads);
    }
}

/* Where each image is one tile, they all share its points. */
static bool warp_series(gp_warp_tile *t, gp_range tiles) {
    const gp_box *box = &t->all->box;
    if (t->all->count > gp_length(box->images) || gp_length(tiles) < 2 || t->plan->axes != 2 ||
        t->plan->taps == 1 || !gp_warp_is_affine(t->plan))
        return false;
    memcpy(t->outputs, box->along, sizeof t->outputs);
    memcpy(t->strip, box->along, sizeof t->strip);
    find_inputs(t);
    if ((t->cover = bounds_cover(t)) == GP_NONE_INSIDE)
        return false;
    t->task->dsp->find_positions(t->plan, t->strip, &t->points);
    check_bounds(t);
    return gp_filter_series(
        t, (gp_range){box->images.begin + tiles.begin, box->images.begin + tiles.end});
}

static void warp_tiles(const gp_cpu_task *task) {
    const gp_warp_tiling *all = task->state;
    gp_warp_tile t = {.task = task, .plan = &task->step->warp, .all = all, .staged = task->scratch};
    t.points.ramps = all->ramps;
    t.values = t.staged + all->field_room;
    for (int64_t axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        t.points.whole[axis] = (int32_t *)(t.values + all->value_room) + 2 * axis * all->point_room;
        t.points.fraction[axis] = (uint32_t *)t.points.whole[axis] + all->point_room;
    }
    t.outside = (uint8_t *)(t.points.fraction[GP_Z] + all->point_room);
    const int64_t first = task->column * all->per_task;
    const int64_t end = gp_min(first + all->per_task, all->count);
    if (warp_series(&t, (gp_range){first, end}))
        return;
    for (int64_t n = first; n < end; n++) {
        int64_t rest = n;
        for (int axis = 0; axis < GP_MAX_SPATIAL; rest /= gp_length(all->tiles[axis++])) {
            const int64_t begin =
                (all->tiles[axis].begin + rest % gp_length(all->tiles[axis])) * all->sides[axis];
            t.outputs[axis] =
                (gp_range){gp_max(begin, all->box.along[axis].begin),
                           gp_min(begin + all->sides[axis], all->box.along[axis].end)};
        }
        t.image = all->box.images.begin + rest;
        warp_tile(&t, n > first && t.outputs[GP_X].begin > all->box.along[GP_X].begin,
                  t.outputs[GP_X].end < all->box.along[GP_X].end);
        if (t.outputs[GP_X].end == all->box.along[GP_X].end)
            fill_waiting(&t);
    }
    fill_waiting(&t);
}

/* Halves the side that leaves the fewest input pixels under the tile. False if all are 1. */
static bool halve_tile(const gp_warp *plan, int *sides) {
    int best = -1;
    double least = INFINITY;
    for (int axis = GP_Z; axis >= GP_X; axis--) {
        int halved[] = {sides[GP_X], sides[GP_Y], sides[GP_Z]};
        halved[axis] /= 2;
        /* A deformation's positions are found in runs along x, which must not be short. */
        if (axis == GP_X && best >= 0 && plan->deformation.axes && halved[axis] < DEFORMED_RUN)
            break;
        const double pixels = halved[axis] ? gp_warp_footprint(plan, halved) : INFINITY;
        if (pixels < least) {
            least = pixels;
            best = axis;
        }
    }
    if (best >= 0)
        sides[best] /= 2;
    return best >= 0;
}

static gp_warp_tiling choose_tiling(const gp_dsp *dsp, const gp_step *step, gp_range rows) {
    const gp_warp *plan = &step->warp;
    gp_warp_tiling all = {.strides = {plan->inner},
                          .readable = gp_step_needs(step, rows).end,
                          .in_place = gp_interpolates_in_place(dsp, step),
                          .border = {plan->border, plan->in[GP_X], plan->inner, gp_warp_alpha(step),
                                     plan->fill, plan->alpha_fill}};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        all.strides[axis + 1] = all.strides[axis] * plan->in[axis];
        for (all.sides[axis] = GP_WARP_CELL; all.sides[axis] / 2 >= plan->out[axis];)
            all.sides[axis] /= 2;
    }
    for (bool more = true; more;) {
        const int64_t pixels = pixels_in(all.sides);
        const bool crowded =
            plan->taps > 1 && pixels > GP_WARP_CELL &&
            gp_warp_footprint(plan, all.sides) * (double)plan->inner > FIELD_SAMPLES / 2.0;
        more = (pixels > (gp_warp_is_affine(plan) ? TILE_PIXELS : 2 * STRIP_PIXELS) ||
                pixels * plan->inner > TILE_SAMPLES || crowded) &&
               halve_tile(plan, all.sides);
    }
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        for (int x = 0; x < all.sides[GP_X]; x++) {
            const uint64_t change = (uint64_t)plan->steps[axis][GP_X] * (uint64_t)x;
            all.ramps[axis].whole[x] = (uint32_t)(change >> 32);
            all.ramps[axis].fraction[x] = (uint32_t)change;
        }
    }
    const int64_t pixels = pixels_in(all.sides);
    all.sparse = gp_warp_footprint(plan, all.sides) > (double)(SPARSE * pixels);
    all.cached = all.strides[GP_MAX_SPATIAL] * gp_dtype_size(step->load.dtype) <= CACHED_BYTES;
    all.per_task = gp_ceil_div(TASK_SAMPLES, pixels * plan->inner);
    all.point_room = gp_row_pitch(pixels + GP_MAX_LANES);
    /* The values also hold a row of fill, which may be float64. */
    all.value_room =
        gp_row_pitch(gp_max(all.point_room, (int64_t)2 * all.sides[GP_X]) * plan->inner);
    /* The field also holds patches. */
    all.field_room = gp_row_pitch(
        gp_max(FIELD_SAMPLES, GP_MAX_LANES * gp_warp_patch_samples(plan) + GP_FIELD_OVERREAD));
    return all;
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    gp_warp_tiling all = choose_tiling(&((gp_cpu *)device)->dsp, step, work->rows);
    gp_cpu_split split = {
        .run = warp_tiles,
        .row_cost = 1,
        .min_rows = step->rows, /* tasks are runs of tiles, and are counted as columns */
        .scratch_bytes =
            (all.field_room + all.value_room + all.point_room * (2 * GP_MAX_SPATIAL + 1)) *
            (int64_t)sizeof(float)};
    int rc = GP_OK;
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;) {
        all.box = gp_take_box(step->warp.out, &rows);
        all.count = gp_length(all.box.images);
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
            all.tiles[axis] = gp_warp_tiles(all.box.along[axis], all.sides[axis]);
            all.count *= gp_length(all.tiles[axis]);
        }
        split.columns = gp_ceil_div(all.count, all.per_task);
        rc = gp_cpu_run(device, step, &all, work, &split, err);
    }
    return rc;
}

const gp_kernel gp_warp_cpu = {.run = run};
