/* The rows that go into a convolution on the CPU, and those that come out. */
#include "kernels/cpu/convolve_rows.h"
#include "kernels/math/stencil.h"

static void reverse_pixels(float *row, int64_t pixels, int64_t inner) {
    for (float *last = row + (pixels - 1) * inner; row < last; row += inner, last -= inner) {
        for (int64_t c = 0; c < inner; c++) {
            const float sample = row[c];
            row[c] = last[c];
            last[c] = sample;
        }
    }
}

void gp_cpu_extend_row(const gp_cpu_task *task, int64_t row, gp_range x, float *out) {
    const gp_step *step = task->step;
    const gp_convolve *plan = &step->convolve;
    const int64_t inner = plan->inner;
    while (x.begin < x.end) {
        const gp_border_run run = row < 0 ? (gp_border_run){-1, INT64_MAX, 0}
                                          : gp_border_find(plan->border, x.begin, plan->size[GP_X]);
        const int64_t pixels = gp_min(run.count, x.end - x.begin);
        const int64_t distinct = run.step ? pixels : 1;
        if (run.index < 0) {
            for (int64_t c = 0; c < inner; c++)
                out[c] = gp_border_fill(plan, &step->decode, c);
        } else {
            const int64_t first = run.step < 0 ? run.index + 1 - pixels : run.index;
            task->dsp->decode(&step->decode, out,
                              gp_work_input(task->work, step, row + first * inner),
                              distinct * inner);
        }
        if (run.step < 0)
            reverse_pixels(out, pixels, inner);
        for (int64_t done = distinct; done < pixels; done *= 2)
            memcpy(out + done * inner, out,
                   (size_t)(gp_min(done, pixels - done) * inner) * sizeof *out);
        out += pixels * inner;
        x.begin += pixels;
    }
}

void gp_cpu_finish_row(const gp_cpu_task *task, const gp_original *original, int64_t index,
                       float *values, float *spare, int64_t count) {
    const gp_step *step = task->step;
    const gp_convolve *plan = &step->convolve;
    if (plan->sharpen != 0.0F || plan->keeps_alpha)
        task->dsp->decode(&original->step->decode, spare,
                          gp_work_input(original->work, original->step, index), count);
    if (plan->sharpen != 0.0F)
        task->dsp->sharpen(plan->sharpen, values, spare, count);
    for (int64_t i = plan->inner - 1; plan->keeps_alpha && i < count; i += plan->inner)
        values[i] = spare[i];
    const int64_t offset = index - task->work->rows.begin * step->row_samples;
    char *out = (char *)task->work->out + offset * gp_dtype_size(step->encode.dtype);
    task->dsp->encode(&step->encode, out, values, index, count);
}
