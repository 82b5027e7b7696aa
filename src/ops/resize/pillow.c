/* Pillow finds its positions in float64, and they decide windows and ties. So each is worked out
 * here by the same operations in the same order, and not exactly as in filter.c. */
#include "src/ops/resize/pillow.h"

#include "src/ops/common/planning.h"
#include "src/ops/resize/pass.h"

#include <inttypes.h>
#include <stdlib.h>

int gp_pillow_check(const gp_desc *in, const gp_resize_axis *axes, int count, gp_error *err) {
    if (in->dtype != GP_U8 || count != 2 || gp_desc_length(in, 'c') > 4)
        return GP_FAIL(err, GP_EDATA,
                       "--like is for 8-bit pictures of up to 4 channels, not %s %s of shape %s",
                       gp_dtype_names[in->dtype], in->layout, gp_desc_shape_text(in).text);
    for (int i = 0; i < count; i++) {
        if (gp_max(axes[i].sampling.in, axes[i].sampling.out) > GP_MOST_BYTE_SIDE)
            return GP_FAIL(err, GP_EDATA, "--like takes sides of up to %d", GP_MOST_BYTE_SIDE);
    }
    return GP_OK;
}

static double scale_of(const gp_sampling *sampling) {
    return (double)sampling->in / (double)sampling->out;
}

/* Each position is the last one plus a step, so the roundings add up. */
static int64_t *nearest_indices(const gp_resize_axis *axis, gp_error *err) {
    int64_t *indices = gp_plan_table(gp_length(axis->canvas), sizeof *indices, err);
    const double step = scale_of(&axis->sampling);
    double position = step / 2;
    for (int64_t o = 0; indices && o < axis->canvas.end; o++) {
        if (o >= axis->canvas.begin)
            indices[o - axis->canvas.begin] = gp_min((int64_t)position, axis->sampling.in - 1);
        position += step;
    }
    return indices;
}

static int plan_nearest(const gp_resize_axis axes[2], gp_plan *plan, gp_error *err) {
    int64_t *tables[2] = {nearest_indices(&axes[GP_X], err), nearest_indices(&axes[GP_Y], err)};
    gp_pick picks[GP_MAX_RANK] = {0};
    for (int i = 0; i < 2; i++)
        picks[axes[i].index] = (gp_pick){gp_length(axes[i].canvas), tables[i]};
    const int rc = tables[0] && tables[1] ? gp_plan_pick(plan, picks, NULL, err) : GP_EMEMORY;
    free(tables[0]);
    free(tables[1]);
    return rc;
}

typedef struct sampler {
    gp_filter filter;
    int64_t in;
    double scale, widening, radius;
} sampler;

/* An axis that keeps its length is not filtered at all. */
static sampler sampler_of(const gp_filter *filter, const gp_sampling *sampling) {
    sampler s = {*filter, sampling->in, .scale = scale_of(sampling)};
    if (sampling->in == sampling->out)
        s.filter.kind = GP_FILTER_BOX;
    s.widening = fmax(s.scale, 1);
    s.radius = gp_filter_diameter(s.filter.kind) / 2.0;
    return s;
}

static double centre_of(const sampler *s, int64_t output) {
    return ((double)output + 0.5) * s->scale;
}

static gp_range window_of(const sampler *s, int64_t output) {
    const double reach = s->radius * s->widening;
    return (gp_range){gp_max((int64_t)(centre_of(s, output) - reach + 0.5), 0),
                      gp_min((int64_t)(centre_of(s, output) + reach + 0.5), s->in)};
}

static void weigh(const sampler *s, int64_t output, double *exact, int32_t *weights) {
    const gp_range window = window_of(s, output);
    const double narrowing = 1 / s->widening;
    double total = 0;
    for (int64_t t = 0; t < gp_length(window); t++) {
        const double x = ((double)(window.begin + t) - centre_of(s, output) + 0.5) * narrowing;
        exact[t] = x > -s->radius && x <= s->radius ? gp_filter_weight(&s->filter, fabs(x)) : 0;
        total += exact[t];
    }
    for (int64_t t = 0; total != 0 && t < gp_length(window); t++)
        weights[t] = (int32_t)(exact[t] / total * (1 << GP_BYTE_WEIGHT_BITS) +
                               copysign(0.5, exact[t] / total));
}

