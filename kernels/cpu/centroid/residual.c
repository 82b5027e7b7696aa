/* GP_STEP_RESIDUAL on the CPU. */
#include "kernels/cpu/centroid/centroid_search.h"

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
        task->dsp->add_centroids(&step->residual, gp_work_ids(task->work, step, row), rows,
                                 loads ? loaded : in, stores ? results : out);
        if (stores)
            task->dsp->store(&step->store, out, results, row * width, rows * width);
    }
}

static void subtract_wide_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const double *in = gp_work_input(task->work, step, task->rows.begin * step->row_samples);
    const int32_t *ids = gp_work_ids(task->work, step, task->rows.begin);
    void *out = gp_work_output(task->work, step, task->rows.begin);
    for (int64_t i = 0; i < gp_length(task->rows) * step->row_samples; i++)
        gp_sample_store_wide(GP_F64, out, i, gp_wide_residual(&step->residual, in, ids, i));
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_quantiser *quantiser = &step->residual.quantiser;
    const gp_cpu_split split = {step->load.dtype == GP_F64 ? subtract_wide_rows : subtract_rows,
                                step->row_samples, 1, 1,
                                2 * tile_rows(step) * step->row_samples * (int64_t)sizeof(float)};
    int rc = GP_OK;
    for (int64_t row = work->rows.begin; quantiser->books && row < work->rows.end && rc == GP_OK;
         row += GP_MOST_SEARCHED) {
        const gp_range rows = {row, gp_min(row + GP_MOST_SEARCHED, work->rows.end)};
        rc = gp_cpu_centroid_search(device, quantiser, gp_work_vectors(work, step, rows), err);
    }
    return rc < 0 ? rc : gp_cpu_run(device, step, NULL, work, &split, err);
}

const gp_kernel gp_residual_cpu = {.run = run, .memory = gp_cpu_scan_memory};
