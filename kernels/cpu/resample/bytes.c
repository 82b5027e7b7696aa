/* GP_STEP_BYTE_RESAMPLE on the CPU. A task walks down one tile of columns, and keeps the first
 * pass's latest rows for the second. */
#include "kernels/cpu/resample/byte_loops.h"
#include "kernels/cpu/runtime/device.h"

#include <stdlib.h>

enum { TILE_INPUTS = 512, TILE_OUTPUTS = 256, BAND_WINDOWS = 8 };

typedef struct tiling {
    int64_t pixels;              /* of the output, across a tile */
    int64_t in_pitch, out_pitch; /* room for a tile's row of each */
    int64_t kept_rows;           /* after the x pass, if that is the first */
} tiling;

typedef struct tile {
    const gp_cpu_task *task;
    const gp_byte_resample *plan;
    const tiling *sizes;
    gp_range x, inputs;
    int64_t image;
    int32_t *transposed;
    uint8_t *in_rows, *kept;
} tile;

static int64_t transposed_bytes(const tiling *sizes) {
    return (sizes->in_pitch + sizes->out_pitch + 8L * GP_MAX_LANES) * GP_MAX_LANES *
           (int64_t)sizeof(int32_t);
}

static const uint8_t *input_row(const tile *t, int64_t y) {
    const gp_resample *base = &t->plan->base;
    return gp_work_input(t->task->work, t->task->step,
                         ((t->image * base->y.in + y) * base->x.in + t->inputs.begin) *
                             base->inner);
}

static uint8_t *output_row(const tile *t, int64_t y) {
    const gp_resample *base = &t->plan->base;
    return gp_cpu_output_at(t->task, ((t->image * base->y.out + y) * base->x.out + t->x.begin) *
                                         base->inner);
}

static void finish_row(const tile *t, int64_t y) {
    const int64_t channels = t->plan->base.inner;
    uint8_t *pixel = output_row(t, y);
    for (int64_t x = 0; t->plan->unpremultiplies && x < gp_length(t->x); x++, pixel += channels) {
        for (int c = 0; c < channels - 1; c++)
            pixel[c] = (uint8_t)gp_unpremultiply_byte(pixel[c], pixel[channels - 1]);
    }
}

static gp_byte_rows batch_of(const tile *t, int64_t rows_left) {
    return (gp_byte_rows){(int)gp_min(t->task->dsp->lanes, rows_left), (int)t->plan->base.inner,
                          .scratch = t->transposed};
}

static void run_y_first(const tile *t, gp_range rows) {
    const gp_resample *base = &t->plan->base;
    for (int64_t o = rows.begin; o < rows.end; o += t->task->dsp->lanes) {
        gp_byte_rows batch = batch_of(t, rows.end - o);
        for (int r = 0; r < batch.count; r++) {
            uint8_t *filtered = t->in_rows + r * t->sizes->in_pitch;
            const gp_byte_window window = {input_row(t, base->y.first[o + r]),
                                           base->x.in * base->inner, base->y.taps,
                                           base->y.byte_weights + (o + r) * base->y.taps,
                                           t->plan->premultiplies ? batch.channels : 0};
            t->task->dsp->filter_bytes_down(filtered, &window, gp_length(t->inputs) * base->inner);
            batch.in[r] = filtered;
            batch.out[r] = output_row(t, o + r);
        }
        t->task->dsp->filter_bytes_across(&base->x, t->x, &batch);
        for (int r = 0; r < batch.count; r++)
            finish_row(t, o + r);
    }
}

/* Adds a batch of input rows to those that are `kept`, of which there are `limit` in all. */
static void keep_more(const tile *t, gp_range *kept, int64_t limit) {
    gp_byte_rows batch = batch_of(t, limit - kept->end);
    for (int r = 0; r < batch.count; r++, kept->end++) {
        batch.in[r] = input_row(t, kept->end);
        if (t->plan->premultiplies)
            batch.in[r] = gp_premultiply_bytes(batch.channels, t->in_rows + r * t->sizes->in_pitch,
                                               batch.in[r], gp_length(t->inputs) * batch.channels);
        batch.out[r] = t->kept + gp_length(*kept) * t->sizes->out_pitch;
    }
    t->task->dsp->filter_bytes_across(&t->plan->base.x, t->x, &batch);
}

