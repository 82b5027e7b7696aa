/* The order of the passes is part of the result. x, the costly one, runs where there are fewest
 * rows: after the z and y passes that shrink, in that order, and before those that grow, y then z.
 */
#include "src/ops/resize/plan.h"

#include "kernels/math/sample.h"
#include "src/ops/common/colour.h"
#include "src/ops/common/fill.h"
#include "src/ops/common/missing.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/wide.h"
#include "src/ops/resize/pass.h"
#include "src/ops/resize/pillow.h"

#include <stdlib.h>
#include <string.h>

typedef struct planner {
    const gp_resize_params *params;
    const gp_request *request;
    gp_plan *plan;
    gp_resize_axis axes[GP_MAX_SPATIAL];
    int count;
} planner;

/* The resized samples that reach the output; at least one, even if it is all padding. */
static gp_range visible(const gp_resize_axis *axis) {
    const int64_t begin = gp_clamp(axis->canvas.begin, 0, axis->sampling.out - 1);
    return (gp_range){begin, gp_clamp(axis->canvas.end, begin + 1, axis->sampling.out)};
}

static gp_resize_axis shown(gp_resize_axis axis) {
    axis.canvas = visible(&axis);
    return axis;
}

static gp_resize_pass pass_of(const planner *p, gp_step_kind kind, unsigned along) {
    gp_resize_pass pass = {kind, .along = along, .dtype = p->plan->out.dtype,
                           .filter = gp_resize_filter(p->params)};
    pass.filter.wide = kind == GP_STEP_WIDE_RESAMPLE;
    pass.rounding = p->params->rounding == GP_RESIZE_UNSET ? GP_ROUND_UP : p->params->rounding;
    for (int i = 0; i < GP_MAX_SPATIAL; i++)
        pass.axes[i] = i < p->count ? shown(p->axes[i]) : gp_resize_whole_axis(1);
    return pass;
}

/* Copies samples. Without `padding` it takes the nearest; with it, the visible ones are in place
 * and it sets them on the canvas. */
static int plan_picks(const planner *p, const double *padding, gp_error *err) {
    gp_resize_pass pass = pass_of(p, GP_STEP_REMAP, ~0U);
    pass.fill = padding;
    for (int i = 0; padding && i < p->count; i++) {
        const gp_range canvas = p->axes[i].canvas;
        const gp_range placed = pass.axes[i].canvas;
        pass.axes[i].sampling = gp_resize_whole_axis(gp_length(placed)).sampling;
        pass.axes[i].canvas = (gp_range){canvas.begin - placed.begin, canvas.end - placed.begin};
    }
    return gp_resize_add_pass(p->plan, &pass, err);
}

static int plan_padding(const planner *p, const gp_desc *in, gp_error *err) {
    const gp_desc *out = &p->plan->out;
    double *fill;
    int rc = gp_fill_background(p->request, out, &fill, err);
    if (rc == GP_OK) {
        const bool missing =
            gp_missing_applies(in) && (!p->request->background.given ||
                                       gp_sample_as(in->dtype, *fill) == in->meaning.missing);
        gp_request_apply_gains(p->request, out, fill);
        for (int64_t c = 0; missing && c < gp_desc_length(out, 'c'); c++)
            fill[c] = gp_desc_missing(out);
        rc = plan_picks(p, fill, err);
    }
    free(fill);
    return rc;
}

/* One resample step over [images][y][x][inner]. Only the `first` decodes and the `last` encodes. */
static int plan_pair(const planner *p, const gp_resize_axis *x, const gp_resize_axis *y, bool first,
                     bool last, gp_error *err) {
    const gp_desc in = p->plan->out;
    const int alpha = in.meaning.alpha ? (int)gp_op_inner(&in) : 0;
    gp_resize_pass pass = pass_of(p, GP_STEP_RESAMPLE, 1 << GP_X | 1 << GP_Y);
    pass.axes[GP_X] = shown(*x);
    pass.axes[GP_Y] = shown(*y);
    pass.dtype = last ? p->request->dtype : GP_F32;
    pass.bytes_to_bytes = in.dtype == GP_U8 && pass.dtype == GP_U8 && !alpha &&
                          !p->params->linear_light && !p->request->gain.count;
    const int rc = gp_resize_add_pass(p->plan, &pass, err);
    if (rc < 0)
        return rc;
    gp_step *step = &p->plan->steps[p->plan->count - 1];
    const float srgb_white =
        p->params->linear_light ? (float)gp_dtype_white(in.meaning.scale) : 0.0F;
    if (first)
        step->load = (gp_load){.dtype = in.dtype, .alpha = alpha, .srgb_white = srgb_white};
    if (last)
        step->store = (gp_store){.dtype = pass.dtype, .alpha = alpha, .srgb_white = srgb_white};
    return last ? gp_plan_gains(p->plan, p->request, err) : GP_OK;
}

