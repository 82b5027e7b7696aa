/* GP_STEP_CONVOLVE on the CPU. A task walks down one tile of columns, and keeps the rows under the
 * kernel loaded, extended and, if there is an x pass to fuse, filtered along x. They lie at a fixed
 * pitch, so one list of offsets serves every output.
 *
 * Each strip of outputs is summed by that list, which leaves out the taps of weight zero.
 *
 * A pass along y or z that is much longer than the image would hold the same few rows many times
 * over. It holds each once, and looks up the row for each tap. */
#include "kernels/steps/convolve.h"
#include "kernels/common/stages.h"
#include "kernels/cpu/convolve/rows.h"
#include "kernels/math/stencil.h"

#include <stdlib.h>

enum {
    MIN_TILE = 256, /* samples */
    MAX_TILE = 4096,
    HELD_SAMPLES = 96 << 10, /* stays in the second-level cache */
    STRIP = 128, /* samples; a batch's rows are summed a strip at a time, in the first-level one */
    MAX_BATCH = 8,    /* rows */
    BAND_WINDOWS = 8, /* a band is this many windows tall, so that refilling costs little */
    PREFETCH_ROWS = 3,
    SLAB_SAMPLES = 8 << 20,
};

/* A stencil's non-zero taps, cut where the sum is carried. */
typedef struct tap_list {
    int64_t count;
    gp_terms *sums;
    float *weights;
    int64_t *offsets;
} tap_list;

/* The same for every tile of a stage. Pitches are in floats. */
typedef struct sweep {
    gp_stencil window;
    int64_t pixels; /* outputs in a tile */
    int64_t in_pitch, held_pitch, out_pitch;
    int64_t held_rows, batch_rows;
    tap_list across; /* empty unless an x pass is fused */
    tap_list taps;
    int long_axis;      /* of such a pass, or 0. Its offsets count taps. */
    int32_t *long_rows; /* the held row for each tap plus output */
    gp_original original;
} sweep;

typedef struct direct_state {
    gp_stages stages;
    sweep sweeps[GP_MAX_SPATIAL];
    gp_cpu *cpu;
} direct_state;

typedef struct tile {
    const gp_cpu_task *task;
    const gp_convolve *plan;
    const sweep *sweep;
    gp_range x, inputs;
    int64_t count; /* outputs in a row */
    float *held, *line, *outputs;
} tile;

/* `strides` are the floats from a tap to the next along each axis. */
static int list_taps(const gp_stencil *stencil, const int64_t *strides, tap_list *list,
                     gp_error *err) {
    const size_t taps = (size_t)gp_stencil_taps(stencil);
    /* Two neighbouring sums have over GP_CARRY_TAPS between them. */
    list->sums = calloc(2 * taps / GP_CARRY_TAPS + 1, sizeof *list->sums);
    float *weight = list->weights = calloc(taps, sizeof *weight);
    int64_t *offset = list->offsets = calloc(taps, sizeof *offset);
    if (!list->sums || !weight || !offset)
        return GP_FAIL_MEMORY(err);
    for (gp_patch patch = {0}; gp_patch_next(stencil, &patch);) {
        if (list->count == 0 || patch.carry_first)
            list->sums[list->count++] = (gp_terms){0, weight, offset, patch.carry_first};
        const float *plane = stencil->weights + patch.z * stencil->size[GP_Y] * stencil->size[GP_X];
        for (int64_t x = patch.x.begin; x < patch.x.end; x++) {
            for (int64_t y = patch.y.begin; y < patch.y.end; y++) {
                if (plane[y * stencil->size[GP_X] + x] == 0.0F)
                    continue;
                *weight++ = plane[y * stencil->size[GP_X] + x];
                *offset++ = x * strides[GP_X] + y * strides[GP_Y] + patch.z * strides[GP_Z];
                list->sums[list->count - 1].count++;
            }
        }
    }
    return GP_OK;
}

static void free_taps(tap_list *list) {
    free(list->sums);
    free(list->weights);
    free(list->offsets);
}

/* At most a strip, if the sum is carried. */
static void sum_strip(const gp_dsp *dsp, const tap_list *list, float *out, const float *in,
                      int64_t count) {
    dsp->sum_rows(out, in, &list->sums[0], count);
    if (list->count == 1)
        return;
    float totals[STRIP] = {0};
    for (int64_t s = 1; s < list->count; s++) {
        for (int64_t i = 0; i < count; i++)
            gp_carry(&totals[i], &out[i]);
        dsp->sum_rows(out, in, &list->sums[s], count);
    }
    for (int64_t i = 0; i < count; i++)
        out[i] += totals[i];
}

