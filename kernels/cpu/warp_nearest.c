/* Copying the nearest pixel to each output of a strip. */
#include "kernels/cpu/warp_tile.h"

/* Points from `first` on, none of which needs a border. Inlined with constant `axes` and `bytes`,
 * which makes each memcpy one move. */
GP_MATH void copy_pixels(int axes, int64_t bytes, bool checked, const gp_warp_tile *t, int first,
                         char *out) {
    const gp_points *points = &t->points;
    const int32_t *const whole[] = {points->whole[GP_X] + first, points->whole[GP_Y] + first,
                                    points->whole[GP_Z] + first};
    const int32_t *outside = t->outside + first;
    const int64_t size = gp_dtype_size(t->task->step->decode.dtype);
    const int64_t strides[] = {bytes, t->all->strides[GP_Y] * size, t->all->strides[GP_Z] * size};
    const char *in = t->task->work->in;
    const char *fill = (const char *)t->values;
    int64_t base = (t->image * t->all->strides[GP_MAX_SPATIAL] - t->task->work->in_first) * size;
    for (int axis = 0; axis < axes; axis++)
        base += points->base[axis] * strides[axis];
    const int64_t count = gp_length(t->strip[GP_X]);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++, out += bytes) {
        int64_t offset = base;
        for (int axis = 0; axis < axes; axis++)
            offset += whole[axis][i] * strides[axis];
        memcpy(out, checked && outside[i] ? fill : in + offset, (size_t)bytes);
    }
}

GP_MATH void copy_row(int64_t bytes, const gp_warp_tile *t, int first, char *out) {
    const int axes = t->plan->axes;
    if (t->cover != GP_ALL_INSIDE || axes == 1)
        copy_pixels(axes, bytes, t->cover != GP_ALL_INSIDE, t, first, out);
    else if (axes == 2)
        copy_pixels(2, bytes, false, t, first, out);
    else
        copy_pixels(3, bytes, false, t, first, out);
}

static void pick_row(const gp_warp_tile *t, int64_t bytes, int first, char *out) {
    const int count = (int)gp_length(t->strip[GP_X]);
    if (t->cover == GP_NONE_INSIDE) {
        memcpy(out, t->values, (size_t)(count * bytes));
    } else if (t->plan->bounds[GP_X].begin < 0 && !gp_tile_needs_no_border(t)) {
        /* Where one tap has bounds they are the input's edges, and no border lies within them. */
        for (int i = first; i < first + count; i++, out += bytes) {
            const int64_t index = gp_tile_input(t, gp_tile_tap(t, GP_X, i), gp_tile_tap(t, GP_Y, i),
                                                gp_tile_tap(t, GP_Z, i));
            memcpy(out, gp_work_input(t->task->work, t->task->step, index), (size_t)bytes);
        }
    } else if (bytes == 1) {
        copy_row(1, t, first, out);
    } else if (bytes == 2) {
        copy_row(2, t, first, out);
    } else if (bytes == 3) {
        copy_row(3, t, first, out);
    } else if (bytes == 4) {
        copy_row(4, t, first, out);
    } else {
        copy_row(bytes, t, first, out);
    }
}

void gp_pick_strip(const gp_warp_tile *t) {
    const int64_t size = gp_dtype_size(t->task->step->encode.dtype);
    const int64_t bytes = t->plan->inner * size;
    const int count = (int)gp_length(t->strip[GP_X]);
    if (t->cover != GP_ALL_INSIDE)
        gp_repeat(memcpy(t->values, &t->plan->raw_fill, (size_t)size), size, count * bytes);
    int first = 0;
    for (int64_t z = t->strip[GP_Z].begin; z < t->strip[GP_Z].end; z++) {
        for (int64_t y = t->strip[GP_Y].begin; y < t->strip[GP_Y].end; y++, first += count)
            pick_row(t, bytes, first, gp_tile_output(t, y, z));
    }
}
