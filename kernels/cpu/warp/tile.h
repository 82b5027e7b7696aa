/* One tile of a warp's outputs on the CPU. */
#ifndef GP_KERNELS_CPU_WARP_TILE_H
#define GP_KERNELS_CPU_WARP_TILE_H

#include "kernels/cpu/common/extend.h"
#include "kernels/math/warp.h"
#include "kernels/steps/warp.h"

/* The same for every task in a box of outputs. */
typedef struct gp_warp_tiling {
    gp_box box;
    int sides[GP_MAX_SPATIAL];
    gp_range tiles[GP_MAX_SPATIAL];
    int64_t count, per_task;
    int64_t point_room, field_room, value_room; /* in words */
    int64_t strides[GP_MAX_SPATIAL + 1];        /* of the input's axes and images */
    int64_t readable;                           /* the end of the input that the work holds */
    gp_ramp ramps[GP_MAX_SPATIAL];
    gp_row_border border;
    bool in_place; /* tiles that need no border are interpolated straight from the input */
    bool cached; /* The image is so small that prefetching whole tiles costs more than it saves. */
    bool sparse; /* as in gp_field */
} gp_warp_tiling;

typedef struct gp_warp_tile {
    const gp_cpu_task *task;
    const gp_warp *plan;
    const gp_warp_tiling *all;
    int64_t image;
    gp_range outputs[GP_MAX_SPATIAL], inputs[GP_MAX_SPATIAL];
    int64_t drift[GP_MAX_SPATIAL]; /* of the inputs, since the tile before */
    gp_range unfilled; /* Along x: tiles beyond the bounds are filled together, in long rows. */
    bool prefetched;
    bool in_place; /* the field is the input, and interpolating prefetches it */
    gp_coverage cover;
    gp_field field; /* without samples if the points lie too far apart for one */
    float *staged;

    /* The strip in hand: a few of the tile's rows, whose points stay in the first-level cache. */
    gp_range strip[GP_MAX_SPATIAL];
    gp_points points;
    uint8_t *outside; /* 0 or 1 */
    float *values;
} gp_warp_tile;

/* The axis along which strips follow each other. */
static inline int gp_tile_slowest(const gp_warp_tile *t) {
    return t->plan->axes == 3 ? GP_Z : GP_Y;
}

static inline int64_t gp_tile_tap(const gp_warp_tile *t, int axis, int i) {
    return axis < t->plan->axes ? t->points.base[axis] + t->points.whole[axis][i] : 0;
}

static inline bool gp_tile_in_bounds(const gp_warp_tile *t, int i) {
    return t->cover == GP_ALL_INSIDE || !t->outside[i];
}

/* Takes the points at the start of `rest` that are outside, or that are not. */
static inline gp_range gp_tile_take_run(const gp_warp_tile *t, gp_range *rest, bool outside) {
    const uint8_t *other = memchr(t->outside + rest->begin, !outside, (size_t)gp_length(*rest));
    const gp_range run = {rest->begin, other ? other - t->outside : rest->end};
    rest->begin = run.end;
    return run;
}

static inline bool gp_tile_needs_no_border(const gp_warp_tile *t) {
    bool inside = true;
    for (int axis = 0; axis < t->plan->axes; axis++)
        inside &= t->inputs[axis].begin >= 0 && t->inputs[axis].end <= t->plan->in[axis];
    return inside;
}

/* The index of a pixel's first sample, or -1 for the constant. */
static inline int64_t gp_tile_input(const gp_warp_tile *t, int64_t x, int64_t y, int64_t z) {
    const int64_t at[] = {x, y, z};
    int64_t index = t->image * t->all->strides[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t found = gp_border_find(t->plan->border, at[axis], t->plan->in[axis]).index;
        if (found < 0)
            return -1;
        index += found * t->all->strides[axis];
    }
    return index;
}

static inline int64_t gp_warp_patch_samples(const gp_warp *plan) {
    return plan->inner * plan->taps * gp_warp_taps(plan, GP_Y) * gp_warp_taps(plan, GP_Z);
}

static inline int64_t gp_tile_output_row(const gp_warp_tile *t, int64_t y, int64_t z) {
    return (t->image * t->plan->out[GP_Z] + z) * t->plan->out[GP_Y] + y;
}

static inline char *gp_tile_output(const gp_warp_tile *t, int64_t y, int64_t z) {
    return gp_cpu_output_at(t->task, gp_tile_output_row(t, y, z) * t->task->step->row_samples +
                                         t->outputs[GP_X].begin * t->plan->inner);
}

/* For one tap. The first writes pixels that lie out of bounds. */
void gp_nearest_fill(const gp_warp_tile *t, void *out, int64_t pixels);
void gp_nearest_strip(gp_warp_tile *t);

/* For more. The second sets the field. */
void gp_filter_fill(const gp_warp_tile *t, void *out, int64_t pixels);
void gp_filter_start(gp_warp_tile *t);
void gp_filter_strip(gp_warp_tile *t);

/* Does the same strip, which is a whole tile, of each of these flat images. False, with nothing
 * done, if the points lie too far apart. */
bool gp_filter_series(gp_warp_tile *t, gp_range images);

#endif