static void sum_rows(const tile *t, const tap_list *list, float *out, const float *in,
                     int64_t rows) {
    const int64_t strip = rows > 1 || list->count > 1 ? STRIP : t->count;
    for (int64_t i = 0; i < t->count; i += strip) {
        for (int64_t r = 0; r < rows; r++)
            sum_strip(t->task->dsp, list, out + r * t->sweep->out_pitch + i,
                      in + r * t->sweep->held_pitch + i, gp_min(strip, t->count - i));
    }
}

static float *held_row(const tile *t, int64_t plane, int64_t row) {
    return t->held + (plane * t->sweep->held_rows + row) * t->sweep->held_pitch;
}

static void prefetch(const tile *t, int64_t row) {
    const gp_step *step = t->task->step;
    const int64_t first = gp_max(t->inputs.begin, 0) * t->plan->inner;
    const int64_t end = gp_min(t->inputs.end, t->plan->size[GP_X]) * t->plan->inner;
    if (row >= 0)
        gp_prefetch_row(gp_work_input(t->task->work, step, row + first),
                        (end - first) * gp_dtype_size(step->load.dtype));
}

/* Puts the first of the input rows `y`, in each plane under output slice `z`, in row `slot`. */
static void hold(const tile *t, int64_t image, int64_t z, gp_range y, int64_t slot) {
    const sweep *s = t->sweep;
    for (int64_t plane = 0; plane < s->window.size[GP_Z]; plane++) {
        const int64_t source = z + plane - s->window.before[GP_Z];
        if (y.begin + PREFETCH_ROWS < y.end)
            prefetch(t, gp_extended_row(t->plan, image, y.begin + PREFETCH_ROWS, source));
        float *row = held_row(t, plane, slot);
        gp_cpu_start_row(t->task, gp_extended_row(t->plan, image, y.begin, source), t->inputs,
                         s->across.count ? t->line : row);
        if (s->across.count)
            sum_rows(t, &s->across, row, t->line, 1);
    }
}

static void write_rows(const tile *t, int64_t slice, gp_range y, const float *held) {
    const sweep *s = t->sweep;
    const gp_step *step = t->task->step;
    const gp_dtype dtype = step->store.dtype;
    const int64_t rows = gp_length(y);
    const int64_t first = gp_row_index(t->plan, slice, y.begin) + t->x.begin * t->plan->inner;
    const int64_t pitch = gp_row_index(t->plan, 0, 1);
    if (s->taps.count > 1 || t->plan->sharpen != 0.0F || t->plan->keeps_alpha ||
        !gp_only_converts(&step->store) || !gp_dsp_fuses(t->task->dsp, dtype, t->count)) {
        sum_rows(t, &s->taps, t->outputs, held, rows);
        for (int64_t r = 0; r < rows; r++)
            gp_cpu_finish_row(t->task, &s->original, first + r * pitch,
                              t->outputs + r * s->out_pitch, t->line, t->count);
        return;
    }
    for (int64_t i = 0, strip; i < t->count; i += strip) {
        strip = rows > 1 && t->count - i >= (int64_t)2 * STRIP ? STRIP : t->count - i;
        for (int64_t r = 0; r < rows; r++)
            t->task->dsp->sum_storing(dtype, gp_cpu_output_at(t->task, first + r * pitch + i),
                                      held + r * s->held_pitch + i, s->taps.sums, strip);
    }
}

static void convolve_slice(const tile *t, int64_t image, int64_t z, gp_range rows) {
    const sweep *s = t->sweep;
    const int64_t overlap = s->window.size[GP_Y] - 1;
    gp_range inputs = {rows.begin - s->window.before[GP_Y],
                       rows.end - s->window.before[GP_Y] + overlap};
    gp_range slots = {0, 0}; /* the held rows that are still needed */
    for (int64_t y = rows.begin; y < rows.end; y += s->batch_rows) {
        const int64_t batch = gp_min(s->batch_rows, rows.end - y);
        if (slots.begin + batch + overlap > s->held_rows) {
            for (int64_t plane = 0; plane < s->window.size[GP_Z]; plane++)
                memmove(held_row(t, plane, 0), held_row(t, plane, slots.begin),
                        (size_t)(overlap * s->held_pitch) * sizeof(float));
            slots = (gp_range){0, overlap};
        }
        for (; slots.end < slots.begin + batch + overlap; inputs.begin++)
            hold(t, image, z, inputs, slots.end++);
        write_rows(t, image * t->plan->size[GP_Z] + z, (gp_range){y, y + batch},
                   held_row(t, 0, slots.begin));
        slots.begin += batch;
    }
}

