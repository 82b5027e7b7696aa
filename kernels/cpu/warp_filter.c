/* Interpolating a tile: the box of inputs under it becomes a field of floats that needs no border.
 */
#include "kernels/cpu/warp_tile.h"

enum { SPARSE = 256 }; /* inputs to an output, beyond which a box is not worth decoding */

/* Decodes a box of the extended input, densely. */
static void stage(const gp_warp_tile *t, const gp_range *box, float *out) {
    const int64_t pitch = gp_length(box[GP_X]) * t->plan->inner;
    for (int64_t z = box[GP_Z].begin; z < box[GP_Z].end; z++) {
        for (int64_t y = box[GP_Y].begin; y < box[GP_Y].end; y++, out += pitch)
            gp_cpu_extend_row(t->task, &t->all->border, gp_tile_input(t, 0, y, z), box[GP_X], out);
    }
}

static gp_field field_of(const gp_warp_tile *t, const float *samples, int64_t pitch,
                         int64_t slice) {
    const int32_t *least = t->points.least;
    return (gp_field){samples,
                      {least[GP_X], least[GP_Y], least[GP_Z]},
                      {(int32_t)t->plan->inner, (int32_t)pitch, (int32_t)slice}};
}

/* Float32 input is its own field, away from the edges. */
static bool find_plain_field(const gp_warp_tile *t, gp_field *field) {
    const gp_step *step = t->task->step;
    const gp_range *box = t->inputs;
    if (step->decode.dtype != GP_F32 || step->decode.alpha || !gp_tile_needs_no_border(t))
        return false;
    const int64_t first = gp_tile_input(t, box[GP_X].begin, box[GP_Y].begin, box[GP_Z].begin);
    const int64_t end =
        gp_tile_input(t, box[GP_X].end - 1, box[GP_Y].end - 1, box[GP_Z].end - 1) + t->plan->inner;
    *field = field_of(t, gp_work_input(t->task->work, step, first), t->all->strides[GP_Y],
                      t->all->strides[GP_Z]);
    return end + GP_FIELD_OVERREAD <= t->all->readable && end - first <= INT32_MAX;
}

static bool stage_field(const gp_warp_tile *t, gp_field *field) {
    gp_range box[] = {t->inputs[GP_X], t->inputs[GP_Y], t->inputs[GP_Z]};
    /* Whole vectors decode faster than a row's last few samples. */
    const int64_t wider = box[GP_X].begin + gp_round_up(gp_length(box[GP_X]), t->task->dsp->lanes);
    if (wider <= t->plan->in[GP_X] && t->plan->inner <= 4)
        box[GP_X].end = wider;
    const int64_t pitch = gp_length(box[GP_X]) * t->plan->inner;
    const double samples =
        (double)pitch * (double)gp_length(box[GP_Y]) * (double)gp_length(box[GP_Z]);
    if (samples > (double)gp_min(t->all->field_room - GP_FIELD_OVERREAD,
                                 t->points.count * t->plan->inner * SPARSE))
        return false;
    stage(t, box, t->field);
    *field = field_of(t, t->field, pitch, pitch * gp_length(box[GP_Y]));
    return true;
}

/* Where the points lie far apart, each gets a patch of its own taps, a vector's worth at a time. */
static void interpolate_scattered(const gp_warp_tile *t) {
    const gp_warp *plan = t->plan;
    const int32_t pitch = (int32_t)(plan->taps * plan->inner);
    const int32_t patch = (int32_t)gp_warp_patch_samples(plan);
    const gp_field field = {t->field, {0}, {(int32_t)plan->inner, pitch, pitch * plan->taps}};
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
                stage(t, box, t->field + (int64_t)k * patch);
        }
        t->task->dsp->interpolate(plan, &some, &field, t->values + i * plan->inner);
    }
}

static void fill_outside(const gp_warp_tile *t) {
    const gp_row_border *border = &t->all->border;
    if (t->cover == GP_NONE_INSIDE) {
        gp_cpu_extend_row(t->task, border, -1, (gp_range){0, t->points.count}, t->values);
        return;
    }
    for (int i = 0; i < t->points.count; i++) {
        int end = i;
        while (end < t->points.count && !gp_tile_in_bounds(t, end))
            end++;
        if (end > i)
            gp_cpu_extend_row(t->task, border, -1, (gp_range){i, end},
                              t->values + i * border->inner);
        i = end;
    }
}

void gp_filter_tile(const gp_warp_tile *t, char *out) {
    const gp_step *step = t->task->step;
    gp_field field;
    if (t->cover != GP_NONE_INSIDE) {
        if (find_plain_field(t, &field) || stage_field(t, &field))
            t->task->dsp->interpolate(t->plan, &t->points, &field, t->values);
        else
            interpolate_scattered(t);
    }
    if (t->cover != GP_ALL_INSIDE)
        fill_outside(t);
    /* All of an image's pixels have the same gains. */
    const int64_t image = gp_tile_output_row(t, 0, 0) * step->row_samples;
    t->task->dsp->encode(&step->encode, out, t->values, image, t->points.count * t->plan->inner);
}