static int64_t count_taps(const sampler *s, gp_range outputs) {
    int64_t taps = 1;
    for (int64_t o = outputs.begin; o < outputs.end; o++)
        taps = gp_max(taps, gp_length(window_of(s, o)));
    return taps;
}

static int tabulate(const gp_filter *filter, const gp_resize_axis *from, gp_axis *axis,
                    gp_error *err) {
    const sampler s = sampler_of(filter, &from->sampling);
    *axis = (gp_axis){s.in, gp_length(from->canvas), .taps = count_taps(&s, from->canvas)};
    double *exact = NULL;
    if (!(axis->first = gp_plan_table(axis->out, sizeof *axis->first, err)) ||
        !(axis->byte_weights =
              gp_plan_table(axis->out, (size_t)axis->taps * sizeof(int32_t), err)) ||
        !(exact = gp_plan_table(axis->taps, sizeof *exact, err)))
        return GP_EMEMORY;
    for (int64_t o = 0; o < axis->out; o++) {
        const int64_t begin = window_of(&s, from->canvas.begin + o).begin;
        axis->first[o] = gp_min(begin, s.in - axis->taps);
        weigh(&s, from->canvas.begin + o, exact,
              axis->byte_weights + o * axis->taps + begin - axis->first[o]);
    }
    free(exact);
    return GP_OK;
}

/* `how` has all but the sizes and the tables. */
static int add_step(const gp_filter *filter, const gp_resize_axis axes[2], gp_byte_resample how,
                    gp_plan *plan, gp_error *err) {
    gp_desc out = plan->out;
    for (int i = 0; i < 2; i++)
        out.shape[gp_desc_axis(&out, "wh"[i])] = gp_length(axes[i].canvas);
    how.base.inner = gp_op_inner(&out);
    gp_step *step;
    int rc = gp_plan_add(plan, GP_STEP_BYTE_RESAMPLE, &out,
                         gp_length(axes[GP_X].canvas) * how.base.inner, &step, err);
    if (rc < 0)
        return rc;
    how.base.images = step->rows / gp_length(axes[GP_Y].canvas);
    step->byte_resample = how;
    rc = tabulate(filter, &axes[GP_X], &step->byte_resample.base.x, err);
    return rc < 0 ? rc : tabulate(filter, &axes[GP_Y], &step->byte_resample.base.y, err);
}

static int64_t lost_by(const gp_resize_axis *axis) {
    return axis->sampling.in - axis->sampling.out;
}

int gp_pillow_plan(const gp_filter *filter, const gp_resize_axis axes[2], gp_plan *plan,
                   gp_error *err) {
    if (filter->kind == GP_FILTER_NEAREST)
        return plan_nearest(axes, plan, err);
    const bool alpha = plan->out.meaning.alpha;
    const bool y_first = lost_by(&axes[GP_Y]) > gp_max(2 * lost_by(&axes[GP_X]), 0);
    const int later = y_first ? GP_X : GP_Y;
    const sampler second = sampler_of(filter, &axes[later].sampling);
    int rc = gp_op_working_layout(plan, 2, err);
    if (rc < 0 || count_taps(&second, axes[later].canvas) <= GP_MOST_SECOND_TAPS)
        return rc < 0 ? rc
                      : add_step(filter, axes,
                                 (gp_byte_resample){{.y_first = y_first}, alpha, alpha}, plan, err);

    /* Only a first pass can have so many taps, so each axis gets a step of its own. */
    gp_resize_axis part[2] = {axes[GP_X], axes[GP_Y]};
    part[later] = gp_resize_whole_axis(axes[later].sampling.in);
    rc = add_step(filter, part, (gp_byte_resample){{.y_first = y_first}, alpha, false}, plan, err);
    part[later] = axes[later];
    part[1 - later] = gp_resize_whole_axis(gp_length(axes[1 - later].canvas));
    return rc < 0 ? rc
                  : add_step(filter, part, (gp_byte_resample){{.y_first = !y_first}, false, alpha},
                             plan, err);
}
