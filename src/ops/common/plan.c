#include "src/ops/common/plan.h"

#include "kernels/base/budget.h"
#include "kernels/math/sample.h"

#include <inttypes.h>
#include <stdlib.h>

/* A remap's rows take in axes until they are this long, which keeps both of its tables small.
 * They stop short of an axis so long that it would not. */
enum { REMAP_MIN_COLUMNS = 256, REMAP_MANY_COLUMNS = 1 << 16 };

void gp_plan_free(gp_plan *plan) {
    for (int i = 0; i < plan->count; i++)
        gp_step_free(&plan->steps[i]);
    plan->count = 0;
}

gp_branch gp_plan_branch(const gp_plan *plan) {
    return (gp_branch){plan->head, plan->out};
}

void gp_plan_resume(gp_plan *plan, const gp_branch *branch) {
    plan->head = branch->source;
    plan->out = branch->desc;
}

int gp_plan_add(gp_plan *plan, gp_step_kind kind, const gp_desc *out, int64_t row_samples,
                gp_step **step, gp_error *err) {
    if (plan->count == GP_MAX_STEPS)
        return GP_FAIL(err, GP_EDATA, "internal error: a plan has too many steps");
    const int rc = gp_desc_check(out, err);
    if (rc < 0)
        return rc;
    plan->sources[plan->count][0] = plan->head;
    plan->sources[plan->count][1] = GP_FROM_SIDE_FILE;
    *step = &plan->steps[plan->count++];
    plan->head = plan->count;
    memset(*step, 0, sizeof **step); /* an initialiser would clear only the union's first member */
    (*step)->kind = kind;
    (*step)->rows = gp_desc_count(out) / row_samples;
    (*step)->row_samples = row_samples;
    (*step)->load.dtype = plan->out.dtype;
    (*step)->store.dtype = out->dtype;
    plan->out = *out;
    return GP_OK;
}

void *gp_plan_table(int64_t count, size_t item_size, gp_error *err) {
    int64_t bytes;
    if (!gp_size_mul(count, (int64_t)item_size, &bytes))
        bytes = INT64_MAX;
    if (gp_memory_check(bytes, err) < 0)
        return NULL;
    void *table = calloc((size_t)count, item_size);
    if (!table)
        gp_error_set(err, "out of memory");
    return table;
}

static gp_channels channels_of(const gp_desc *desc) {
    const int axis = gp_desc_axis(desc, 'c');
    if (axis < 0)
        return (gp_channels){1, 1};
    return (gp_channels){desc->shape[axis], gp_view_dense(desc).stride[axis]};
}

bool gp_request_has_gains(const gp_request *request) {
    return request->gain.count || request->bias.count || request->factor != 0;
}

/* Moves the request's lists on. */
static gp_wide_gain next_gain(gp_request *request) {
    const double gain = request->gain.count ? gp_numbers_next(&request->gain) : 1;
    return (gp_wide_gain){request->factor != 0 ? request->factor * gain : gain,
                          request->bias.count ? gp_numbers_next(&request->bias) : 0};
}

/* What keeps alpha's opacity when the colours have a gain of their own. The user may be changing
 * the depth with that gain, and then alpha has to follow. */
static double alpha_factor(const gp_request *request, const gp_desc *desc) {
    if (request->factor != 0 || !request->gain.count)
        return request->factor;
    const double whites = gp_dtype_white(request->dtype) / gp_dtype_white(desc->meaning.scale);
    gp_numbers gain = request->gain;
    const bool follows = request->dtype == GP_U8 || request->dtype == GP_U16 ||
                         fabs(gp_numbers_next(&gain) / whites - 1) < 1e-3;
    return follows ? whites : 0;
}

/* For each channel in turn. `rest` starts as a copy of the request. */
static gp_wide_gain channel_gain(const gp_request *request, gp_request *rest, const gp_desc *desc,
                                 int64_t channel) {
    if (channel == gp_desc_colours(desc)) {
        if (request->gain.count <= channel) {
            rest->factor = alpha_factor(request, desc);
            rest->gain.count = 0;
        }
        if (request->bias.count <= channel)
            rest->bias.count = 0;
    }
    return next_gain(rest);
}

static int check_count(const char *name, gp_numbers numbers, const gp_desc *desc, gp_error *err) {
    const int64_t channels = gp_desc_length(desc, 'c');
    const int64_t count = numbers.count;
    if (count > 1 && count != channels && count != gp_desc_colours(desc))
        return GP_FAIL(err, GP_EDATA, "--%s has %" PRId64 " values for %" PRId64 " channel%s",
                       numbers.option ? numbers.option : name, count, channels,
                       channels == 1 ? "" : "s");
    return GP_OK;
}

