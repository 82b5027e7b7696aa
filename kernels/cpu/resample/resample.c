/* GP_STEP_RESAMPLE on the CPU. A task walks down one tile of columns. It keeps the rows that the y
 * filter reads in a ring, so that each row is loaded once, and filtered along x once if that pass
 * comes first. Rows that few windows share are read where they lie in the input. A shrink from
 * integers needs no ring (open_sums.h).
 *
 * The x pass usually transposes as many rows as a vector has lanes (filter_rows.h). A short filter
 * at a mild ratio uses a table of shuffles instead (shuffle_table.h). */
#include "kernels/cpu/resample/open_sums.h"
#include "kernels/cpu/resample/tiling.h"
#include "kernels/cpu/runtime/device.h"
#include "kernels/math/filter.h"

#include <stdlib.h>

enum { BAND_WINDOWS = 8 }; /* a band is this many y windows tall, so that refilling costs little */

typedef struct tile {
    const gp_cpu_task *task;
    const gp_resample *plan;
    const gp_resample_tiling *tiling;
    gp_range x, inputs;
    int64_t in_count, out_count;     /* samples in a row */
    int64_t image, y_limit;          /* input rows from y_limit on are not this task's to read */
    bool reads_input, writes_output; /* the y filter does */
    bool shuffles_input;             /* the x filter reads it where it lies */
    gp_shuffle_table shuffles;
    int64_t held[GP_RUN + GP_MAX_LANES]; /* the input row in each slot of the ring */
    float *ring, *in_rows, *out_rows, *transposed;
    double *totals;
    gp_open_sums open;
} tile;

/* Divides the scratch memory, and returns its size in bytes. `t` may be NULL. */
static int64_t lay_out(const gp_resample *plan, const gp_resample_tiling *sizes, tile *t) {
    const int64_t in_rows = sizes->ring_floats;
    const int64_t out_rows = in_rows + sizes->batch_rows * sizes->in_pitch;
    const int64_t transposed = out_rows + sizes->batch_rows * sizes->out_pitch;
    const int64_t totals = sizes->transposes ? transposed + (transposed - in_rows) : transposed;
    if (t) {
        t->ring = t->task->scratch;
        t->in_rows = t->ring + in_rows;
        t->out_rows = t->ring + out_rows;
        t->transposed = t->ring + transposed;
        t->totals = (double *)(t->ring + totals);
    }
    return totals * (int64_t)sizeof(float) +
           (plan->y.steep ? sizes->ring_pitch * (int64_t)sizeof(double) : 0);
}

static const void *input_row(const tile *t, int64_t y) {
    const gp_resample *plan = t->plan;
    return gp_work_input(t->task->work, t->task->step,
                         ((t->image * plan->y.in + y) * plan->x.in + t->inputs.begin) *
                             plan->inner);
}

static void prefetch_row(const tile *t, int64_t y) {
    if (y < t->y_limit)
        gp_prefetch_row(input_row(t, y), t->in_count * gp_dtype_size(t->task->step->load.dtype));
}

static void load_row(const tile *t, int64_t y, float *out) {
    prefetch_row(t, y + 4);
    t->task->dsp->load(&t->task->step->load, out, input_row(t, y), t->in_count);
}

/* Of the tile's first sample in row `y`, in the whole output. */
static int64_t output_index(const tile *t, int64_t y) {
    return (t->image * t->plan->y.out + y) * t->task->step->row_samples +
           t->x.begin * t->plan->inner;
}

static void *output_row(const tile *t, int64_t y) {
    return gp_cpu_output_at(t->task, output_index(t, y));
}

static void store_row(const tile *t, int64_t y, float *in) {
    t->task->dsp->store(&t->task->step->store, output_row(t, y), in, output_index(t, y),
                        t->out_count);
}

static void filter_x(const tile *t, gp_row_batch *batch) {
    const gp_terms same = {1, &(float){1}, &(int64_t){0}, false};
    const gp_dsp *dsp = t->task->dsp;
    batch->scratch = t->transposed;
    batch->finite = gp_dtype_kind(t->task->step->load.dtype) != 'f' && !t->plan->y.steep;
    if (t->plan->x.copy) {
        for (int r = 0; r < batch->count; r++)
            dsp->sum_rows(batch->out[r], batch->in[r], &same, t->out_count);
    } else if (t->shuffles.reach) {
        dsp->shuffle_rows(&t->shuffles, batch);
    } else {
        (t->tiling->transposes ? dsp->filter_rows : gp_filter_rows_c)(&t->plan->x, t->x,
                                                                      t->plan->inner, batch);
    }
}

static float *claim_slot(tile *t, int64_t y) {
    const int64_t slot = y % t->tiling->ring_rows;
    t->held[slot] = y;
    return t->ring + slot * t->tiling->ring_pitch;
}

