/* GP_STEP_CONVERT on the CPU. */
#include "kernels/cpu/runtime/device.h"

enum { CHUNK = 2048 }; /* whole pixels, and within the first-level cache */

static void convert_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const int64_t first = task->rows.begin * step->row_samples;
    const int64_t count = gp_length(task->rows) * step->row_samples;
    const int out_size = gp_dtype_size(step->store.dtype);
    char *out = gp_work_output(task->work, step, task->rows.begin);
    for (int64_t i = 0; i < count; i += CHUNK) {
        const int64_t length = gp_min(CHUNK, count - i);
        task->dsp->load(&step->load, task->scratch, gp_work_input(task->work, step, first + i),
                        length);
        task->dsp->store(&step->store, out + i * out_size, task->scratch, first + i, length);
    }
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {convert_rows, step->row_samples, 1, 1, CHUNK * sizeof(float)};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_convert_cpu = {.run = run};