/* The output at `position` along the long axis. */
static void sum_long_pass(const tile *t, int64_t position) {
    const sweep *s = t->sweep;
    float *totals = memset(t->line, 0, (size_t)t->count * sizeof(float));
    for (const gp_terms *sum = s->taps.sums; sum < s->taps.sums + s->taps.count; sum++) {
        int64_t offsets[GP_CARRY_TAPS];
        for (int i = 0; i < sum->count; i++)
            offsets[i] = s->long_rows[position + sum->offsets[i]] * s->held_pitch;
        for (int64_t i = 0; sum->resumes && i < t->count; i++)
            gp_carry(&totals[i], &t->outputs[i]);
        t->task->dsp->sum_rows(t->outputs, t->held,
                               &(gp_terms){sum->count, sum->weights, offsets, sum->resumes},
                               t->count);
    }
    for (int64_t i = 0; s->taps.count > 1 && i < t->count; i++)
        t->outputs[i] += totals[i];
}

/* These outputs along the long axis, at one place `across` the other. The last held row is the
 * constant. */
static void convolve_long_pass(const tile *t, int64_t image, int64_t across, gp_range outputs) {
    const sweep *s = t->sweep;
    const gp_convolve *plan = t->plan;
    const int axis = s->long_axis;
    const int64_t first = axis == GP_Y ? gp_extended_row(plan, image, 0, across)
                                       : gp_extended_row(plan, image, across, 0);
    const int64_t stride = axis == GP_Y ? gp_row_index(plan, 0, 1) : gp_row_index(plan, 1, 0);
    const gp_range taps = {outputs.begin - s->window.before[axis],
                           outputs.end - s->window.before[axis] + s->window.size[axis] - 1};
    const gp_range inputs = gp_border_span(plan->border, taps, plan->size[axis]);
    for (int64_t i = inputs.begin; i < inputs.end; i++)
        gp_cpu_start_row(t->task, first + i * stride, t->inputs, held_row(t, 0, i));
    gp_cpu_start_row(t->task, -1, t->inputs, held_row(t, 0, plan->size[axis]));
    for (int64_t i = outputs.begin; i < outputs.end; i++) {
        sum_long_pass(t, i);
        gp_cpu_finish_row(t->task, &s->original, first + i * stride + t->x.begin * plan->inner,
                          t->outputs, t->line, t->count);
    }
}

static void convolve_image(const tile *t, int64_t image, const gp_range *along) {
    const int axis = t->sweep->long_axis;
    const gp_range outer = along[axis == GP_Z ? GP_Y : GP_Z];
    for (int64_t i = outer.begin; i < outer.end; i++)
        (axis ? convolve_long_pass : convolve_slice)(t, image, i, along[axis ? axis : GP_Y]);
}

static int64_t held_floats(const sweep *s) {
    return (s->long_axis ? 1 : s->window.size[GP_Z]) * s->held_rows * s->held_pitch;
}

static void convolve_tile(const gp_cpu_task *task) {
    const gp_convolve *plan = &task->step->convolve;
    const sweep *s = task->state;
    tile t = {.task = task, .plan = plan, .sweep = s, .held = task->scratch};
    t.line = t.held + held_floats(s);
    t.outputs = t.line + s->in_pitch;
    t.x.begin = task->column * s->pixels;
    t.x.end = gp_min(t.x.begin + s->pixels, plan->size[GP_X]);
    t.inputs.begin = t.x.begin - s->window.before[GP_X];
    t.inputs.end = t.x.end - s->window.before[GP_X] + s->window.size[GP_X] - 1;
    t.count = gp_length(t.x) * plan->inner;
    for (gp_range rows = task->rows; rows.begin < rows.end;) {
        const gp_box box = gp_take_box(plan->size, &rows);
        for (int64_t image = box.images.begin; image < box.images.end; image++)
            convolve_image(&t, image, box.along);
    }
}

static int find_long_axis(const gp_convolve *plan, const gp_stencil *window) {
    for (int axis = GP_Y; axis <= GP_Z; axis++) {
        if (window->size[axis] == gp_stencil_taps(window) &&
            window->size[axis] > gp_max(2 * plan->size[axis], GP_CARRY_TAPS))
            return axis;
    }
    return 0;
}

static int list_long_taps(const gp_convolve *plan, sweep *s, gp_error *err) {
    const int64_t length = plan->size[s->long_axis];
    const int64_t count = length + s->window.size[s->long_axis] - 1;
    if (!(s->long_rows = malloc((size_t)count * sizeof *s->long_rows)))
        return GP_FAIL_MEMORY(err);
    for (int64_t i = 0; i < count; i++) {
        const int64_t row =
            gp_border_find(plan->border, i - s->window.before[s->long_axis], length).index;
        s->long_rows[i] = (int32_t)(row < 0 ? length : row);
    }
    return list_taps(&plan->passes[plan->pass_count - 1], (int64_t[]){0, 1, 1}, &s->taps, err);
}

