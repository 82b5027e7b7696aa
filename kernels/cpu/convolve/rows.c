/* The rows that go into a convolution on the CPU, and those that come out. */
#include "kernels/cpu/convolve/rows.h"
#include "kernels/cpu/common/extend.h"

void gp_cpu_start_row(const gp_cpu_task *task, int64_t row, gp_range x, float *out) {
    const gp_convolve *plan = &task->step->convolve;
    /* The last channel may have its own constant, even in a stage that loads no alpha. */
    const int alpha = plan->fill != plan->alpha_fill ? (int)plan->inner : task->step->load.alpha;
    const gp_row_border border = {plan->border, plan->size[GP_X], plan->inner,
                                  alpha,        plan->fill,       plan->alpha_fill};
    gp_cpu_extend_row(task, &border, row, x, out);
}

void gp_cpu_finish_row(const gp_cpu_task *task, const gp_original *original, int64_t index,
                       float *values, float *spare, int64_t count) {
    const gp_step *step = task->step;
    const gp_convolve *plan = &step->convolve;
    if (plan->sharpen != 0.0F || plan->keeps_alpha) {
        const gp_load *load = &original->step->load;
        task->dsp->load(&(gp_load){.dtype = load->dtype}, spare,
                        gp_work_input(original->work, original->step, index), count);
        if (plan->keeps_alpha)
            task->dsp->keep_alpha(plan, load, values, spare, count);
        else
            task->dsp->sharpen(plan->sharpen, values, spare, count);
    }
    task->dsp->store(&step->store, gp_cpu_output_at(task, index), values, index, count);
}
