/* GP_STEP_FFT on the CPU. Each task gives one thread a whole tile, which it convolves with the
 * transform of fft.h. */
#include "kernels/cpu/convolve/rows.h"
#include "kernels/cpu/fft/fft.h"
#include "kernels/math/spectrum.h"

#include <stdlib.h>

/* What the tasks of one grid share. */
typedef struct fft_state {
    gp_tile_grid grid;
    const gp_stencil *stencil;
    const void *tables;
} fft_state;

typedef struct workspace {
    const gp_cpu_task *task;
    const gp_convolve *plan;
    const fft_state *state;
    gp_tile tile;
    int64_t plane_floats;
    float *planes, *row, *spare;
    uint32_t *marks;
    bool any_wild;
} workspace;

static float *plane_row(const workspace *w, int64_t channel, int64_t y, int64_t z) {
    const gp_tiling *tiling = &w->state->grid.tiling;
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
    const int64_t width = w->state->grid.tiling.size[GP_X];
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
        tame(w, line, count, line - w->planes);
    }
}

static void scatter_row(const workspace *w, int64_t y, int64_t z) {
    const gp_convolve *plan = w->plan;
    const gp_step *step = w->task->step;
    const gp_tiling *tiling = &w->state->grid.tiling;
    const gp_samples in = {step->load, w->task->work->in[0], w->task->work->in_first[0]};
    const int64_t *before = plan->passes[0].before;
    const int64_t count = w->tile.outputs[GP_X];
    float *first = plane_row(w, 0, before[GP_Y] + y, before[GP_Z] + z) + before[GP_X];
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
static int64_t lay_out(const fft_state *state, int64_t inner, workspace *w) {
    const int64_t row = gp_fft_floats(&state->grid.tiling) * inner;
    const int64_t spare = row + state->grid.tiling.size[GP_X] * inner;
    const int64_t marks = spare + (spare - row);
    if (w) {
        w->planes = w->task->scratch;
        w->plane_floats = row / inner;
        w->row = w->planes + row;
        w->spare = w->planes + spare;
        w->marks = (uint32_t *)(w->planes + marks);
    }
    return marks + row / GP_MARK_BITS;
}

static void convolve_tile(const gp_cpu_task *task) {
    const fft_state *state = task->state; /* the first grid's */
    int64_t index = task->column;
    for (; index >= state->grid.total; state++)
        index -= state->grid.total;
    const gp_convolve *plan = &task->step->convolve;
    const int64_t height = state->grid.tiling.size[GP_Y];
    workspace w = {task, plan, state, .tile = gp_tile_at(&state->grid, index)};
    lay_out(state, plan->inner, &w);
    for (int64_t row = 0; row < height * state->grid.tiling.size[GP_Z]; row++)
        gather_row(&w, row % height, row / height);
    for (int64_t c = 0; c < plan->inner; c++) {
        const gp_tiling *tiling = &state->grid.tiling;
        float *plane = plane_row(&w, c, 0, 0);
        memset(plane + tiling->samples, 0,
               (size_t)(w.plane_floats - tiling->samples) * sizeof *plane);
        gp_fft_convolve(task->dsp, tiling, state->tables, plane);
    }
    for (int64_t z = 0; z < w.tile.outputs[GP_Z]; z++) {
        for (int64_t y = 0; y < w.tile.outputs[GP_Y]; y++)
            scatter_row(&w, y, z);
    }
}

static int make_tables(gp_device *device, const void *context, gp_buffer *tables, gp_error *err) {
    const fft_state *state = context;
    return gp_fft_make_tables(&((gp_cpu *)device)->dsp, &state->grid.tiling, state->stencil, tables,
                              err);
}

static int run_cover(gp_device *device, const gp_step *step, const gp_tile_cover *cover,
                     const gp_work *work, gp_error *err) {
    fft_state states[GP_MAX_GRIDS] = {0};
    /* One band, whose columns are the tiles of every grid: threads have no say in where they lie.
     */
    gp_cpu_split split = {.run = convolve_tile, .row_cost = 1, .min_rows = step->rows};
    int rc = GP_OK;
    for (int i = 0; i < cover->count && rc == GP_OK; i++) {
        states[i] = (fft_state){cover->grids[i], step->convolve.passes, NULL};
        rc = gp_spectrum_cache_get(&((gp_cpu *)device)->spectrum_cache, device, &step->convolve,
                                   &states[i].grid.tiling, make_tables, &states[i],
                                   &states[i].tables, err);
        split.columns += cover->grids[i].total;
        split.scratch_bytes =
            gp_max(split.scratch_bytes,
                   lay_out(&states[i], step->convolve.inner, NULL) * (int64_t)sizeof(float));
    }
    if (rc == GP_OK)
        rc = gp_cpu_run(device, step, states, work, &split, err);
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

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    gp_tiling *tiling = *state = malloc(sizeof *tiling);
    if (!tiling)
        return GP_FAIL_MEMORY(err);
    const gp_tile_costs costs = costs_of(&step->convolve);
    *tiling = gp_tiling_choose(&step->convolve, &costs);
    return GP_OK;
}

static int run(gp_device *device, const gp_step *step, void *tiling, const gp_work *work,
               gp_error *err) {
    const gp_convolve *plan = &step->convolve;
    const gp_tile_costs costs = costs_of(plan);
    int rc = GP_OK;
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;) {
        const gp_box box = gp_take_box(plan->size, &rows);
        const gp_tile_cover cover = gp_fft_tiles_cover(plan, &costs, tiling, &box);
        rc = run_cover(device, step, &cover, work, err);
    }
    return rc;
}

/* The planes of each thread that has a tile, and the spectra. */
static int64_t memory(const gp_program *program, gp_range rows) {
    const gp_convolve *plan = &program->step->convolve;
    const gp_tiling *tiling = program->state;
    const gp_tile_costs costs = costs_of(plan);
    const int64_t tiles = gp_fft_tiles_most(plan, &costs, tiling, rows);
    const int64_t threads = gp_min(((const gp_cpu *)program->device)->threads, tiles);
    return (threads * (plan->inner + 1) + (int64_t)GP_SPECTRA_PLANES * GP_FFT_TABLE_PLANES) *
           gp_fft_floats(tiling) * (int64_t)sizeof(float);
}

static gp_range widen(const gp_program *program, gp_range rows) {
    return gp_fft_tiles_widen(&program->step->convolve, program->state, rows);
}

const gp_kernel gp_fft_cpu = {
    .prepare = prepare, .run = run, .release = free, .memory = memory, .widen = widen};
