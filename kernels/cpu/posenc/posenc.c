/* GP_STEP_POSENC on the CPU. A few rows are built in the cache, then stored together. */
#include "kernels/cpu/runtime/device.h"
#include "kernels/math/sample.h"

enum { TILE_SAMPLES = 4096 };

typedef struct tile {
    double *inputs, *values; /* the same, unless there is a projection */
    float *results;
} tile;

static int64_t tile_rows(const gp_step *step) {
    return gp_max(TILE_SAMPLES / gp_max(step->row_samples, step->posenc.width), 1);
}

static void fill_tile(const gp_cpu_task *task, const tile *t, int64_t rows) {
    const gp_posenc *plan = &task->step->posenc;
    const int64_t pitch = task->step->row_samples;
    int32_t places[GP_POSENC_BATCH];
    int count = 0;
    double *values = t->values;
    for (int64_t row = 0; row < rows; row++) {
        const double *inputs = t->inputs + row * plan->width;
        for (int64_t c = 0; plan->copy >= 0 && c < plan->width; c++)
            t->results[row * pitch + plan->copy + c] = (float)inputs[c];
        if (plan->projection)
            task->dsp->project(plan, inputs, t->values + row * plan->channels);
        for (int64_t c = 0; c < plan->channels; c++) {
            places[count++] = (int32_t)(row * pitch + plan->first + c * plan->channel_stride);
            if (count == GP_POSENC_BATCH || (row == rows - 1 && c == plan->channels - 1)) {
                task->dsp->posenc(plan, values, places, count, t->results);
                values += count;
                count = 0;
            }
        }
    }
}

static void make_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const gp_posenc *plan = &step->posenc;
    const int64_t most = tile_rows(step);
    tile t = {.inputs = task->scratch};
    t.values = t.inputs + (plan->projection ? most * plan->width : 0);
    t.results = (float *)(t.values + most * plan->channels);
    for (int64_t row = task->rows.begin; row < task->rows.end; row += most) {
        const int64_t rows = gp_min(most, task->rows.end - row);
        const void *in = gp_work_input(task->work, step, row * plan->width);
        for (int64_t i = 0; i < rows * plan->width; i++)
            t.inputs[i] = gp_sample_load_wide(step->load.dtype, in, i);
        fill_tile(task, &t, rows);
        task->dsp->store(&step->store, gp_work_output(task->work, step, row), t.results,
                         row * step->row_samples, rows * step->row_samples);
    }
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_posenc *plan = &step->posenc;
    const int64_t row_bytes = (int64_t)(plan->width + plan->channels) * (int64_t)sizeof(double) +
                              step->row_samples * (int64_t)sizeof(float);
    const gp_cpu_split split = {make_rows, step->row_samples, 1, 1, tile_rows(step) * row_bytes};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_posenc_cpu = {.run = run};
