#include "kernels/cpu/common/extend.h"

#include "kernels/math/border.h"

static void reverse_pixels(float *row, int64_t pixels, int64_t inner) {
    for (float *last = row + (pixels - 1) * inner; row < last; row += inner, last -= inner) {
        for (int64_t c = 0; c < inner; c++) {
            const float sample = row[c];
            row[c] = last[c];
            last[c] = sample;
        }
    }
}

void gp_fill_row(const gp_row_border *border, float *out, int64_t pixels) {
    const float fill = border->fill;
    const int64_t count = pixels * border->inner;
    for (int64_t i = 0; i < count; i++)
        out[i] = fill;
    for (int64_t i = border->alpha - 1; border->alpha && i < count; i += border->inner)
        out[i] = border->alpha_fill;
}

void gp_cpu_extend_row(const gp_cpu_task *task, const gp_row_border *border, int64_t row,
                       gp_range x, float *out) {
    const gp_step *step = task->step;
    const int64_t inner = border->inner;
    const int64_t pixel_bytes = inner * (int64_t)sizeof *out;
    while (x.begin < x.end) {
        const gp_border_run run = row < 0 ? (gp_border_run){-1, INT64_MAX, 0}
                                          : gp_border_find(border->mode, x.begin, border->pixels);
        const int64_t pixels = gp_min(run.count, gp_length(x));
        if (run.index < 0) {
            gp_fill_row(border, out, pixels);
        } else {
            const int64_t distinct = run.step ? pixels : 1;
            const int64_t first = run.step < 0 ? run.index + 1 - pixels : run.index;
            task->dsp->load(&step->load, out, gp_work_input(task->work, step, row + first * inner),
                            distinct * inner);
            if (run.step < 0)
                reverse_pixels(out, pixels, inner);
            gp_repeat(out, distinct * pixel_bytes, pixels * pixel_bytes);
        }
        out += pixels * inner;
        x.begin += pixels;
    }
}
