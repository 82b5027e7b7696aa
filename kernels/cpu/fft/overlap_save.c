/* GP_STEP_FFT on the CPU. Each task gives one thread a whole tile, which it convolves with the
 * transform of fft.h. A checked step gives the tiles that float32 leaves in doubt a second round of
 * tasks, in precise.h. GP_STEP_WIDE_FFT has only that round, in wide_tile.h. */
#include "kernels/common/fft_bounds.h"
#include "kernels/cpu/convolve/rows.h"
#include "kernels/cpu/fft/precise.h"
#include "kernels/cpu/fft/wide_tile.h"
#include "kernels/math/spectrum.h"

#include <stdlib.h>

typedef struct fft_state {
    gp_tiling tiling;
    gp_fft_bounds bounds;
} fft_state;

/* What the tasks of one round share. */
typedef struct fft_round {
    const gp_tile_cover *cover;
    const gp_fft_bounds *bounds;
    bool *done; /* for each tile of the cover */
    gp_fft ffts[GP_MAX_GRIDS];
} fft_round;

typedef struct workspace {
    const gp_cpu_task *task;
    const gp_convolve *plan;
    const gp_fft *fft;
    const gp_fft_bounds *bounds;
    gp_tile tile;
    int64_t plane_floats;
    float *planes, *row, *spare;
    gp_extremes *inputs; /* of each plane, if the step is checked */
    void *precise;
    uint32_t *marks; /* if it is not */
    bool any_wild;
} workspace;

static float *plane_row(const workspace *w, int64_t channel, int64_t y, int64_t z) {
    const gp_tiling *tiling = w->fft->tiling;
    return w->planes + channel * w->plane_floats +
           (z * tiling->size[GP_Y] + y) * tiling->size[GP_X];
}

/* Zeroes and marks the wild samples of a row that is bound for sample `start` of the planes. */
static void tame(workspace *w, float *row, int64_t count, int64_t start) {
    int wild = 0;
    for (int64_t x = 0; x < count; x++)
        wild |= gp_is_wild(row[x]);
    if (!wild)
        return;
    if (!w->any_wild)
        memset(w->marks, 0, (size_t)(w->plan->inner * w->plane_floats / 8));
    w->any_wild = true;
    for (int64_t x = 0; x < count; x++) {
        if (gp_is_wild(row[x])) {
            row[x] = 0.0F;
            w->marks[(start + x) / GP_MARK_BITS] |= 1U << x % GP_MARK_BITS;
        }
    }
}

/* Fills one row of every plane. */
static void gather_row(workspace *w, int64_t y, int64_t z) {
    const gp_stencil *stencil = &w->plan->passes[0];
    const int64_t inner = w->plan->inner;
    const int64_t width = w->fft->tiling->size[GP_X];
    const int64_t at[] = {0, y, z};
    int64_t source[GP_MAX_SPATIAL];
    bool used = true;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        source[axis] = w->tile.first[axis] + at[axis] - stencil->before[axis];
        used &= at[axis] < w->tile.outputs[axis] + stencil->size[axis] - 1;
    }
    if (!used) {
        for (int64_t c = 0; c < inner; c++)
            memset(plane_row(w, c, y, z), 0, (size_t)width * sizeof(float));
        return;
    }
    const int64_t count = w->tile.outputs[GP_X] + stencil->size[GP_X] - 1;
    gp_cpu_start_row(w->task, gp_extended_row(w->plan, w->tile.image, source[GP_Y], source[GP_Z]),
                     (gp_range){source[GP_X], source[GP_X] + count},
                     inner == 1 ? plane_row(w, 0, y, z) : w->row);
    if (inner > 1)
        w->task->dsp->split(inner, plane_row(w, 0, y, z), w->row, w->plane_floats, count);
    for (int64_t c = 0; c < inner; c++) {
        float *line = plane_row(w, c, y, z);
        memset(line + count, 0, (size_t)(width - count) * sizeof *line);
        if (w->plan->checked)
            w->task->dsp->fft.measure(line, count, &w->inputs[c]);
        else
            tame(w, line, count, line - w->planes);
    }
}

static void gather_tile(workspace *w) {
    const gp_tiling *tiling = w->fft->tiling;
    for (int64_t c = 0; c < w->plan->inner; c++) {
        w->inputs[c] = (gp_extremes){0};
        memset(plane_row(w, c, 0, 0) + tiling->samples, 0,
               (size_t)(w->plane_floats - tiling->samples) * sizeof(float));
    }
    for (int64_t z = 0; z < tiling->size[GP_Z]; z++) {
        for (int64_t y = 0; y < tiling->size[GP_Y]; y++)
            gather_row(w, y, z);
    }
}

/* Where a row of the tile's outputs lies once the plane has been convolved. */
static float *output_row(const workspace *w, int64_t channel, int64_t y, int64_t z) {
    const int64_t *before = w->plan->passes[0].before;
    return plane_row(w, channel, before[GP_Y] + y, before[GP_Z] + z) + before[GP_X];
}

