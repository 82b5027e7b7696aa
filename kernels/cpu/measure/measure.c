/* GP_STEP_SSIM, GP_STEP_FLIP and GP_STEP_MATCH on the CPU. A task goes through its rows a tile at a
 * time, and passes over those in which the two inputs are the same. */
#include "kernels/cpu/measure/tile.h"
#include "kernels/cpu/runtime/device.h"

/* Whether the tile depends on samples that differ. It does not look across slices. */
static bool may_differ(const gp_measure_tile *tile, const gp_pair_shape *shape) {
    const int64_t size = shape->channels * gp_dtype_size(shape->dtype);
    const gp_range x = {gp_max(tile->x.begin - shape->reach, 0),
                        gp_min(tile->x.end + shape->reach, shape->width)};
    bool differs = shape->reach_z;
    for (int64_t y = gp_max(tile->y.begin - shape->reach, 0);
         !differs && y < gp_min(tile->y.end + shape->reach, shape->height); y++) {
        const int64_t at = ((tile->first_row + y) * shape->width + x.begin) * size;
        differs = memcmp((const char *)tile->in.of[0] + at, (const char *)tile->in.of[1] + at,
                         (size_t)(gp_length(x) * size)) != 0;
    }
    return differs;
}

static void measure_rows(const gp_cpu_task *task) {
    const gp_step *step = task->step;
    const gp_work *work = task->work;
    const gp_pair_shape *shape = &step->pair;
    gp_measure_tile tile = {task->dsp,
                            step,
                            {{gp_work_origin(work, step, 0), gp_work_origin(work, step, 1)}},
                            .planes = task->scratch};
    for (int64_t row = task->rows.begin; row < task->rows.end; row += gp_length(tile.y)) {
        tile.first_row = row - row % shape->height;
        tile.y.begin = row - tile.first_row;
        tile.y.end =
            gp_min(tile.y.begin + gp_min(GP_TILE_HEIGHT, task->rows.end - row), shape->height);
        float *map = gp_work_output(work, step, row);
        int64_t *totals = (int64_t *)work->out[1] + (row - work->rows.begin);
        memset(map, 0, (size_t)(gp_length(tile.y) * shape->width) * sizeof *map);
        memset(totals, 0, (size_t)gp_length(tile.y) * sizeof *totals);
        for (int64_t left = 0; left < shape->width; left += GP_TILE_WIDTH) {
            tile.x = (gp_range){left, gp_min(left + GP_TILE_WIDTH, shape->width)};
            tile.map = map + left;
            if (may_differ(&tile, shape))
                task->dsp->measure_tile(&tile, totals);
        }
    }
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const gp_cpu_split split = {
        measure_rows, step->row_samples * (int64_t)gp_step_cost(step), GP_TILE_HEIGHT, 1,
        step->kind == GP_STEP_MATCH ? 1
                                    : (int64_t)sizeof(float) * GP_MOST_PLANES * GP_PLANE_FLOATS};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_ssim_cpu = {.run = run};
const gp_kernel gp_flip_cpu = {.run = run};
const gp_kernel gp_match_cpu = {.run = run};