/* The z pass sees each slice as one long row. */
static int plan_depth(const planner *p, bool first, bool last, gp_error *err) {
    const gp_desc *in = &p->plan->out;
    const gp_resize_axis slice =
        gp_resize_whole_axis(gp_desc_length(in, 'h') * gp_desc_length(in, 'w'));
    return plan_pair(p, &slice, &p->axes[2], first, last, err);
}

static bool is_untouched(const gp_resize_axis *axis) {
    const gp_resize_axis own = shown(*axis);
    return gp_resize_axis_is_untouched(&own);
}

/* One float64 step, or one vote, along the axes whose bits are set. */
static int add_wide_step(const planner *p, unsigned along, gp_error *err) {
    const gp_resize_pass pass = pass_of(p, GP_STEP_WIDE_RESAMPLE, along);
    return gp_resize_add_pass(p->plan, &pass, err);
}

static unsigned touched_axes(const planner *p, bool shrinking) {
    unsigned along = 0;
    for (int i = 0; i < p->count; i++) {
        if (!is_untouched(&p->axes[i]) && gp_resize_axis_shrinks(&p->axes[i]) == shrinking)
            along |= 1U << i;
    }
    return along;
}

static int plan_vote(const planner *p, gp_error *err) {
    const int rc = add_wide_step(p, touched_axes(p, true) | touched_axes(p, false), err);
    return rc < 0 ? rc : gp_plan_convert(p->plan, p->request, err);
}

/* Axes that shrink go first. Those with only two taps cost less together than in passes. */
static int plan_wide(const planner *p, gp_error *err) {
    const gp_filter filter = gp_resize_filter(p->params);
    const unsigned shrinking = touched_axes(p, true);
    const unsigned growing = touched_axes(p, false);
    const unsigned together =
        filter.kind > GP_FILTER_LINEAR ? 0 : growing | (filter.antialias ? 0 : shrinking);
    int rc = gp_plan_widen(p->plan, err);
    for (int i = GP_Z; i >= GP_X && rc == GP_OK; i--)
        rc = (shrinking & ~together) >> i & 1 ? add_wide_step(p, 1U << i, err) : GP_OK;
    for (int i = GP_X; i <= GP_Z && rc == GP_OK; i++)
        rc = (growing & ~together) >> i & 1 ? add_wide_step(p, 1U << i, err) : GP_OK;
    if (rc == GP_OK && together)
        rc = add_wide_step(p, together, err);
    return rc < 0 ? rc : gp_plan_narrow(p->plan, p->request, err);
}

static int plan_filtered(const planner *p, gp_error *err) {
    const gp_desc *in = &p->plan->out;
    if (gp_dtype_is_wide(in->dtype) && !p->params->linear_light)
        return plan_wide(p, err);
    if (p->params->linear_light && in->meaning.scale != GP_U8 && in->meaning.scale != GP_U16 &&
        gp_dtype_kind(in->meaning.scale) != 'f')
        return GP_FAIL(err, GP_EDATA, "--linear-light needs u8, u16 or float samples, not %s",
                       gp_dtype_names[in->meaning.scale]);
    const gp_resize_axis *x = &p->axes[0];
    const gp_resize_axis *y = &p->axes[1];
    if (p->count == 1) {
        /* Signals lie one after another, like the rows of one image. */
        int64_t signals = 1;
        for (int axis = 0; axis < x->index; axis++)
            signals *= in->shape[axis];
        gp_resize_axis rows = gp_resize_whole_axis(signals);
        rows.index = x->index == 1 ? 0 : -1;
        return plan_pair(p, x, &rows, true, true, err);
    }
    if (p->count == 2 || is_untouched(&p->axes[2]))
        return plan_pair(p, x, y, true, true, err);
    if (is_untouched(x) && is_untouched(y))
        return plan_depth(p, true, true, err);
    int rc;
    if (gp_resize_axis_shrinks(&p->axes[2]))
        return (rc = plan_depth(p, true, false, err)) < 0 ? rc
                                                          : plan_pair(p, x, y, false, true, err);
    return (rc = plan_pair(p, x, y, true, false, err)) < 0 ? rc : plan_depth(p, false, true, err);
}