/* Whether float32 was good enough for a row of outputs. */
static bool is_trusted(const workspace *w, int64_t y, int64_t z) {
    for (int64_t c = 0; c < w->plan->inner; c++) {
        gp_extremes outputs = {UINT32_MAX, 0};
        w->task->dsp->fft.measure(output_row(w, c, y, z), w->tile.outputs[GP_X], &outputs);
        if (!(gp_bits_float(outputs.least) >= gp_least_trusted(w->bounds, w->inputs[c].most)))
            return false;
    }
    return true;
}

static void scatter_row(const workspace *w, int64_t y, int64_t z) {
    const gp_convolve *plan = w->plan;
    const gp_step *step = w->task->step;
    const gp_tiling *tiling = w->fft->tiling;
    const gp_samples in = {step->load, w->task->work->in[0], w->task->work->in_first[0]};
    const int64_t count = w->tile.outputs[GP_X];
    float *first = output_row(w, 0, y, z);
    for (int64_t c = 0; c < plan->inner; c++) {
        float *line = first + c * w->plane_floats;
        for (int64_t x = 0; w->any_wild && x < count; x++)
            line[x] = gp_add_wild_taps(plan, &in, tiling, &w->tile,
                                       w->marks + c * w->plane_floats / GP_MARK_BITS,
                                       (int64_t[]){x, y, z}, c, line[x]);
        for (int64_t x = 0; c == step->store.alpha - 1 && x < count; x++)
            line[x] = gp_quiet_alpha(plan, line[x]);
    }
    if (plan->inner > 1)
        w->task->dsp->join(plan->inner, w->row, first, w->plane_floats, count);
    const int64_t slice = w->tile.image * plan->size[GP_Z] + w->tile.first[GP_Z] + z;
    const int64_t row = gp_row_index(plan, slice, w->tile.first[GP_Y] + y);
    gp_cpu_finish_row(w->task, &(gp_original){step, w->task->work},
                      row + w->tile.first[GP_X] * plan->inner, plan->inner > 1 ? w->row : first,
                      w->spare, count * plan->inner);
}

/* Divides the scratch memory, and returns its size in floats. `w` may be NULL. */
static int64_t lay_out(const gp_fft *fft, int64_t inner, workspace *w) {
    const int64_t plane = gp_fft_floats(fft->tiling);
    const int64_t planes = fft->wide ? plane : 0;
    const int64_t row = planes + plane * inner;
    const int64_t spare = row + fft->tiling->size[GP_X] * inner;
    const int64_t inputs = spare + (spare - row);
    const int64_t rest = inputs + gp_round_up(2 * inner, GP_MAX_LANES);
    if (w) {
        float *scratch = w->task->scratch;
        w->planes = scratch + planes;
        w->plane_floats = plane;
        w->row = scratch + row;
        w->spare = scratch + spare;
        w->inputs = (gp_extremes *)(scratch + inputs);
        w->marks = w->precise = scratch + rest;
    }
    return rest + (fft->wide ? gp_ceil_div(gp_precise_scratch_bytes(fft->tiling), sizeof(float))
                             : plane * inner / GP_MARK_BITS);
}

/* Each channel's results take the place of the channel before it. */
static void convolve_precisely(workspace *w) {
    for (int64_t c = 0; c < w->plan->inner; c++)
        gp_convolve_precisely(&(gp_precise_plane){
            .fft = w->fft,
            .plan = w->plan,
            .bounds = w->bounds,
            .tile = &w->tile,
            .channel = c,
            .finite = isfinite(gp_bits_float(w->inputs[c].most)),
            .samples = plane_row(w, c, 0, 0),
            .results = plane_row(w, c - 1, 0, 0),
            .scratch = w->precise,
        });
    w->planes -= w->plane_floats;
}

/* False if the step is checked, and the inputs alone rule float32 out. */
static bool convolve_in_float32(const workspace *w) {
    for (int64_t c = 0; c < w->plan->inner; c++) {
        if (w->plan->checked && isnan(gp_least_trusted(w->bounds, w->inputs[c].most)))
            return false;
        gp_fft_convolve(w->fft, plane_row(w, c, 0, 0));
    }
    return true;
}

static void convolve_tile(const gp_cpu_task *task) {
    const fft_round *round = task->state;
    if (round->done[task->column])
        return;
    int grid = 0;
    int64_t index = task->column;
    for (; index >= round->cover->grids[grid].total; grid++)
        index -= round->cover->grids[grid].total;
    workspace w = {task, &task->step->convolve, &round->ffts[grid], round->bounds,
                   .tile = gp_tile_at(&round->cover->grids[grid], index)};
    if (task->step->kind == GP_STEP_WIDE_FFT) {
        gp_convolve_wide_tile(task, w.fft, w.bounds, &w.tile);
        return;
    }
    lay_out(w.fft, w.plan->inner, &w);
    gather_tile(&w);
    if (w.fft->wide)
        convolve_precisely(&w);
    else if (!convolve_in_float32(&w))
        return;
    for (int64_t z = 0; z < w.tile.outputs[GP_Z]; z++) {
        for (int64_t y = 0; y < w.tile.outputs[GP_Y]; y++) {
            if (w.plan->checked && !w.fft->wide && !is_trusted(&w, y, z))
                return;
            scatter_row(&w, y, z);
        }
    }
    round->done[task->column] = true;
}

