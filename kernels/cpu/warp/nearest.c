/* Copying the nearest pixel to each output of a strip. */
#include "kernels/cpu/warp/tile.h"

/* The tile's inputs, as bytes. */
typedef struct source {
    const char *in;
    const char *fill;       /* a row of it */
    int64_t corner;         /* from `in`; it may lie beyond the input */
    const int32_t *offsets; /* from there; NULL if each point must find its own pixel */
    bool spare;             /* a byte after any pixel can be read */
} source;

static source source_of(gp_warp_tile *t) {
    const gp_warp *plan = t->plan;
    const gp_work *work = t->task->work;
    const int64_t size = gp_dtype_size(t->task->step->load.dtype);
    source from = {.in = work->in[0], .fill = (const char *)t->values};
    /* Where one tap has bounds they are the input's edges, and no border lies within them. */
    if (plan->bounds[GP_X].begin < 0 && !gp_tile_needs_no_border(t))
        return from;
    int64_t first = t->image * t->all->strides[GP_MAX_SPATIAL];
    double span = 0;
    for (int axis = 0; axis < plan->axes; axis++)
        span += (double)gp_length(t->inputs[axis]) * (double)(t->all->strides[axis] * size);
    if (span > INT32_MAX)
        return from;
    for (int axis = 0; axis < plan->axes; axis++) {
        first += t->inputs[axis].begin * t->all->strides[axis];
        t->field.corner[axis] = (int32_t)(t->inputs[axis].begin - t->points.base[axis]);
        t->field.strides[axis] = (int32_t)(t->all->strides[axis] * size);
    }
    t->task->dsp->address(plan->axes, &t->points, &t->field, (int32_t *)t->staged);
    from.offsets = (const int32_t *)t->staged;
    from.corner = (first - work->in_first[0]) * size;
    from.spare = first + (int64_t)span / size < t->all->readable;
    return from;
}

/* Inlined with constant `bytes`, which makes each memcpy one move. Three take a fourth along. */
GP_MATH void copy_row(int64_t bytes, const gp_warp_tile *t, source from, int first, char *out) {
    for (gp_range rest = {first, first + gp_length(t->strip[GP_X])}; rest.begin < rest.end;) {
        gp_range run = rest;
        if (t->cover == GP_ALL_INSIDE)
            rest.begin = rest.end;
        else
            run = gp_tile_take_run(t, &rest, false);
        const int64_t quick = bytes == 3 && !from.spare ? 0 : run.end - 1;
        int64_t i = run.begin;
#pragma GCC unroll 8
        for (; i < quick; i++, out += bytes)
            memcpy(out, from.in + (from.corner + from.offsets[i]), bytes == 3 ? 4 : (size_t)bytes);
        for (; i < run.end; i++, out += bytes)
            memcpy(out, from.in + (from.corner + from.offsets[i]), (size_t)bytes);
        if (rest.begin < rest.end) {
            const int64_t outside = gp_length(gp_tile_take_run(t, &rest, true));
            memcpy(out, from.fill, (size_t)(outside * bytes));
            out += outside * bytes;
        }
    }
}

static void nearest_row(const gp_warp_tile *t, const source *from, int first, char *out) {
    const int64_t bytes = t->plan->inner * gp_dtype_size(t->task->step->store.dtype);
    if (!from->offsets) {
        for (int i = first; i < first + gp_length(t->strip[GP_X]); i++, out += bytes) {
            const void *pixel = from->fill;
            if (gp_tile_in_bounds(t, i))
                pixel =
                    gp_work_input(t->task->work, t->task->step,
                                  gp_tile_input(t, gp_tile_tap(t, GP_X, i), gp_tile_tap(t, GP_Y, i),
                                                gp_tile_tap(t, GP_Z, i)));
            memcpy(out, pixel, (size_t)bytes);
        }
    } else if (bytes == 1) {
        copy_row(1, t, *from, first, out);
    } else if (bytes == 2) {
        copy_row(2, t, *from, first, out);
    } else if (bytes == 3) {
        copy_row(3, t, *from, first, out);
    } else if (bytes == 4) {
        copy_row(4, t, *from, first, out);
    } else {
        copy_row(bytes, t, *from, first, out);
    }
}

void gp_nearest_fill(const gp_warp_tile *t, void *out, int64_t pixels) {
    const int64_t size = gp_dtype_size(t->task->step->store.dtype);
    gp_repeat(memcpy(out, &t->plan->raw_fill, (size_t)size), size, pixels * t->plan->inner * size);
}

void gp_nearest_strip(gp_warp_tile *t) {
    if (t->cover != GP_ALL_INSIDE)
        gp_nearest_fill(t, t->values, gp_length(t->strip[GP_X]));
    const source from = source_of(t);
    int first = 0;
    for (int64_t z = t->strip[GP_Z].begin; z < t->strip[GP_Z].end; z++) {
        for (int64_t y = t->strip[GP_Y].begin; y < t->strip[GP_Y].end; y++) {
            nearest_row(t, &from, first, gp_tile_output(t, y, z));
            first += (int)gp_length(t->strip[GP_X]);
        }
    }
}
