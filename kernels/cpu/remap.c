/* GP_STEP_REMAP on the CPU. */
#include "kernels/cpu/device.h"

#include <string.h>

enum { TILE = 1024 }; /* columns at a time, so that turning an image stays within the cache */

/* Inlined with a constant `size`, which makes each memcpy one move. */
static inline __attribute__((always_inline)) void remap_tile(int64_t size, const gp_cpu_task *task,
                                                             gp_range tile) {
    const gp_remap remap = task->step->remap;
    const int64_t row_samples = task->step->row_samples;
    const char *in = task->work->in;
    const int64_t in_first = task->work->in_first;
    for (int64_t row = task->rows.begin; row < task->rows.end; row++) {
        char *out = gp_work_output(task->work, task->step, row);
        const int64_t start = remap.rows[row];
        for (int64_t c = tile.begin; c < tile.end; c++) {
            const int64_t index = start + remap.columns[c];
            if (index >= 0) {
                memcpy(out + c * size, in + (index - in_first) * size, (size_t)size);
            } else {
                const int64_t channel =
                    (row * row_samples + c) / remap.channels.stride % remap.channels.count;
                memcpy(out + c * size, (const char *)remap.fill + channel * size, (size_t)size);
            }
        }
    }
}

static void remap_rows(const gp_cpu_task *task) {
    const gp_range tile = {task->column * TILE,
                           gp_min((task->column + 1) * TILE, task->step->row_samples)};
    switch (gp_dtype_size(task->step->encode.dtype)) {
    case 1:
        remap_tile(1, task, tile);
        break;
    case 2:
        remap_tile(2, task, tile);
        break;
    case 4:
        remap_tile(4, task, tile);
        break;
    default:
        remap_tile(8, task, tile);
    }
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {remap_rows, gp_min(step->row_samples, TILE), 1,
                                gp_ceil_div(step->row_samples, TILE), 0};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_remap_cpu = {.run = run};