typedef struct table_order {
    const gp_fft *fft;
    const gp_stencil *stencil;
} table_order;

static int make_tables(gp_device *device, const void *context, gp_buffer *tables, gp_error *err) {
    const table_order *order = context;
    return gp_fft_make_tables(order->fft, order->stencil, tables, err);
}

/* Runs the tiles that are not done. */
static int run_round(gp_cpu *cpu, const gp_step *step, fft_round *round, bool wide,
                     const gp_work *work, gp_error *err) {
    const gp_convolve *plan = &step->convolve;
    /* One band, whose columns are the tiles of every grid: threads have no say in where they lie.
     */
    gp_cpu_split split = {.run = convolve_tile, .row_cost = 1, .min_rows = step->rows};
    for (int i = 0; i < round->cover->count; i++) {
        const gp_tile_grid *grid = &round->cover->grids[i];
        split.columns += grid->total;
        if (!memchr(round->done + split.columns - grid->total, false, (size_t)grid->total))
            continue;
        gp_fft *fft = &round->ffts[i];
        *fft = (gp_fft){&cpu->dsp, &grid->tiling, wide, NULL};
        const int rc = gp_spectrum_cache_get(&cpu->spectrum_cache, &cpu->base, plan, fft->tiling,
                                             wide, make_tables, &(table_order){fft, plan->passes},
                                             &fft->tables, err);
        if (rc < 0)
            return rc;
        split.scratch_bytes = gp_max(
            split.scratch_bytes, step->kind == GP_STEP_WIDE_FFT
                                     ? gp_wide_tile_scratch_bytes(fft->tiling)
                                     : lay_out(fft, plan->inner, NULL) * (int64_t)sizeof(float));
    }
    return split.scratch_bytes ? gp_cpu_run(&cpu->base, step, round, work, &split, err) : GP_OK;
}

static int run_cover(gp_cpu *cpu, const gp_step *step, const fft_state *state,
                     const gp_tile_cover *cover, const gp_work *work, gp_error *err) {
    fft_round round = {cover, &state->bounds,
                       .done = calloc((size_t)gp_tile_cover_total(cover), sizeof(bool))};
    if (!round.done)
        return GP_FAIL_MEMORY(err);
    int rc = GP_OK;
    if (!step->convolve.checked || state->bounds.tries_float32)
        rc = run_round(cpu, step, &round, false, work, err);
    if (rc == GP_OK)
        rc = run_round(cpu, step, &round, true, work, err);
    free(round.done);
    return rc;
}

static gp_tile_costs costs_of(const gp_convolve *plan) {
    return (gp_tile_costs){
        .longest_side = 1024,
        /* A task holds every channel's plane. */
        .most_samples = (1 << 18) / gp_min(gp_ceil_div(plan->inner, 4), 1024),
        .per_doubling = 0.2,
        .least_saving = 1 << 16,
    };
}

static int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    fft_state *state = *opaque = malloc(sizeof *state);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_tile_costs costs = costs_of(&step->convolve);
    *state =
        (fft_state){gp_tiling_choose(&step->convolve, &costs), gp_fft_bounds_of(&step->convolve)};
    return GP_OK;
}

static int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work,
               gp_error *err) {
    const fft_state *state = opaque;
    const gp_convolve *plan = &step->convolve;
    const gp_tile_costs costs = costs_of(plan);
    int rc = GP_OK;
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;) {
        const gp_box box = gp_take_box(plan->size, &rows);
        const gp_tile_cover cover = gp_fft_tiles_cover(plan, &costs, &state->tiling, &box);
        rc = run_cover((gp_cpu *)device, step, state, &cover, work, err);
    }
    return rc;
}

/* The planes of each thread that has a tile, and the spectra. One of doubles counts twice. */
static int64_t memory(const gp_program *program, gp_range rows) {
    const gp_convolve *plan = &program->step->convolve;
    const gp_tiling *tiling = &((const fft_state *)program->state)->tiling;
    const gp_tile_costs costs = costs_of(plan);
    const int64_t tiles = gp_fft_tiles_most(plan, &costs, tiling, rows);
    const int64_t threads = gp_min(((const gp_cpu *)program->device)->threads, tiles);
    const int64_t planes = plan->inner + (plan->checked ? 4 : 1);
    const int64_t spectra = gp_fft_spectrum_floats(plan);
    return (threads * planes + spectra * GP_SPECTRA_PLANES * GP_FFT_TABLE_PLANES) *
           gp_fft_floats(tiling) * (int64_t)sizeof(float);
}

static gp_range widen(const gp_program *program, gp_range rows) {
    return gp_fft_tiles_widen(&program->step->convolve,
                              &((const fft_state *)program->state)->tiling, rows);
}

const gp_kernel gp_fft_cpu = {
    .prepare = prepare, .run = run, .release = free, .memory = memory, .widen = widen};
const gp_kernel gp_wide_fft_cpu = {
    .prepare = prepare, .run = run, .release = free, .memory = memory, .widen = widen};
