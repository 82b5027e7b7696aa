/* GP_STEP_REMAP on the CPU. */
#include "kernels/cpu/runtime/device.h"

#include "kernels/base/ratio.h"

#include <stdlib.h>
#include <string.h>

enum {
    TILE = 8192,        /* units at a time */
    TURNED_TILE = 1024, /* where each has a cache line of its own, which later rows read again */
};

/* In samples. */
typedef struct tiling {
    int64_t unit, tile;
} tiling;

/* Every unit of a row is one run of the input, or all fill: a pixel, or in a crop the whole row. */
static int64_t unit_of(const gp_step *step) {
    const int64_t *columns = step->remap.columns;
    int64_t unit = step->row_samples;
    for (int64_t c = 1; c < step->row_samples && unit > 1; c++) {
        if ((columns[c] < 0 ? columns[c - 1] >= 0 : columns[c] != columns[c - 1] + 1) && c % unit)
            unit = (int64_t)gp_wide_gcd(unit, c);
    }
    return unit;
}

static void fill_unit(const gp_step *step, int64_t index, int64_t unit, char *out) {
    const gp_channels channels = step->remap.channels;
    const int64_t size = gp_dtype_size(step->store.dtype);
    for (int64_t i = 0; i < unit; i++)
        memcpy(out + i * size,
               (const char *)step->remap.fill +
                   (index + i) / channels.stride % channels.count * size,
               (size_t)size);
}

/* Of `count` units, whose columns are `unit` apart in the table. */
GP_MATH void copy_units(int64_t bytes, int64_t unit, char *out, const char *in, int64_t row,
                        const int64_t *column, int64_t count) {
    const int64_t size = bytes / unit;
    for (; bytes == 4 && count >= 4; count -= 4, out += 4 * bytes) { /* stores are the limit */
        uint32_t words[4];
        for (int k = 0; k < 4; k++, column += unit)
            memcpy(words + k, in + (row + *column) * size, sizeof *words);
        const uint32_t quad
            __attribute__((vector_size(16))) = {words[0], words[1], words[2], words[3]};
        memcpy(out, &quad, sizeof quad);
    }
#pragma GCC unroll 4
    for (; count > 0; count--, column += unit, out += bytes)
        memcpy(out, in + (row + *column) * size, (size_t)bytes);
}

/* Inlined with constant `bytes` in a unit, which makes each memcpy one move. */
static inline __attribute__((always_inline)) void remap_tile(int64_t bytes, const gp_cpu_task *task,
                                                             gp_range tile) {
    const gp_step *step = task->step;
    const gp_remap remap = step->remap;
    const int64_t size = gp_dtype_size(step->store.dtype);
    const int64_t unit = bytes / size;
    const char *in = task->work->in[0];
    for (int64_t row = task->rows.begin; row < task->rows.end; row++) {
        char *out = gp_cpu_output_at(task, row * step->row_samples + tile.begin);
        const int64_t start = remap.rows[row];
        const int64_t skipped = task->work->in_first[0];
        if (remap.fill) {
            for (int64_t c = tile.begin; c < tile.end; c += unit, out += bytes) {
                if (start + remap.columns[c] >= 0)
                    memcpy(out, in + (start + remap.columns[c] - skipped) * size, (size_t)bytes);
                else
                    fill_unit(step, row * step->row_samples + c, unit, out);
            }
        } else if (row > task->rows.begin && start == remap.rows[row - 1]) {
            memcpy(out, out - gp_step_row_bytes(step), (size_t)(gp_length(tile) * size));
        } else {
            copy_units(bytes, unit, out, in, start - skipped, remap.columns + tile.begin,
                       gp_length(tile) / unit);
        }
    }
}

static void remap_rows(const gp_cpu_task *task) {
    const tiling *sizes = task->state;
    const int64_t bytes = sizes->unit * gp_dtype_size(task->step->store.dtype);
    const gp_range tile = {task->column * sizes->tile,
                           gp_min((task->column + 1) * sizes->tile, task->step->row_samples)};
    switch (bytes) {
    case 1:
        remap_tile(1, task, tile);
        break;
    case 2:
        remap_tile(2, task, tile);
        break;
    case 3:
        remap_tile(3, task, tile);
        break;
    case 4:
        remap_tile(4, task, tile);
        break;
    case 8:
        remap_tile(8, task, tile);
        break;
    default:
        remap_tile(bytes, task, tile);
    }
}

static int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    tiling *sizes = *state = malloc(sizeof *sizes);
    if (!sizes)
        return GP_FAIL_MEMORY(err);
    const int64_t *columns = step->remap.columns;
    const int64_t unit = unit_of(step);
    const int64_t span = llabs(columns[step->row_samples - unit] - columns[0]);
    const bool turned =
        span / (step->row_samples / unit) >= GP_CACHE_LINE / gp_dtype_size(step->store.dtype);
    *sizes = (tiling){unit, unit * (turned || step->remap.fill ? TURNED_TILE : TILE)};
    return GP_OK;
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    const int64_t tile = ((const tiling *)state)->tile;
    const gp_cpu_split split = {remap_rows, gp_min(step->row_samples, tile), 1,
                                gp_ceil_div(step->row_samples, tile), 0};
    return gp_cpu_run(device, step, state, work, &split, err);
}

const gp_kernel gp_remap_cpu = {.prepare = prepare, .run = run, .release = free};
