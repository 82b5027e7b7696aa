/* GP_STEP_WARP on the CPU. For each tile of outputs it finds their positions, makes the box of
 * inputs under them into a field of floats that needs no border, and interpolates in that. */
#include "kernels/warp.h"
#include "kernels/cpu/extend.h"
#include "kernels/math/warp.h"

enum {
    TILE_PIXELS = 4096,
    TILE_SAMPLES = 16 << 10,
    FIELD_SAMPLES = 96 << 10, /* stays in the second-level cache */
    SPARSE = 256,             /* samples to an output, beyond which a box is not worth decoding */
    TASK_SAMPLES = 32 << 10,
    OVERREAD = 3,
    CACHE_LINE = 64,
    SECOND_LEVEL = 2,      /* as __builtin_prefetch counts */
    WORTH_PREFETCHING = 8, /* input pixels to an output */
};

/* The same for every task in a box of outputs. */
typedef struct tiling {
    gp_box box;
    int sides[GP_MAX_SPATIAL];
    gp_range tiles[GP_MAX_SPATIAL];
    int64_t count, per_task;
    int64_t point_room, field_room, value_room; /* in words */
    int64_t strides[GP_MAX_SPATIAL + 1];        /* of the input's axes and images */
    int64_t readable;                           /* the end of the input that the work holds */
    gp_row_border border;
} tiling;

/* Of a tile's points, within the bounds. */
typedef enum coverage { ALL_INSIDE, SOME_INSIDE, NONE_INSIDE } coverage;

typedef struct tile {
    const gp_cpu_task *task;
    const gp_warp *plan;
    const tiling *all;
    int64_t image;
    gp_range outputs[GP_MAX_SPATIAL], inputs[GP_MAX_SPATIAL];
    gp_points points;
    coverage cover;
    int32_t *outside;
    float *field, *values;
} tile;

static int64_t length_of(gp_range range) {
    return range.end - range.begin;
}

static int64_t first_tap(const tile *t, int axis, int i) {
    return axis < t->plan->axes ? t->points.base[axis] + t->points.whole[axis][i] : 0;
}

/* Sets `outside` for each point. */
static void check_bounds(const tile *t) {
    const gp_points points = t->points;
    int32_t *restrict outside = memset(t->outside, 0, (size_t)points.count * sizeof *outside);
    for (int axis = 0; axis < t->plan->axes; axis++) {
        const gp_range bounds = t->plan->bounds[axis];
        const int32_t begin =
            (int32_t)gp_clamp(bounds.begin - 2 * points.base[axis], INT32_MIN, INT32_MAX);
        const int32_t end =
            (int32_t)gp_clamp(bounds.end - 2 * points.base[axis], INT32_MIN, INT32_MAX);
        for (int i = 0; i < points.count; i++) {
            const int32_t halves =
                2 * points.whole[axis][i] + (int32_t)(points.fraction[axis][i] >> 31);
            outside[i] |= (halves < begin) | (halves >= end);
        }
    }
}

static bool in_bounds(const tile *t, int i) {
    return t->cover == ALL_INSIDE || (t->cover == SOME_INSIDE && !t->outside[i]);
}

static coverage bounds_cover(const tile *t) {
    coverage found = ALL_INSIDE;
    for (int axis = 0; axis < t->plan->axes; axis++) {
        const gp_range bounds = t->plan->bounds[axis];
        const gp_range halves = {2 * t->inputs[axis].begin,
                                 2 * (t->inputs[axis].end - t->plan->taps + 1)};
        if (halves.end <= bounds.begin || halves.begin >= bounds.end)
            return NONE_INSIDE;
        if (halves.begin < bounds.begin || halves.end > bounds.end)
            found = SOME_INSIDE;
    }
    return found;
}

static bool needs_no_border(const tile *t) {
    bool inside = true;
    for (int axis = 0; axis < t->plan->axes; axis++)
        inside &= t->inputs[axis].begin >= 0 && t->inputs[axis].end <= t->plan->in[axis];
    return inside;
}