static int plan_sweep(const gp_convolve *plan, sweep *s, gp_error *err) {
    const bool fused = plan->pass_count == 2;
    s->window = gp_convolve_window(plan);
    const int64_t *size = s->window.size;
    s->batch_rows = size[GP_Y] < MAX_BATCH ? 1 : MAX_BATCH;
    /* Room to go on for several windows before the held rows must move up. */
    s->held_rows = 3 * (size[GP_Y] - 1) + s->batch_rows + (size[GP_Y] > 1 ? MAX_BATCH : 0);
    if ((s->long_axis = find_long_axis(plan, &s->window)))
        s->held_rows = plan->size[s->long_axis] + 1;
    const int64_t samples =
        gp_clamp(HELD_SAMPLES / (size[GP_Z] * s->held_rows), MIN_TILE, MAX_TILE);
    const int64_t pixels = gp_max(gp_ceil_div(samples, plan->inner), gp_min(size[GP_X], MIN_TILE));
    s->pixels = gp_ceil_div(plan->size[GP_X], gp_ceil_div(plan->size[GP_X], pixels));
    if (s->pixels >= STRIP / 2)
        s->pixels = gp_round_up(s->pixels, STRIP / 2);

    const int64_t outputs = gp_round_up(s->pixels * plan->inner, GP_MAX_LANES);
    s->in_pitch = gp_row_pitch(outputs + (size[GP_X] - 1) * plan->inner);
    s->out_pitch = gp_row_pitch(outputs);
    s->held_pitch = fused ? s->out_pitch : s->in_pitch;
    if (s->long_axis)
        return list_long_taps(plan, s, err);
    const int64_t strides[] = {plan->inner, s->held_pitch, s->held_rows * s->held_pitch};
    const int rc = fused ? list_taps(&plan->passes[0], strides, &s->across, err) : GP_OK;
    return rc < 0 ? rc : list_taps(&plan->passes[plan->pass_count - 1], strides, &s->taps, err);
}

static int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    direct_state *state = *opaque = calloc(1, sizeof *state);
    if (!state)
        return GP_FAIL_MEMORY(err);
    state->cpu = (gp_cpu *)device;
    /* Fused, the x pass would run again on every row that the border repeats. */
    const gp_convolve *plan = &step->convolve;
    state->stages = gp_stages_split(step, gp_convolve_window(plan).size[GP_Y] <= plan->size[GP_Y]);
    int rc = GP_OK;
    for (int i = 0; i < state->stages.count && rc == GP_OK; i++)
        rc = plan_sweep(&state->stages.steps[i].convolve, &state->sweeps[i], err);
    return rc;
}

static int run_stage(void *context, int stage, const gp_work *work, gp_error *err) {
    direct_state *state = context;
    const gp_step *step = &state->stages.steps[stage];
    const sweep *s = &state->sweeps[stage];
    const gp_cpu_split split = {
        .run = convolve_tile,
        .row_cost =
            s->out_pitch * gp_ceil_div(gp_stencil_taps(step->convolve.passes), GP_MAX_LANES),
        .min_rows = s->long_axis      ? 1
                    : s->across.count ? BAND_WINDOWS * s->window.size[GP_Y]
                                      : s->window.size[GP_Y],
        .columns = gp_ceil_div(step->convolve.size[GP_X], s->pixels),
        .scratch_bytes =
            (held_floats(s) + s->in_pitch + s->batch_rows * s->out_pitch) * (int64_t)sizeof(float),
    };
    return gp_cpu_run(&state->cpu->base, step, s, work, &split, err);
}

static int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work,
               gp_error *err) {
    direct_state *state = opaque;
    state->sweeps[state->stages.count - 1].original = (gp_original){step, work};
    const gp_stage_runner runner = {run_stage, state, device, state->cpu->between, SLAB_SAMPLES};
    return gp_stages_run(&state->stages, &runner, work, err);
}

static void release(void *opaque) {
    direct_state *state = opaque;
    for (int i = 0; i < state->stages.count; i++) {
        free_taps(&state->sweeps[i].across);
        free_taps(&state->sweeps[i].taps);
        free(state->sweeps[i].long_rows);
    }
    free(state);
}

static int64_t memory(const gp_program *program, gp_range rows) {
    return gp_stages_memory(&((const direct_state *)program->state)->stages, SLAB_SAMPLES, rows);
}

const gp_kernel gp_convolve_cpu = {
    .prepare = prepare, .run = run, .release = release, .memory = memory};