static int check_output_size(const planner *p, gp_error *err) {
    gp_desc out = p->plan->out;
    out.dtype = p->request->dtype;
    for (int i = 0; i < p->count; i++)
        out.shape[p->axes[i].index] = gp_length(p->axes[i].canvas);
    return gp_op_check_output(&out, p->request, err);
}

/* The resample step knows only sRGB's curve, so any other takes a step on each side of it. */
static int plan_within_curves(const planner *p, gp_error *err) {
    const gp_request *request = p->request;
    gp_resize_params plain = *p->params;
    plain.linear_light = false;
    planner inner = *p;
    inner.params = &plain;
    inner.request = &(gp_request){.dtype = GP_F32};
    const gp_dtype coded = gp_request_has_gains(request) ? GP_F32 : request->dtype;
    int rc = gp_plan_colour(p->plan, request->to_linear, GP_F32, err);
    if (rc < 0 || (rc = plan_filtered(&inner, err)) < 0 ||
        (rc = gp_plan_colour(p->plan, request->from_linear, coded, err)) < 0)
        return rc;
    return gp_plan_convert(p->plan, request, err);
}

static void find_axes(planner *p) {
    for (int i = 0; i < p->count; i++)
        p->axes[i].index = gp_desc_axis(&p->plan->out, "whd"[i]);
}

/* Filters the pairs, and divides them out. */
static int plan_renormalised(planner p, const gp_branch *pairs, const gp_branch *fallback,
                             gp_error *err) {
    const gp_request *request = p.request;
    const bool lobed = gp_resize_filter(p.params).kind > GP_FILTER_LINEAR;
    gp_plan_resume(p.plan, pairs);
    find_axes(&p);
    p.request = &(gp_request){.dtype = pairs->desc.dtype};
    const int rc = plan_filtered(&p, err);
    return rc < 0 ? rc
                  : gp_plan_renormalise(p.plan, fallback, lobed ? GP_LEAST_LOBED_WEIGHT : 0,
                                        request, err);
}

/* Where too little of a lobed filter's weight is left, the nearest sample stands in. A shrinking
 * filter is so wide that this would be noisy, so there the linear filter does. */
static int plan_around_missing(const planner *p, gp_error *err) {
    const gp_branch in = gp_plan_branch(p->plan);
    int rc = gp_plan_pairs(p->plan, err);
    const gp_branch pairs = gp_plan_branch(p->plan);
    gp_plan_resume(p->plan, &in);
    if (rc < 0 || (rc = plan_picks(p, NULL, err)) < 0)
        return rc;
    gp_branch fallback = gp_plan_branch(p->plan);
    const gp_filter filter = gp_resize_filter(p->params);
    if (filter.kind > GP_FILTER_LINEAR && filter.antialias && touched_axes(p, true)) {
        gp_resize_params linear = *p->params;
        linear.filter = GP_FILTER_LINEAR;
        planner rough = *p;
        rough.params = &linear;
        rough.request = &(gp_request){.dtype = pairs.desc.dtype};
        rc = plan_renormalised(rough, &pairs, &fallback, err);
        fallback = gp_plan_branch(p->plan);
    }
    return rc < 0 ? rc : plan_renormalised(*p, &pairs, &fallback, err);
}