/* Puts input row `y` in the ring, with those after it that make up a batch. */
static void fill_ring(tile *t, int64_t y) {
    if (t->plan->y_first) {
        load_row(t, y, claim_slot(t, y));
        return;
    }
    gp_row_batch batch = {.count = (int)gp_min(t->tiling->batch_rows, t->y_limit - y)};
    for (int r = 0; r < batch.count; r++) {
        float *loaded = t->in_rows + r * t->tiling->in_pitch;
        batch.in[r] = t->shuffles_input ? input_row(t, y + r) : loaded;
        if (!t->shuffles_input)
            load_row(t, y + r, loaded);
        batch.out[r] = claim_slot(t, y + r);
    }
    filter_x(t, &batch);
}

/* One sum of output row `o`, over these taps. */
static void sum_taps(tile *t, int64_t o, gp_range taps, float *out, int64_t count) {
    const gp_axis *axis = &t->plan->y;
    int64_t offsets[GP_RUN];
    float weights[GP_RUN];
    int used = 0;
    int64_t y = axis->first[o] + taps.begin;
    const int64_t top = y;
    int64_t slot = t->reads_input ? 0 : y % t->tiling->ring_rows;
    for (int64_t tap = taps.begin; tap < taps.end; tap++, y++) {
        weights[used] = axis->weights[o * axis->taps + tap];
        if (weights[used] != 0.0F && t->reads_input) {
            offsets[used++] = (y - top) * t->plan->x.in * t->plan->inner;
        } else if (weights[used] != 0.0F) {
            if (t->held[slot] != y)
                fill_ring(t, y);
            offsets[used++] = slot * t->tiling->ring_pitch;
        }
        slot = slot + 1 == t->tiling->ring_rows ? 0 : slot + 1;
    }
    const gp_terms terms = {used, weights, offsets, false};
    const gp_step *step = t->task->step;
    const gp_dsp *dsp = t->task->dsp;
    if (t->reads_input)
        dsp->sum_loading(step->load.dtype, out, input_row(t, top), &terms, count);
    else if (t->writes_output)
        dsp->sum_storing(step->store.dtype, output_row(t, o), t->ring, &terms, count);
    else
        dsp->sum_rows(out, t->ring, &terms, count);
}

/* The rows that the next output adds to this one's. */
static void prefetch_next(const tile *t, int64_t o) {
    const gp_axis *axis = &t->plan->y;
    const int64_t first = axis->first[gp_min(o + 1, axis->out - 1)];
    for (int64_t y = gp_max(axis->first[o] + axis->taps, first); y < first + axis->taps; y++)
        prefetch_row(t, y);
}

/* Adds the run of a steep axis that starts at this tap, and returns its end. */
static int64_t add_run(tile *t, int64_t o, int64_t tap, double *totals, float *spare,
                       int64_t count) {
    const gp_range run = {tap, gp_run_end(&t->plan->y, t->plan->y.first[o], tap)};
    if (tap == 0)
        memset(totals, 0, (size_t)count * sizeof *totals);
    sum_taps(t, o, run, spare, count);
    for (int64_t i = 0; i < count; i++)
        totals[i] += (double)spare[i];
    for (int64_t i = 0; run.end == t->plan->y.taps && i < count; i++)
        spare[i] = (float)totals[i];
    return run.end;
}

static void filter_y(tile *t, int64_t o, float *out, int64_t count) {
    const gp_axis *axis = &t->plan->y;
    if (t->tiling->keeps_open) {
        gp_open_sums_take(&t->open, out);
        return;
    }
    if (t->reads_input && !axis->steep)
        prefetch_next(t, o);
    if (t->reads_input && t->tiling->sums_bytes) {
        t->task->dsp->sum_bytes(out, input_row(t, axis->first[o]), t->plan->x.in * t->plan->inner,
                                axis->weights + o * axis->taps, (int)axis->taps, count);
        return;
    }
    if (!axis->steep) {
        sum_taps(t, o, (gp_range){0, axis->taps}, out, count);
        return;
    }
    for (int64_t tap = 0; tap < axis->taps;)
        tap = add_run(t, o, tap, t->totals, out, count);
}

/* Each of these rows has one run in the part. */
static void run_part(tile *t, gp_range rows) {
    const gp_resample_tiling *sizes = t->tiling;
    t->y_limit = sizes->part.end;
    for (int64_t o = rows.begin; o < rows.end; o++) {
        double *totals =
            (double *)sizes->sums.data +
            (t->task->column * sizes->unfinished + o % sizes->unfinished) * sizes->in_pitch;
        const int64_t tap = gp_max(sizes->part.begin - t->plan->y.first[o], 0);
        if (add_run(t, o, tap, totals, t->in_rows, t->in_count) < t->plan->y.taps)
            continue;
        filter_x(t, &(gp_row_batch){.count = 1, .in = {t->in_rows}, .out = {t->out_rows}});
        store_row(t, o, t->out_rows);
    }
}

