/* GP_STEP_MIX on the CPU. */
#include "kernels/math/mix.h"

#include "kernels/cpu/runtime/device.h"

static void mix_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const gp_mix *mix = &step->mix;
    const void *in = gp_work_input(task->work, step, task->rows.begin * mix->channels);
    void *out = gp_work_output(task->work, step, task->rows.begin);
    for (int64_t pixel = 0; pixel < gp_length(task->rows); pixel++) {
        for (int c = 0; c < mix->channels; c++)
            gp_sample_store_wide(step->store.dtype, out, pixel * mix->channels + c,
                                 gp_mix_channel(mix, step->load.dtype, in, pixel, c));
    }
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {mix_rows, step->row_samples * step->row_samples, 1, 1, 0};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_mix_cpu = {.run = run};
