/* GP_STEP_RESIDUAL on the CPU. */
#include "kernels/cpu/centroid/centroid_search.h"

#include <stdlib.h>

enum { TILE_SAMPLES = 1024 };

static int64_t tile_rows(const gp_step *step) {
    return gp_max(TILE_SAMPLES / step->row_samples, 1);
}

static void subtract_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const int64_t width = step->row_samples;
    const int64_t most = tile_rows(step);
    float *loaded = task->scratch;
    float *results = loaded + most * width;
    const bool loads = step->load.dtype != GP_F32;
    const bool stores = step->store.dtype != GP_F32;
    for (int64_t row = task->rows.begin; row < task->rows.end; row += most) {
        const int64_t rows = gp_min(most, task->rows.end - row);
        const void *in = gp_work_input(task->work, step, row * width);
        void *out = gp_work_output(task->work, step, row);
        if (loads)
            task->dsp->load(&step->load, loaded, in, rows * width);
        task->dsp->add_centroids(&step->residual, gp_work_ids(task->work, row), rows,
                                 loads ? loaded : in, stores ? results : out);
        if (stores)
            task->dsp->store(&step->store, out, results, row * width, rows * width);
    }
}

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    if (!gp_residual_finds_ids(&step->residual))
        return GP_OK;
    *state = calloc(1, sizeof(gp_buffer));
    return *state ? gp_cpu_centroid_search_prepare(&step->residual.book, *state, err)
                  : GP_FAIL_MEMORY(err);
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {subtract_rows, step->row_samples, 1, 1,
                                2 * tile_rows(step) * step->row_samples * (int64_t)sizeof(float)};
    const int rc = state ? gp_cpu_centroid_search(device, step, state, work, err) : GP_OK;
    return rc < 0 ? rc : gp_cpu_run(device, step, NULL, work, &split, err);
}

static void release(void *state) {
    gp_buffer_free(state);
    free(state);
}

static int64_t memory(const gp_program *program, gp_range rows) {
    return program->state ? ((const gp_buffer *)program->state)->capacity : 0;
}

const gp_kernel gp_residual_cpu = {
    .prepare = prepare, .run = run, .release = release, .memory = memory};