static int plan_in_working_layout(planner *p, gp_error *err) {
    const int rc = gp_op_working_layout(p->plan, p->count, err);
    if (rc < 0)
        return rc;
    find_axes(p);
    if (p->plan->out.meaning.labels)
        return plan_vote(p, err);
    const bool missing = gp_missing_applies(&p->plan->out);
    if (!p->params->linear_light)
        return missing ? plan_around_missing(p, err) : plan_filtered(p, err);
    if (missing)
        return GP_FAIL(err, GP_EDATA,
                       "--linear-light cannot leave out missing values; give --missing none");
    if (p->plan->out.meaning.model != GP_MODEL_RGB)
        return GP_FAIL(err, GP_EDATA, "--linear-light is for grey and RGB, and not for inks");
    return p->request->to_linear ? plan_within_curves(p, err) : plan_filtered(p, err);
}

static int check_labels(const gp_resize_params *params, const gp_desc *in, gp_error *err) {
    if (params->filter != GP_RESIZE_UNSET && params->filter != GP_FILTER_NEAREST &&
        params->filter != GP_FILTER_LINEAR)
        return gp_op_check_mixable(in, "any --filter but nearest and linear", err);
    if (params->linear_light)
        return gp_op_check_mixable(in, "--linear-light", err);
    const bool votes = in->meaning.labels && params->filter == GP_FILTER_LINEAR;
    return votes ? gp_op_check_votable(in, err) : GP_OK;
}

/* Pillow takes the nearest sample of a palette's indices and of a two-level picture. */
static int plan_like_pillow(planner *p, gp_error *err) {
    gp_filter filter = gp_resize_filter(p->params);
    if (p->plan->out.meaning.labels || p->request->two_level)
        filter.kind = GP_FILTER_NEAREST;
    p->plan->method = filter.kind == GP_FILTER_NEAREST ? "nearest" : "separable";
    const int rc = gp_pillow_plan(
        &filter, (gp_resize_axis[]){shown(p->axes[GP_X]), shown(p->axes[GP_Y])}, p->plan, err);
    find_axes(p);
    return rc < 0 ? rc : gp_plan_convert(p->plan, p->request, err);
}

static int plan_samples(planner *p, gp_error *err) {
    const gp_desc *in = &p->plan->out;
    const bool like = p->params->like != GP_LIKE_NONE;
    int rc = like ? gp_pillow_check(in, p->axes, p->count, err) : check_labels(p->params, in, err);
    if (rc < 0)
        return rc;
    bool moves = false;
    for (int i = 0; i < p->count; i++)
        moves |= !gp_sampling_is_identity(&p->axes[i].sampling);
    if (moves && like)
        return plan_like_pillow(p, err);
    if (moves && (in->meaning.labels ? p->params->filter == GP_FILTER_LINEAR
                                     : p->params->filter != GP_FILTER_NEAREST)) {
        p->plan->method = in->meaning.labels ? "vote" : "separable";
        return plan_in_working_layout(p, err);
    }
    p->plan->method = moves ? "nearest" : "copy";
    rc = plan_picks(p, NULL, err);
    return rc < 0 ? rc : gp_plan_convert(p->plan, p->request, err);
}

int gp_resize_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_desc in = plan->out;
    planner p = {.params = params, .request = request, .plan = plan};
    p.count = gp_resize_axes(params, &in, &request->reduction, p.axes, err);
    int rc = p.count < 0 ? p.count : check_output_size(&p, err);
    if (rc < 0)
        return rc;
    gp_request on_black = *request;
    on_black.background.numbers = (gp_numbers){1, "0", NULL};
    if (p.params->like == GP_LIKE_TORCHVISION && !request->background.given)
        p.request = &on_black;
    bool pads = false;
    for (int i = 0; i < p.count; i++)
        pads |= p.axes[i].canvas.begin < 0 || p.axes[i].canvas.end > p.axes[i].sampling.out;
    rc = plan_samples(&p, err);
    /* A picture that fills its canvas gets alpha too, so that a folder's results are alike. */
    if (rc == GP_OK && p.params->fit == GP_FIT_PAD)
        rc = gp_fill_add_alpha(plan, request, true, err);
    if (rc == GP_OK && pads)
        rc = plan_padding(&p, &in, err);
    gp_resize_geometry(p.axes, p.count, &plan->out);
    gp_resize_resolution(p.axes, p.count, &plan->out.resolution);
    return rc < 0 ? rc : gp_op_restore_layout(plan, &in, err);
}