/* The index of a pixel's first sample, or -1 for the constant. */
static int64_t pixel_index(const tile *t, int64_t x, int64_t y, int64_t z) {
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

/* Decodes a box of the extended input, densely. */
static void stage(const tile *t, const gp_range *box, float *out) {
    const int64_t pitch = length_of(box[GP_X]) * t->plan->inner;
    for (int64_t z = box[GP_Z].begin; z < box[GP_Z].end; z++) {
        for (int64_t y = box[GP_Y].begin; y < box[GP_Y].end; y++, out += pitch)
            gp_cpu_extend_row(t->task, &t->all->border, pixel_index(t, 0, y, z), box[GP_X], out);
    }
}

static gp_field field_of(const tile *t, const float *samples, int64_t pitch, int64_t slice) {
    const int32_t *least = t->points.least;
    return (gp_field){samples,
                      {least[GP_X], least[GP_Y], least[GP_Z]},
                      {(int32_t)t->plan->inner, (int32_t)pitch, (int32_t)slice}};
}

/* Float32 input is its own field, away from the edges. */
static bool find_plain_field(const tile *t, gp_field *field) {
    const gp_step *step = t->task->step;
    const gp_range *box = t->inputs;
    if (step->decode.dtype != GP_F32 || step->decode.alpha || !needs_no_border(t))
        return false;
    const int64_t first = pixel_index(t, box[GP_X].begin, box[GP_Y].begin, box[GP_Z].begin);
    const int64_t end =
        pixel_index(t, box[GP_X].end - 1, box[GP_Y].end - 1, box[GP_Z].end - 1) + t->plan->inner;
    *field = field_of(t, gp_work_input(t->task->work, step, first), t->all->strides[GP_Y],
                      t->all->strides[GP_Z]);
    return end + OVERREAD <= t->all->readable && end - first <= INT32_MAX;
}

static bool stage_field(const tile *t, gp_field *field) {
    gp_range box[] = {t->inputs[GP_X], t->inputs[GP_Y], t->inputs[GP_Z]};
    /* Whole vectors decode faster than a row's last few samples. */
    const int64_t wider = box[GP_X].begin + gp_round_up(length_of(box[GP_X]), t->task->dsp->lanes);
    if (wider <= t->plan->in[GP_X] && t->plan->inner <= 4)
        box[GP_X].end = wider;
    const int64_t pitch = length_of(box[GP_X]) * t->plan->inner;
    const double samples =
        (double)pitch * (double)length_of(box[GP_Y]) * (double)length_of(box[GP_Z]);
    if (samples >
        (double)gp_min(t->all->field_room - OVERREAD, t->points.count * t->plan->inner * SPARSE))
        return false;
    stage(t, box, t->field);
    *field = field_of(t, t->field, pitch, pitch * length_of(box[GP_Y]));
    return true;
}

static int64_t patch_samples(const gp_warp *plan) {
    return plan->inner * plan->taps * gp_warp_taps(plan, GP_Y) * gp_warp_taps(plan, GP_Z);
}

/* Where the points lie far apart, each gets a patch of its own taps, a vector's worth at a time. */
static void interpolate_scattered(const tile *t) {
    const gp_warp *plan = t->plan;
    const int32_t pitch = (int32_t)(plan->taps * plan->inner);
    const int32_t patch = (int32_t)patch_samples(plan);
    const gp_field field = {t->field, {0}, {(int32_t)plan->inner, pitch, pitch * plan->taps}};
    int32_t along_x[2 * GP_MAX_LANES] = {0};
    int32_t zeros[2 * GP_MAX_LANES] = {0};
    for (int i = 0; i < t->points.count; i += GP_MAX_LANES) {
        gp_points some = {(int)gp_min(GP_MAX_LANES, t->points.count - i),
                          .whole = {along_x, zeros, zeros}};
        for (int k = 0; k < some.count; k++) {
            gp_range box[GP_MAX_SPATIAL];
            for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
                box[axis].begin = first_tap(t, axis, i + k);
                box[axis].end = box[axis].begin + gp_warp_taps(plan, axis);
                some.fraction[axis] = t->points.fraction[axis] + i;
            }
            along_x[k] = k * (int32_t)(patch / plan->inner);
            if (in_bounds(t, i + k))
                stage(t, box, t->field + (int64_t)k * patch);
        }
        t->task->dsp->interpolate(plan, &some, &field, t->values + i * plan->inner);
    }
}