int gp_plan_gains(gp_plan *plan, const gp_request *request, gp_error *err) {
    if (!gp_request_has_gains(request))
        return GP_OK;
    gp_step *step = &plan->steps[plan->count - 1];
    const int64_t numbers = gp_max(request->gain.count, request->bias.count);
    const bool differ =
        numbers > 1 || (numbers && (plan->out.meaning.alpha || plan->out.meaning.premultiplied));
    const gp_channels channels = differ ? channels_of(&plan->out) : (gp_channels){1, 1};
    if (check_count("gain", request->gain, &plan->out, err) < 0 ||
        check_count("bias", request->bias, &plan->out, err) < 0)
        return GP_EDATA;
    const bool wide = step->kind == GP_STEP_WIDE_CONVERT;
    void *gains = gp_plan_table(channels.count, wide ? sizeof(gp_wide_gain) : sizeof(gp_gain), err);
    if (!gains)
        return GP_EMEMORY;
    *(wide ? &step->wide_convert.channels : &step->store.channels) = channels;
    if (wide)
        step->wide_convert.gains = gains;
    else
        step->store.gains = gains;
    gp_request rest = *request;
    for (int64_t c = 0; c < channels.count; c++) {
        const gp_wide_gain gain = channel_gain(request, &rest, &plan->out, c);
        if (wide)
            step->wide_convert.gains[c] = gain;
        else
            step->store.gains[c] = (gp_gain){(float)gain.gain, (float)gain.bias};
        if (gain.gain != 1 || gain.bias != 0)
            plan->out.changes |= GP_CHANGED_SCALE;
    }
    return GP_OK;
}

void gp_request_apply_gains(const gp_request *request, const gp_desc *desc, double *values) {
    gp_request rest = *request;
    for (int64_t c = 0; gp_request_has_gains(request) && c < gp_desc_length(desc, 'c'); c++) {
        const gp_wide_gain gain = channel_gain(request, &rest, desc, c);
        values[c] = request->wide ? fma(values[c], gain.gain, gain.bias)
                                  : fmaf((float)values[c], (float)gain.gain, (float)gain.bias);
    }
}

bool gp_plan_would_convert(const gp_plan *plan, const gp_request *request) {
    return request->dtype != plan->out.dtype || gp_request_has_gains(request);
}

double gp_desc_missing(const gp_desc *desc) {
    return desc->meaning.has_missing && !desc->meaning.alpha ? desc->meaning.missing : NAN;
}

gp_desc gp_desc_converted(const gp_desc *desc, gp_dtype dtype) {
    gp_desc out = *desc;
    out.dtype = dtype;
    const double own = desc->meaning.missing;
    const double held = gp_sample_as(dtype, own);
    const bool floats = gp_dtype_kind(dtype) == 'f';
    out.meaning.has_missing &= floats || !isnan(own);
    if (out.meaning.has_missing)
        out.meaning.missing = floats && held != own ? NAN : held;
    return out;
}

int gp_plan_adjust(gp_plan *plan, gp_adjustment adjustment, const gp_branch *second,
                   const gp_desc *out, gp_wide_convert **convert, gp_error *err) {
    const gp_desc in = second ? second->desc : plan->out;
    const int alpha =
        adjustment != GP_ADJUST_NOTHING && in.meaning.alpha ? (int)gp_desc_length(&in, 'c') : 0;
    gp_step *step;
    const int rc = gp_plan_add(plan, GP_STEP_WIDE_CONVERT, out,
                               adjustment == GP_PAIR ? 2 : gp_max(alpha, 1), &step, err);
    if (rc < 0)
        return rc;
    if (second)
        plan->sources[plan->count - 1][1] = second->source;
    *convert = &step->wide_convert;
    **convert = (gp_wide_convert){.adjustment = adjustment,
                                  .second_dtype = in.dtype,
                                  .missing = gp_desc_missing(&in),
                                  .stored_missing = gp_desc_missing(out),
                                  .alpha = alpha,
                                  .opaque = 1};
    return GP_OK;
}

int gp_plan_convert(gp_plan *plan, const gp_request *request, gp_error *err) {
    if (!gp_plan_would_convert(plan, request))
        return GP_OK;
    const gp_desc out = gp_desc_converted(&plan->out, request->dtype);
    gp_step *step;
    gp_wide_convert *convert;
    const int rc = gp_dtype_is_wide(plan->out.dtype) || !isnan(gp_desc_missing(&plan->out))
                       ? gp_plan_adjust(plan, GP_ADJUST_NOTHING, NULL, &out, &convert, err)
                       : gp_plan_add(plan, GP_STEP_CONVERT, &out, 1, &step, err);
    return rc < 0 ? rc : gp_plan_gains(plan, request, err);
}

