/* Copying the nearest pixel to each output of a tile. */
#include "kernels/cpu/warp_tile.h"

/* Inlined with constant `axes` and `bytes`, which makes each memcpy one move. */
GP_MATH void copy_pixels(int axes, int64_t bytes, const gp_warp_tile *t, const char *fill,
                         char *out) {
    const gp_points points = t->points;
    const gp_work *work = t->task->work;
    const char *in = work->in;
    const int64_t size = bytes / t->plan->inner;
    const int64_t strides[] = {bytes, t->all->strides[GP_Y] * size, t->all->strides[GP_Z] * size};
    const int64_t image = (t->image * t->all->strides[GP_MAX_SPATIAL] - work->in_first) * size;
    const bool checked = t->cover != GP_ALL_INSIDE;
    for (int i = 0; i < points.count; i++, out += bytes) {
        if (checked && !gp_tile_in_bounds(t, i)) {
            memcpy(out, fill, (size_t)bytes);
            continue;
        }
        int64_t offset = image;
        for (int axis = 0; axis < axes; axis++)
            offset += (points.base[axis] + points.whole[axis][i]) * strides[axis];
        memcpy(out, in + offset, (size_t)bytes);
    }
}

GP_MATH void copy_tile(int64_t bytes, const gp_warp_tile *t, const char *fill, char *out) {
    if (t->plan->axes == 2)
        copy_pixels(2, bytes, t, fill, out);
    else if (t->plan->axes == 3)
        copy_pixels(3, bytes, t, fill, out);
    else
        copy_pixels(1, bytes, t, fill, out);
}

void gp_pick_tile(const gp_warp_tile *t, char *out) {
    const gp_step *step = t->task->step;
    const int64_t size = gp_dtype_size(step->encode.dtype);
    const int64_t bytes = t->plan->inner * size;
    /* Where one tap has bounds they are the input's edges, and no border lies within them. */
    if (t->plan->bounds[GP_X].begin < 0 && !gp_tile_needs_no_border(t)) {
        for (int i = 0; i < t->points.count; i++, out += bytes) {
            const int64_t index = gp_tile_input(t, gp_tile_tap(t, GP_X, i), gp_tile_tap(t, GP_Y, i),
                                                gp_tile_tap(t, GP_Z, i));
            memcpy(out, gp_work_input(t->task->work, step, index), (size_t)bytes);
        }
        return;
    }
    char *fill = out + t->points.count * bytes;
    for (int64_t i = 0; i < bytes; i += size)
        memcpy(fill + i, &t->plan->raw_fill, (size_t)size);
    if (bytes == 1)
        copy_tile(1, t, fill, out);
    else if (bytes == 2)
        copy_tile(2, t, fill, out);
    else if (bytes == 3)
        copy_tile(3, t, fill, out);
    else if (bytes == 4)
        copy_tile(4, t, fill, out);
    else
        copy_tile(bytes, t, fill, out);
}