static void run_y_first(tile *t, gp_range rows) {
    const gp_load *load = &t->task->step->load;
    if (t->tiling->keeps_open) {
        t->open = (gp_open_sums){t->task->dsp,
                                 &t->plan->y,
                                 load,
                                 input_row(t, t->plan->y.first[rows.begin]),
                                 t->plan->x.in * t->plan->inner * gp_dtype_size(load->dtype),
                                 t->in_count,
                                 t->ring,
                                 rows,
                                 0};
        gp_open_sums_start(&t->open);
    }
    for (int64_t o = rows.begin; o < rows.end; o += t->tiling->batch_rows) {
        gp_row_batch batch = {.count = (int)gp_min(t->tiling->batch_rows, rows.end - o)};
        for (int r = 0; r < batch.count; r++) {
            float *filtered = t->in_rows + r * t->tiling->in_pitch;
            filter_y(t, o + r, filtered, t->in_count);
            batch.in[r] = filtered;
            batch.out[r] = t->out_rows + r * t->tiling->out_pitch;
        }
        filter_x(t, &batch);
        for (int r = 0; r < batch.count; r++)
            store_row(t, o + r, batch.out[r]);
    }
}

/* Its tables lie after the ring. */
static gp_pair_row list_pairs(const tile *t, int64_t y) {
    const gp_resample *plan = t->plan;
    const int64_t pixel = plan->inner * gp_dtype_size(t->task->step->load.dtype);
    const int64_t room = gp_row_pitch(t->tiling->pixels + GP_MAX_LANES);
    float *weights = t->in_rows - GP_PAIR_WORDS * room;
    const char **first = (const char **)(weights + 2 * room);
    const char *row = input_row(t, y);
    bool halves = true;
    for (int64_t o = t->x.begin, i = 0; o < t->x.end; o++, i++) {
        first[i] = row + (plan->x.first[o] - t->inputs.begin) * pixel;
        weights[i] = plan->x.weights[2 * o];
        weights[room + i] = plan->x.weights[2 * o + 1];
        halves &=
            first[i] == row + 2 * i * pixel && weights[i] == 0.5F && weights[room + i] == 0.5F;
    }
    return (gp_pair_row){
        gp_length(t->x),           plan->inner,     first, .pitch = plan->x.in * pixel,
        {weights, weights + room}, .halves = halves};
}

/* Nothing may be read beyond the last row, and it takes the usual way, as does a row with one tap.
 */
static void run_pairs(tile *t, gp_range rows) {
    const gp_step *step = t->task->step;
    const gp_axis *y = &t->plan->y;
    gp_pair_row row = list_pairs(t, y->first[rows.begin]);
    const bool direct = step->store.dtype == GP_F32 && gp_only_converts(&step->store) &&
                        step->load.dtype == GP_F32 && (row.inner == 1 || row.inner >= 4);
    for (int64_t o = rows.begin; o < rows.end; o++) {
        memcpy(row.down, y->weights + 2 * o, sizeof row.down);
        if (row.down[0] == 0.0F || row.down[1] == 0.0F || y->first[o] + 2 == t->y_limit) {
            run_y_first(t, (gp_range){o, o + 1});
            continue;
        }
        row.at = (y->first[o] - y->first[rows.begin]) * row.pitch;
        t->task->dsp->filter_pairs(step->load.dtype, &row, direct ? output_row(t, o) : t->out_rows);
        if (!direct)
            store_row(t, o, t->out_rows);
    }
}

static void run_x_first(tile *t, gp_range rows) {
    for (int64_t o = rows.begin; o < rows.end; o++) {
        filter_y(t, o, t->out_rows, t->out_count);
        if (!t->writes_output)
            store_row(t, o, t->out_rows);
    }
}

