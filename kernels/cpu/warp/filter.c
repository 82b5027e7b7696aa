/* Interpolating a tile of a warp. Input of float32 without alpha is read where it lies, and so are
 * most u8, u16 and i16 images under the linear filter. Each vector of points then prefetches for
 * the next strip of the tile.
 *
 * Otherwise the box of inputs under the tile is first loaded into a field of floats that needs no
 * border, while the next tile's box is prefetched. */
#include "kernels/cpu/warp/tile.h"

enum { SPARSE = 256 }; /* inputs to an output, beyond which a box is not worth loading */

/* Loads a box of the extended input, densely. */
static void stage(const gp_warp_tile *t, const gp_range *box, float *out) {
    const int64_t pitch = gp_length(box[GP_X]) * t->plan->inner;
    for (int64_t z = box[GP_Z].begin; z < box[GP_Z].end; z++) {
        for (int64_t y = box[GP_Y].begin; y < box[GP_Y].end; y++, out += pitch)
            gp_cpu_extend_row(t->task, &t->all->border, gp_tile_input(t, 0, y, z), box[GP_X], out);
    }
}

/* Its corner is left to each strip. */
static gp_field field_of(const gp_warp_tile *t, const void *samples, int64_t pitch, int64_t slice) {
    return (gp_field){.samples = samples,
                      .strides = {(int32_t)t->plan->inner, (int32_t)pitch, (int32_t)slice},
                      .load = {.dtype = GP_F32}};
}

static bool find_field_in_place(const gp_warp_tile *t, gp_field *field) {
    const gp_step *step = t->task->step;
    const gp_range *box = t->inputs;
    if (!t->all->in_place || !gp_tile_needs_no_border(t))
        return false;
    const int64_t first = gp_tile_input(t, box[GP_X].begin, box[GP_Y].begin, box[GP_Z].begin);
    const int64_t end =
        gp_tile_input(t, box[GP_X].end - 1, box[GP_Y].end - 1, box[GP_Z].end - 1) + t->plan->inner;
    const int64_t size = gp_dtype_size(step->load.dtype);
    *field = field_of(t, gp_work_input(t->task->work, step, first), t->all->strides[GP_Y],
                      t->all->strides[GP_Z]);
    field->load = step->load;
    field->sparse = t->all->sparse;
    return end + GP_FIELD_OVERREAD / size <= t->all->readable && (end - first) * size <= INT32_MAX;
}

static bool stage_field(const gp_warp_tile *t, gp_field *field) {
    const gp_range *box = t->inputs;
    const int64_t outputs =
        gp_length(t->outputs[GP_X]) * gp_length(t->outputs[GP_Y]) * gp_length(t->outputs[GP_Z]);
    const int64_t pitch = gp_length(box[GP_X]) * t->plan->inner;
    const double samples =
        (double)pitch * (double)gp_length(box[GP_Y]) * (double)gp_length(box[GP_Z]);
    if (samples >
        (double)gp_min(t->all->field_room - GP_FIELD_OVERREAD, outputs * t->plan->inner * SPARSE))
        return false;
    stage(t, box, t->staged);
    *field = field_of(t, t->staged, pitch, pitch * gp_length(box[GP_Y]));
    return true;
}

/* Where the points lie far apart, each gets a patch of its own taps, a vector's worth at a time. */
static void interpolate_scattered(const gp_warp_tile *t) {
    const gp_warp *plan = t->plan;
    const int32_t pitch = (int32_t)(plan->taps * plan->inner);
    const int32_t patch = (int32_t)gp_warp_patch_samples(plan);
    const gp_field field = field_of(t, t->staged, pitch, (int64_t)pitch * plan->taps);
    int32_t along_x[GP_MAX_LANES] = {0};
    int32_t zeros[GP_MAX_LANES] = {0};
    for (int i = 0; i < t->points.count; i += GP_MAX_LANES) {
        gp_points some = {(int)gp_min(GP_MAX_LANES, t->points.count - i),
                          .whole = {along_x, zeros, zeros}};
        for (int k = 0; k < some.count; k++) {
            gp_range box[GP_MAX_SPATIAL];
            for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
                box[axis].begin = gp_tile_tap(t, axis, i + k);
                box[axis].end = box[axis].begin + gp_warp_taps(plan, axis);
                some.fraction[axis] = t->points.fraction[axis] + i;
            }
            along_x[k] = k * (int32_t)(patch / plan->inner);
            if (gp_tile_in_bounds(t, i + k))
                stage(t, box, t->staged + (int64_t)k * patch);
        }
        t->task->dsp->interpolate(plan, &some, &field, t->values + i * plan->inner);
    }
}

static void fill_outside(const gp_warp_tile *t) {
    for (gp_range rest = {0, t->points.count}; rest.begin < rest.end;) {
        gp_tile_take_run(t, &rest, false);
        const gp_range run = gp_tile_take_run(t, &rest, true);
        gp_fill_row(&t->all->border, t->values + run.begin * t->plan->inner, gp_length(run));
    }
}

