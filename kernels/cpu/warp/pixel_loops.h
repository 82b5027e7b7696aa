/* gp_dsp.run_pixels. Plain C, included by each instruction set so that the compiler can use its
 * fused multiply-add and vectors. */
#ifndef GP_KERNELS_CPU_WARP_PIXEL_LOOPS_H
#define GP_KERNELS_CPU_WARP_PIXEL_LOOPS_H

#include "kernels/cpu/warp/windows.h"
#include "kernels/math/wide/reorient.h"

static inline void gp_reorient_row(const gp_step *step, const char *in, gp_place place, int64_t end,
                                   char *out) {
    const int64_t bytes = step->warp.inner * gp_dtype_size(step->store.dtype);
    for (; place.at[GP_X] < end; place.at[GP_X]++)
        gp_reorient_pixel(step, place, in + place.at[GP_X] * bytes, out + place.at[GP_X] * bytes);
}

static inline void gp_run_pixels(const gp_step *step, const gp_work *work, gp_range rows,
                                 gp_range pixels) {
    const gp_samples in = {step->load, work->in[0], work->in_first[0]};
    const gp_extent extent = gp_wide_extent(step);
    gp_place place = gp_place_at(&extent, rows.begin, pixels.begin * extent.inner);
    for (int64_t row = rows.begin; row < rows.end; row++, gp_next_row(&extent, &place)) {
        char *out = gp_work_output(work, step, row);
        if (step->kind == GP_STEP_REORIENT)
            gp_reorient_row(step, gp_work_input(work, step, row * step->row_samples), place,
                            pixels.end, out);
        else
            gp_general_warp_row(step, &in, place, pixels.end, out);
    }
}

#endif