static void resample_tile(const gp_cpu_task *task) {
    const gp_resample *plan = &task->step->resample;
    tile t = {.task = task, .plan = plan, .tiling = task->state};
    t.x.begin = task->column * t.tiling->pixels;
    t.x.end = gp_min(t.x.begin + t.tiling->pixels, plan->x.out);
    t.inputs = gp_axis_needs(&plan->x, t.x);
    t.in_count = gp_length(t.inputs) * plan->inner;
    t.out_count = gp_length(t.x) * plan->inner;
    t.reads_input =
        t.tiling->reads_input && gp_dsp_fuses(task->dsp, task->step->load.dtype, t.in_count);
    t.writes_output = !plan->y_first && gp_only_converts(&task->step->store) &&
                      gp_dsp_fuses(task->dsp, task->step->store.dtype, t.out_count);
    if (t.tiling->shuffles.reach) {
        const gp_load *load = &task->step->load;
        t.shuffles = gp_shuffle_table_of_tile(&t.tiling->shuffles, t.x);
        t.shuffles_input = load->dtype == GP_F32 && gp_only_widens(load) &&
                           t.in_count >= gp_shuffle_table_span(&t.shuffles);
    }
    lay_out(plan, t.tiling, &t);
    for (gp_range rows = task->rows; rows.begin < rows.end;) {
        const gp_block block = gp_take_block(plan->y.out, &rows);
        t.y_limit = gp_axis_needs(&plan->y, block.y).end;
        for (t.image = block.images.begin; t.image < block.images.end; t.image++) {
            for (int slot = 0; slot < t.tiling->ring_rows; slot++)
                t.held[slot] = -1;
            (gp_length(t.tiling->part)                              ? run_part
             : t.tiling->in_pairs && gp_length(t.x) >= GP_MAX_LANES ? run_pairs
             : plan->y_first                                        ? run_y_first
                                                                    : run_x_first)(&t, block.y);
        }
    }
}

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    gp_resample_tiling *sizes = *state = malloc(sizeof *sizes);
    if (!sizes)
        return GP_FAIL_MEMORY(err);
    return gp_resample_tiling_choose(&((gp_cpu *)device)->dsp, step, sizes, err);
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_resample *plan = &step->resample;
    const gp_resample_tiling *sizes = state;
    const gp_range used = gp_axis_needs(&plan->y, (gp_range){0, plan->y.out});
    const int64_t used_rows = gp_length(used);
    const int64_t window_outputs = gp_ceil_div(plan->y.taps * plan->y.out, used_rows);
    const int64_t columns = gp_ceil_div(plan->x.out, sizes->pixels);
    /* Starting a band costs nothing where the rows are read in place, and never more than an idle
     * thread does. */
    const int64_t band = sizes->reads_input && !sizes->keeps_open ? sizes->batch_rows
                                                                  : BAND_WINDOWS * window_outputs;
    const int64_t share =
        gp_ceil_div(gp_length(work->rows), gp_ceil_div(gp_cpu_threads(device), columns));
    const gp_cpu_split split = {
        .run = resample_tile,
        .row_cost = sizes->out_pitch + sizes->in_pitch * used_rows / plan->y.out,
        .min_rows = gp_length(sizes->part) ? plan->y.out : gp_min(band, share),
        .columns = columns,
        .scratch_bytes = lay_out(plan, sizes, NULL),
    };
    return gp_cpu_run(device, step, state, work, &split, err);
}

static int64_t part_samples(const gp_program *program) {
    const gp_resample *plan = &program->step->resample;
    return plan->y.steep && plan->images == 1 ? GP_RUN * plan->x.in * plan->inner : 0;
}

/* The outputs whose windows meet these input rows. */
static gp_range outputs_over(const gp_axis *y, gp_range inputs) {
    gp_range outputs = {0, 0};
    for (; outputs.end < y->out && y->first[outputs.end] < inputs.end; outputs.end++)
        outputs.begin += y->first[outputs.end] + y->taps <= inputs.begin;
    return outputs;
}

static int feed(const gp_program *program, gp_range samples, const void *in, void *out,
                gp_error *err) {
    const gp_step *step = program->step;
    const gp_resample *plan = &step->resample;
    gp_resample_tiling *sizes = program->state;
    for (int64_t y = 0; samples.begin == 0 && y < plan->y.in; y += GP_RUN)
        sizes->unfinished =
            gp_max(sizes->unfinished, gp_length(outputs_over(&plan->y, (gp_range){y, y + GP_RUN})));
    const int64_t rows = gp_ceil_div(plan->x.out, sizes->pixels) * sizes->unfinished;
    int rc = gp_buffer_reserve(&sizes->sums, rows * sizes->in_pitch * (int64_t)sizeof(double), err);
    const int64_t pitch = plan->x.in * plan->inner;
    sizes->part = (gp_range){samples.begin / pitch, samples.end / pitch};
    gp_work work = {outputs_over(&plan->y, sizes->part), {in}, .in_first = {samples.begin}};
    work.out[0] = (char *)out + work.rows.begin * gp_step_row_bytes(step);
    if (rc == GP_OK)
        rc = gp_program_run(program, &work, err);
    sizes->part = (gp_range){0, 0};
    return rc;
}

static void release(void *state) {
    gp_resample_tiling *sizes = state;
    gp_shuffle_table_free(&sizes->shuffles);
    gp_buffer_free(&sizes->sums);
    free(sizes);
}

const gp_kernel gp_resample_cpu = {
    .prepare = prepare, .run = run, .release = release, .part_samples = part_samples, .feed = feed};