static void run_x_first(const tile *t, gp_range rows) {
    const gp_axis *y = &t->plan->base.y;
    const int64_t pitch = t->sizes->out_pitch;
    gp_range kept = {y->first[rows.begin], y->first[rows.begin]};
    for (int64_t o = rows.begin; o < rows.end; o++) {
        const int64_t first = y->first[o];
        if (first + y->taps + GP_MAX_LANES - kept.begin > t->sizes->kept_rows) {
            if (first < kept.end)
                memmove(t->kept, t->kept + (first - kept.begin) * pitch,
                        (size_t)((kept.end - first) * pitch));
            kept = (gp_range){first, gp_max(first, kept.end)};
        }
        while (kept.end < first + y->taps)
            keep_more(t, &kept, gp_axis_needs(y, rows).end);
        const gp_byte_window window = {t->kept + (first - kept.begin) * pitch, pitch, y->taps,
                                       .weights = y->byte_weights + o * y->taps};
        t->task->dsp->filter_bytes_down(output_row(t, o), &window,
                                        gp_length(t->x) * t->plan->base.inner);
        finish_row(t, o);
    }
}

static void resample_tile(const gp_cpu_task *task) {
    tile t = {task, &task->step->byte_resample, task->state, .transposed = task->scratch};
    const gp_resample *base = &t.plan->base;
    t.x.begin = task->column * t.sizes->pixels;
    t.x.end = gp_min(t.x.begin + t.sizes->pixels, base->x.out);
    t.inputs = gp_axis_needs(&base->x, t.x);
    t.in_rows = (uint8_t *)task->scratch + transposed_bytes(t.sizes);
    t.kept = t.in_rows + GP_MAX_LANES * t.sizes->in_pitch;
    for (gp_range rows = task->rows; rows.begin < rows.end;) {
        const gp_block block = gp_take_block(base->y.out, &rows);
        for (t.image = block.images.begin; t.image < block.images.end; t.image++)
            (base->y_first ? run_y_first : run_x_first)(&t, block.y);
    }
}

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    const gp_resample *base = &step->byte_resample.base;
    tiling *sizes = *state = malloc(sizeof *sizes);
    if (!sizes)
        return GP_FAIL_MEMORY(err);
    const int64_t used = gp_length(gp_axis_needs(&base->x, (gp_range){0, base->x.out}));
    const int64_t pixels =
        gp_clamp(gp_max(TILE_INPUTS, base->x.taps) * base->x.out / used, 1, TILE_OUTPUTS);
    *sizes =
        (tiling){pixels, gp_round_up(gp_axis_widest(&base->x, pixels) * base->inner, GP_CACHE_LINE),
                 gp_round_up(pixels * base->inner, GP_CACHE_LINE),
                 base->y_first ? 0 : 3 * (base->y.taps + GP_MAX_LANES)};
    return GP_OK;
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_resample *base = &step->byte_resample.base;
    const tiling *sizes = state;
    const int64_t used = gp_length(gp_axis_needs(&base->y, (gp_range){0, base->y.out}));
    const gp_cpu_split split = {
        .run = resample_tile,
        .row_cost = sizes->out_pitch + sizes->in_pitch * used / base->y.out,
        .min_rows = gp_max(GP_MAX_LANES, BAND_WINDOWS * base->y.taps * base->y.out / used),
        .columns = gp_ceil_div(base->x.out, sizes->pixels),
        .scratch_bytes = transposed_bytes(sizes) + GP_MAX_LANES * sizes->in_pitch +
                         sizes->kept_rows * sizes->out_pitch,
    };
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_byte_resample_cpu = {.prepare = prepare, .run = run, .release = free};