int gp_plan_channels(gp_plan *plan, int to, const double background[3], gp_error *err) {
    gp_desc out = plan->out;
    const int64_t stride = gp_desc_length(&out, 'c');
    const int from = (int)(out.meaning.alpha ? stride : gp_min(stride, 3));
    if (from == to && stride == to)
        return GP_OK;
    if (gp_desc_axis(&out, 'c') >= 0)
        out.layout[--out.rank] = '\0';
    if (to > 1)
        gp_desc_append(&out, 'c', to);
    out.meaning.alpha = to == 4;
    gp_step *step;
    const int rc = gp_plan_add(plan, GP_STEP_CHANNELS, &out, to, &step, err);
    if (rc == GP_OK)
        step->channels = (gp_channel_conversion){from,
                                                 to,
                                                 stride,
                                                 gp_dtype_white(out.dtype),
                                                 {background[0], background[1], background[2]}};
    return rc;
}

/* The input offset of every index of these output axes. */
static int64_t *offset_table(const gp_desc *out, const gp_view *view, const gp_pick *picks,
                             int first_axis, int end_axis, gp_error *err) {
    int64_t count = 1;
    for (int axis = first_axis; axis < end_axis; axis++)
        count *= out->shape[axis];
    int64_t *offsets = gp_plan_table(count, sizeof *offsets, err);
    int64_t done = 1;
    for (int axis = end_axis - 1; offsets && axis >= first_axis; done *= out->shape[axis--]) {
        const int64_t stride = view->stride[axis];
        const int64_t *indices = picks ? picks[axis].indices : NULL;
        /* Backwards, since the entries for index 0 are the ones being copied. */
        for (int64_t i = out->shape[axis] - 1; i >= 0; i--) {
            const int64_t index = indices ? indices[i] : i;
            const int64_t offset = stride * (stride < 0 ? index + 1 - out->shape[axis] : index);
            for (int64_t j = 0; j < done; j++)
                offsets[i * done + j] =
                    index < 0 || offsets[j] < 0 ? GP_REMAP_FILL : offsets[j] + offset;
        }
    }
    return offsets;
}

/* `view` has the input's stride for each axis of `out`. */
static int add_remap(gp_plan *plan, const gp_desc *out, const gp_view *view, const gp_pick *picks,
                     gp_error *err) {
    int rc = gp_desc_check(out, err);
    if (rc < 0)
        return rc;
    int split = out->rank;
    int64_t columns = 1;
    while (split > 0 && columns < REMAP_MIN_COLUMNS &&
           columns * out->shape[split - 1] <=
               gp_max(gp_desc_count(out) / columns, REMAP_MANY_COLUMNS))
        columns *= out->shape[--split];
    gp_step *step;
    if ((rc = gp_plan_add(plan, GP_STEP_REMAP, out, columns, &step, err)) < 0)
        return rc;
    if (!(step->remap.rows = offset_table(out, view, picks, 0, split, err)) ||
        !(step->remap.columns = offset_table(out, view, picks, split, out->rank, err)))
        return GP_EMEMORY;
    step->remap.column_span = gp_remap_span(step->remap.columns, (gp_range){0, columns});
    return GP_OK;
}

int gp_plan_dense(gp_plan *plan, const gp_view *view, gp_error *err) {
    const gp_desc out = plan->out;
    const gp_view dense = gp_view_dense(&out);
    return gp_view_equal(view, &dense, out.rank) ? GP_OK : add_remap(plan, &out, view, NULL, err);
}

int gp_plan_layout(gp_plan *plan, const char *layout, gp_error *err) {
    const gp_desc in = plan->out;
    const gp_view dense = gp_view_dense(&in);
    gp_view view = {0};
    for (int axis = 0; axis < in.rank; axis++) {
        const int source = gp_desc_axis(&in, layout[axis]);
        plan->out.layout[axis] = layout[axis];
        plan->out.shape[axis] = in.shape[source];
        view.stride[axis] = dense.stride[source];
    }
    return gp_plan_dense(plan, &view, err);
}

static int set_fill(gp_remap *remap, const gp_desc *desc, const double *values, gp_error *err) {
    remap->channels = channels_of(desc);
    const int64_t count = remap->channels.count;
    if (!(remap->fill = gp_plan_table(count, (size_t)gp_dtype_size(desc->dtype), err)))
        return GP_EMEMORY;
    for (int64_t c = 0; c < count; c++)
        gp_sample_store_wide(desc->dtype, remap->fill, c, values[c]);
    return GP_OK;
}

int gp_plan_pick(gp_plan *plan, const gp_pick *picks, const double *fill, gp_error *err) {
    const gp_view view = gp_view_dense(&plan->out);
    gp_desc out = plan->out;
    for (int axis = 0; axis < out.rank; axis++) {
        if (picks[axis].indices)
            out.shape[axis] = picks[axis].count;
    }
    const int rc = add_remap(plan, &out, &view, picks, err);
    if (rc < 0 || !fill)
        return rc;
    return set_fill(&plan->steps[plan->count - 1].remap, &out, fill, err);
}