static void fill_outside(const tile *t) {
    const gp_row_border *border = &t->all->border;
    if (t->cover == NONE_INSIDE) {
        gp_cpu_extend_row(t->task, border, -1, (gp_range){0, t->points.count}, t->values);
        return;
    }
    for (int i = 0; i < t->points.count; i++) {
        int end = i;
        while (end < t->points.count && !in_bounds(t, end))
            end++;
        if (end > i)
            gp_cpu_extend_row(t->task, border, -1, (gp_range){i, end},
                              t->values + i * border->inner);
        i = end;
    }
}

/* Inlined with constant `axes` and `bytes`, which makes each memcpy one move. */
GP_MATH void copy_pixels(int axes, int64_t bytes, const tile *t, const char *fill, char *out) {
    const gp_points points = t->points;
    const gp_work *work = t->task->work;
    const char *in = work->in;
    const int64_t size = bytes / t->plan->inner;
    const int64_t strides[] = {bytes, t->all->strides[GP_Y] * size, t->all->strides[GP_Z] * size};
    const int64_t image = (t->image * t->all->strides[GP_MAX_SPATIAL] - work->in_first) * size;
    const bool checked = t->cover != ALL_INSIDE;
    for (int i = 0; i < points.count; i++, out += bytes) {
        if (checked && !in_bounds(t, i)) {
            memcpy(out, fill, (size_t)bytes);
            continue;
        }
        int64_t offset = image;
        for (int axis = 0; axis < axes; axis++)
            offset += (points.base[axis] + points.whole[axis][i]) * strides[axis];
        memcpy(out, in + offset, (size_t)bytes);
    }
}

GP_MATH void copy_tile(int64_t bytes, const tile *t, const char *fill, char *out) {
    if (t->plan->axes == 2)
        copy_pixels(2, bytes, t, fill, out);
    else if (t->plan->axes == 3)
        copy_pixels(3, bytes, t, fill, out);
    else
        copy_pixels(1, bytes, t, fill, out);
}

