#include "kernels/cpu/offsets.h"

#include "kernels/base/pool.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/simd/dsp.h"

enum { TASK_OUTPUTS = 16 << 10 };

typedef struct offset_work {
    gp_dsp dsp;
    const gp_deformation *deformation;
    const gp_range *box;
    int64_t rows, task_rows;
    double *out;
} offset_work;

static void find_rows(void *context, int64_t task, int worker) {
    const offset_work *work = context;
    const gp_range *box = work->box;
    const int axes = work->deformation->axes;
    const int64_t first = task * work->task_rows;
    double *out = work->out + first * gp_length(box[GP_X]) * axes;
    for (int64_t row = first; row < gp_min(first + work->task_rows, work->rows); row++) {
        int64_t at[] = {box[GP_X].begin, box[GP_Y].begin + row % gp_length(box[GP_Y]),
                        box[GP_Z].begin + row / gp_length(box[GP_Y])};
        for (; at[GP_X] < box[GP_X].end; at[GP_X] += GP_WARP_CELL) {
            const int count = (int)gp_min(box[GP_X].end - at[GP_X], GP_WARP_CELL);
            gp_run_vectors run;
            work->dsp.find_offsets(work->deformation, at, count, &run);
            for (int i = 0; i < count; i++) {
                for (int axis = 0; axis < axes; axis++)
                    *out++ = run.along[axis][i];
            }
        }
    }
}

void gp_cpu_find_offsets(const gp_deformation *deformation, const gp_range *outputs, double *out) {
    offset_work work = {.deformation = deformation,
                        .box = outputs,
                        .rows = gp_length(outputs[GP_Y]) * gp_length(outputs[GP_Z]),
                        .task_rows = gp_ceil_div(TASK_OUTPUTS, gp_length(outputs[GP_X]))};
    work.out = out;
    gp_dsp_init(&work.dsp, gp_cpu_best_level());
    gp_run_tasks(gp_limits_threads(), gp_ceil_div(work.rows, work.task_rows), find_rows, &work);
}