void gp_filter_start(gp_warp_tile *t) {
    t->in_place = find_field_in_place(t, &t->field);
    if (!t->in_place && !stage_field(t, &t->field))
        t->field.samples = NULL;
}

static void store(const gp_warp_tile *t, void *out, float *values, int64_t count) {
    const gp_step *step = t->task->step;
    /* All of an image's pixels have the same gains. */
    const int64_t image = gp_tile_output_row(t, 0, 0) * step->row_samples;
    t->task->dsp->store(&step->store, out, values, image, count);
}

void gp_filter_fill(const gp_warp_tile *t, void *out, int64_t pixels) {
    gp_fill_row(&t->all->border, t->values, pixels);
    store(t, out, t->values, pixels * t->plan->inner);
}

static void store_strip(const gp_warp_tile *t) {
    const gp_step *step = t->task->step;
    const gp_range rows = t->strip[GP_Y];
    const int64_t row = gp_length(t->strip[GP_X]) * t->plan->inner;
    const int64_t together = row == step->row_samples ? gp_length(rows) : 1;
    float *values = t->values;
    for (int64_t z = t->strip[GP_Z].begin; z < t->strip[GP_Z].end; z++) {
        for (int64_t y = rows.begin; y < rows.end; y += together, values += together * row)
            store(t, gp_tile_output(t, y, z), values, together * row);
    }
}

/* Bytes from this strip's inputs to the next one's, which may begin the next tile. */
static int64_t next_strip(const gp_warp_tile *t) {
    const int slowest = gp_tile_slowest(t);
    const gp_range strip = t->strip[slowest];
    const bool last = strip.end == t->outputs[slowest].end;
    const int64_t layers = (last ? t->outputs[slowest].begin : strip.end) - strip.begin;
    uint64_t samples = 0; /* may wrap, since it is only a hint */
    for (int axis = 0; axis < t->plan->axes; axis++) {
        const int64_t shift =
            (t->plan->steps[axis][slowest] * layers >> 32) + (last ? t->drift[axis] : 0);
        samples += (uint64_t)shift * (uint64_t)t->all->strides[axis];
    }
    return (int64_t)(samples * (uint64_t)gp_dtype_size(t->task->step->load.dtype));
}

static void place_field(gp_warp_tile *t) {
    for (int axis = 0; axis < t->plan->axes; axis++)
        t->field.corner[axis] = (int32_t)(t->inputs[axis].begin - t->points.base[axis]);
}

void gp_filter_strip(gp_warp_tile *t) {
    if (t->in_place)
        t->field.ahead = next_strip(t);
    if (t->field.samples) {
        place_field(t);
        t->task->dsp->interpolate(t->plan, &t->points, &t->field, t->values);
    } else {
        interpolate_scattered(t);
    }
    if (t->cover != GP_ALL_INSIDE)
        fill_outside(t);
    store_strip(t);
}

/* A constant border is still there from the image before. */
static void stage_again(const gp_warp_tile *t) {
    const gp_warp *plan = t->plan;
    const gp_range *box = t->inputs;
    if (plan->border != GP_BORDER_CONSTANT) {
        stage(t, box, t->staged);
        return;
    }
    const gp_range x = {gp_max(box[GP_X].begin, 0), gp_min(box[GP_X].end, plan->in[GP_X])};
    const gp_range rows = {gp_max(box[GP_Y].begin, 0), gp_min(box[GP_Y].end, plan->in[GP_Y])};
    const int64_t first = t->image * t->all->strides[GP_MAX_SPATIAL] + x.begin * plan->inner;
    for (int64_t y = rows.begin; y < rows.end && x.begin < x.end; y++)
        t->task->dsp->load(
            &t->task->step->load,
            t->staged + (y - box[GP_Y].begin) * t->field.strides[GP_Y] +
                (x.begin - box[GP_X].begin) * plan->inner,
            gp_work_input(t->task->work, t->task->step, first + y * t->all->strides[GP_Y]),
            gp_length(x) * plan->inner);
}

bool gp_filter_series(gp_warp_tile *t, gp_range images) {
    t->image = images.begin;
    if (!stage_field(t, &t->field))
        return false;
    place_field(t);
    /* A flat image has no use for this axis, so it lists the points that lie outside. */
    int32_t *outside = t->points.whole[GP_Z];
    int count = 0;
    for (int i = 0; i < t->points.count; i++) {
        outside[count] = i * (int32_t)t->plan->inner;
        count += !gp_tile_in_bounds(t, i);
    }
    const gp_row_border border = t->all->border;
    for (; t->image < images.end; t->image++) {
        stage_again(t);
        t->task->dsp->interpolate(t->plan, &t->points, &t->field, t->values);
        for (int64_t c = 0; c < border.inner; c++) {
            const float fill = c == border.alpha - 1 ? border.alpha_fill : border.fill;
            for (int i = 0; i < count; i++)
                t->values[outside[i] + c] = fill;
        }
        store_strip(t);
    }
    return true;
}