static void pick_tile(const tile *t, char *out) {
    const gp_step *step = t->task->step;
    const int64_t size = gp_dtype_size(step->encode.dtype);
    const int64_t bytes = t->plan->inner * size;
    /* Where one tap has bounds they are the input's edges, and no border lies within them. */
    if (t->plan->bounds[GP_X].begin < 0 && !needs_no_border(t)) {
        for (int i = 0; i < t->points.count; i++, out += bytes) {
            const int64_t index =
                pixel_index(t, first_tap(t, GP_X, i), first_tap(t, GP_Y, i), first_tap(t, GP_Z, i));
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

static int64_t output_row(const tile *t, int64_t y, int64_t z) {
    return (t->image * t->plan->out[GP_Z] + z) * t->plan->out[GP_Y] + y;
}

static void filter_tile(const tile *t, char *out) {
    const gp_step *step = t->task->step;
    gp_field field;
    if (t->cover != NONE_INSIDE) {
        if (find_plain_field(t, &field) || stage_field(t, &field))
            t->task->dsp->interpolate(t->plan, &t->points, &field, t->values);
        else
            interpolate_scattered(t);
    }
    if (t->cover != ALL_INSIDE)
        fill_outside(t);
    /* All of an image's pixels have the same gains. */
    const int64_t image = output_row(t, 0, 0) * step->row_samples;
    t->task->dsp->encode(&step->encode, out, t->values, image, t->points.count * t->plan->inner);
}

static char *output_at(const tile *t, int64_t z) {
    const gp_step *step = t->task->step;
    char *row = gp_work_output(t->task->work, step, output_row(t, t->outputs[GP_Y].begin, z));
    return row + t->outputs[GP_X].begin * t->plan->inner * gp_dtype_size(step->encode.dtype);
}

/* These rows are too short for the processor to see the pattern, and too many for the first-level
 * cache. */
GP_MATH void prefetch_rows(const char *row, int64_t bytes, int64_t rows, int64_t pitch) {
    for (; rows > 0; rows--, row += pitch) {
        for (int64_t i = -(int64_t)((uintptr_t)row % CACHE_LINE); i < bytes; i += CACHE_LINE)
            __builtin_prefetch(row + i, 0, SECOND_LEVEL);
    }
}

GP_MATH void prefetch(const tile *t) {
    const gp_step *step = t->task->step;
    gp_range box[GP_MAX_SPATIAL];
    double pixels = 1;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        box[axis] = (gp_range){gp_max(t->inputs[axis].begin, 0),
                               gp_min(t->inputs[axis].end, t->plan->in[axis])};
        pixels *= (double)gp_max(length_of(box[axis]), 0);
    }
    const bool worthwhile = pixels > 0 && pixels <= (double)t->points.count * WORTH_PREFETCHING;
    int64_t pixel = t->plan->inner * gp_dtype_size(step->decode.dtype);
    for (int64_t z = box[GP_Z].begin; worthwhile && z < box[GP_Z].end; z++)
        prefetch_rows(
            gp_work_input(t->task->work, step, pixel_index(t, box[GP_X].begin, box[GP_Y].begin, z)),
            length_of(box[GP_X]) * pixel, length_of(box[GP_Y]), t->plan->in[GP_X] * pixel);
    pixel = t->plan->inner * gp_dtype_size(step->encode.dtype);
    for (int64_t z = t->outputs[GP_Z].begin; z < t->outputs[GP_Z].end; z++)
        prefetch_rows(output_at(t, z), length_of(t->outputs[GP_X]) * pixel,
                      length_of(t->outputs[GP_Y]), t->plan->out[GP_X] * pixel);
}

static void warp_tile(tile *t) {
    const gp_step *step = t->task->step;
    t->task->dsp->locate(t->plan, t->outputs, &t->points);
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t base = t->points.base[axis];
        t->inputs[axis] = axis < t->plan->axes
                              ? (gp_range){base + t->points.least[axis],
                                           base + t->points.most[axis] + t->plan->taps}
                              : (gp_range){0, 1};
    }
    t->cover = bounds_cover(t);
    if (t->cover == SOME_INSIDE)
        check_bounds(t);
    prefetch(t);
    char *result = (char *)t->field; /* which is no longer needed by then */
    (t->plan->taps == 1 ? pick_tile : filter_tile)(t, result);
    const int64_t pixel = t->plan->inner * gp_dtype_size(step->encode.dtype);
    const int64_t bytes = length_of(t->outputs[GP_X]) * pixel;
    for (int64_t z = t->outputs[GP_Z].begin; z < t->outputs[GP_Z].end; z++) {
        char *out = output_at(t, z);
        for (int64_t y = 0; y < length_of(t->outputs[GP_Y]); y++, result += bytes)
            memcpy(out + y * t->plan->out[GP_X] * pixel, result, (size_t)bytes);
    }
}

static void warp_tiles(const gp_cpu_task *task) {
    const tiling *all = task->state;
    tile t = {.task = task, .plan = &task->step->warp, .all = all, .field = task->scratch};
    t.values = t.field + all->field_room;
    for (int64_t axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        t.points.whole[axis] = (int32_t *)(t.values + all->value_room) + 2 * axis * all->point_room;
        t.points.fraction[axis] = (uint32_t *)t.points.whole[axis] + all->point_room;
    }
    t.outside = (int32_t *)t.points.fraction[GP_Z] + all->point_room;
    const int64_t first = task->column * all->per_task;
    for (int64_t n = first; n < gp_min(first + all->per_task, all->count); n++) {
        int64_t rest = n;
        for (int axis = 0; axis < GP_MAX_SPATIAL; rest /= length_of(all->tiles[axis++])) {
            const int64_t begin =
                (all->tiles[axis].begin + rest % length_of(all->tiles[axis])) * all->sides[axis];
            t.outputs[axis] =
                (gp_range){gp_max(begin, all->box.along[axis].begin),
                           gp_min(begin + all->sides[axis], all->box.along[axis].end)};
        }
        t.image = all->box.images.begin + rest;
        warp_tile(&t);
    }
}

static int64_t pixels_in(const int *sides) {
    return (int64_t)sides[GP_X] * sides[GP_Y] * sides[GP_Z];
}

static tiling choose_tiling(const gp_step *step, gp_range rows) {
    const gp_warp *plan = &step->warp;
    tiling all = {.strides = {plan->inner},
                  .readable = gp_step_needs(step, rows).end,
                  .border = {plan->border, plan->in[GP_X], plan->inner, gp_warp_alpha(step),
                             plan->fill, plan->alpha_fill}};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        all.strides[axis + 1] = all.strides[axis] * plan->in[axis];
        for (all.sides[axis] = GP_WARP_CELL; all.sides[axis] / 2 >= plan->out[axis];)
            all.sides[axis] /= 2;
    }
    for (bool more = true; more;) {
        const int64_t pixels = pixels_in(all.sides);
        const bool crowded =
            plan->taps > 1 && pixels > GP_WARP_CELL &&
            gp_warp_footprint(plan, all.sides) * (double)plan->inner > FIELD_SAMPLES / 2.0;
        more = (pixels > TILE_PIXELS || pixels * plan->inner > TILE_SAMPLES || crowded) &&
               gp_warp_halve_tile(plan, all.sides);
    }
    const int64_t pixels = pixels_in(all.sides);
    all.per_task = gp_ceil_div(TASK_SAMPLES, pixels * plan->inner);
    all.point_room = gp_row_pitch(pixels + GP_MAX_LANES);
    all.value_room = gp_row_pitch(all.point_room * plan->inner);
    /* The field also holds patches, and then the encoded tile. */
    all.field_room = gp_row_pitch(gp_max(gp_max(FIELD_SAMPLES, 2 * all.value_room),
                                         GP_MAX_LANES * patch_samples(plan) + OVERREAD));
    return all;
}

static int run(gp_device *device, const gp_step *step, void *state, const gp_work *work,
               gp_error *err) {
    tiling all = choose_tiling(step, work->rows);
    gp_cpu_split split = {
        .run = warp_tiles,
        .row_cost = 1,
        .min_rows = step->rows, /* tasks are runs of tiles, and are counted as columns */
        .scratch_bytes =
            (all.field_room + all.value_room + all.point_room * (2 * GP_MAX_SPATIAL + 1)) *
            (int64_t)sizeof(float)};
    int rc = GP_OK;
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;) {
        all.box = gp_take_box(step->warp.out, &rows);
        all.count = length_of(all.box.images);
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
            all.tiles[axis] = gp_warp_tiles(all.box.along[axis], all.sides[axis]);
            all.count *= length_of(all.tiles[axis]);
        }
        split.columns = gp_ceil_div(all.count, all.per_task);
        rc = gp_cpu_run(device, step, &all, work, &split, err);
    }
    return rc;
}

const gp_kernel gp_warp_cpu = {.run = run};
