#include "src/ops/convolve/plan.h"

#include "kernels/math/wide/place.h"
#include "src/ops/common/missing.h"
#include "src/ops/common/planning.h"
#include "src/ops/common/wide.h"
#include "src/ops/convolve/method.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const gp_convolve_methods[] = {"auto", "direct", "fft", "fft-real", "fft-packed", NULL};

/* Six decimals of a few dozen weights come this near to a sum of 1. */
static const double unit_sum = 1e-5;

/* Of opaque: above an FFT's rounding errors, and below half of a 16-bit level. */
static const double alpha_noise = 0x1p-18;

typedef struct planner {
    const gp_convolve_params *params;
    gp_weights weights;
    int64_t anchor[GP_MAX_SPATIAL];
    double fill, last_fill; /* a constant border; the second for the last channel */
} planner;

static int copy_given(const gp_array *given, int axes, gp_weights *weights, gp_error *err) {
    int64_t *size = memcpy(weights->size, given->size, sizeof weights->size);
    if (axes == 1 && size[GP_Y] == gp_array_count(given)) { /* as numpy.savetxt writes a vector */
        size[GP_X] = size[GP_Y];
        size[GP_Y] = 1;
    }
    const int spanned = size[GP_Z] > 1 ? 3 : size[GP_Y] > 1 ? 2 : 1;
    if (spanned > axes)
        return GP_FAIL(err, GP_EDATA,
                       "the kernel has %d axes, but there %s only %d to filter along", spanned,
                       axes == 1 ? "is" : "are", axes);
    const int rc = gp_array_create(&weights->dense, size, err);
    if (rc < 0)
        return rc;
    memcpy(weights->dense.values, given->values, (size_t)gp_array_count(given) * sizeof(double));
    return gp_weights_factor(weights, err);
}

int gp_convolve_weights(const gp_convolve_params *params, int axes, const gp_geometry *geometry,
                        gp_weights *weights, gp_error *err) {
    return params->given.values ? copy_given(&params->given, axes, weights, err)
                                : gp_preset_weights(&params->kernel, axes, geometry, weights, err);
}

static int place_anchor(planner *p, gp_error *err) {
    const gp_sides *given = &p->params->anchor;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t size = p->weights.size[axis];
        p->anchor[axis] = given->count ? given->values[axis] : size / 2;
        if (given->count && axis >= given->count && size > 1)
            return GP_FAIL(err, GP_EDATA,
                           "--anchor lacks a %c, along which the kernel has %" PRId64 " weights",
                           "xyz"[axis], size);
        if (p->anchor[axis] >= size)
            return GP_FAIL(err, GP_EDATA, "the anchor's %c is outside the kernel, which %s %c here",
                           "xyz"[axis], size > 1 ? "is shorter along" : "does not span",
                           "xyz"[axis]);
    }
    return GP_OK;
}

/* Whether each output is a weighted mean of inputs. Only then does filtered alpha mean anything. */
static bool averages(const gp_weights *weights) {
    const gp_array *dense = &weights->dense;
    double sum = 0;
    for (int64_t i = 0; dense->values && i < gp_array_count(dense); i++) {
        if (dense->values[i] < 0)
            return false;
        sum += dense->values[i];
    }
    return weights->sharpen == 0 && (!dense->values || fabs(sum - 1) <= unit_sum);
}

static gp_stencil extent_of(const planner *p, const int64_t *sizes) {
    gp_stencil stencil = {0};
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t size = stencil.size[axis] = sizes[axis];
        stencil.before[axis] = size == 1              ? 0
                               : p->params->correlate ? p->anchor[axis]
                                                      : size - 1 - p->anchor[axis];
    }
    return stencil;
}

static double weight_of_tap(const planner *p, const gp_array *weights, int64_t tap) {
    return weights->values[p->params->correlate ? tap : gp_array_count(weights) - 1 - tap];
}

static int add_pass(const planner *p, const gp_array *weights, gp_convolve *convolve,
                    gp_error *err) {
    const int64_t taps = gp_array_count(weights);
    gp_stencil *stencil = &convolve->passes[convolve->pass_count++];
    *stencil = extent_of(p, weights->size);
    if (!(stencil->weights = gp_plan_table(taps, sizeof(float), err)))
        return GP_EMEMORY;
    for (int64_t t = 0; t < taps; t++)
        stencil->weights[t] = (float)weight_of_tap(p, weights, t);
    return GP_OK;
}

/* A factor of one weight is 1, unless all are so short; the z factor then has the scale. */
static int add_factors(const planner *p, gp_convolve *convolve, gp_error *err) {
    static const int order[] = {GP_Z, GP_X, GP_Y};
    int rc = GP_OK;
    for (int i = 0; i < GP_COUNT(order) && rc == GP_OK; i++) {
        if (p->weights.size[order[i]] > 1)
            rc = add_pass(p, &p->weights.factors[order[i]], convolve, err);
    }
    return convolve->pass_count ? rc : add_pass(p, &p->weights.factors[GP_Z], convolve, err);
}

static gp_convolve_method choose_method(const planner *p, const gp_desc *in,
                                        const gp_request *request) {
    if (p->params->method != GP_METHOD_AUTO)
        return p->params->method;
    return gp_method_prefers_fft(&p->weights, in, request) ? GP_METHOD_FFT : GP_METHOD_DIRECT;
}

/* The passes must be in place. */
static void describe_input(const planner *p, const gp_desc *in, gp_step *step) {
    gp_convolve *convolve = &step->convolve;
    convolve->border = p->params->border.mode;
    convolve->fill = (float)p->fill;
    convolve->alpha_fill = (float)p->last_fill;
    convolve->sharpen = (float)p->weights.sharpen;
    const double white = gp_dtype_white(in->meaning.scale);
    if (!in->meaning.alpha)
        return;
    step->load.alpha = (int)convolve->inner;
    if (averages(&p->weights)) {
        step->store.alpha = step->load.alpha;
        convolve->fill *= convolve->alpha_fill;
        convolve->alpha_noise = (float)(white * alpha_noise);
        return;
    }
    convolve->keeps_alpha = true;
    step->load.alpha_gain = (float)(1 / white);
    /* A constant border is opaque here, or nothing would be left of its value. */
    convolve->opaque_sum = convolve->alpha_fill = (float)white;
    for (int i = 0; i < convolve->pass_count; i++)
        convolve->opaque_sum = gp_stencil_of_constant(&convolve->passes[i], convolve->opaque_sum);
}

static int add_step(planner *p, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_convolve_method method = choose_method(p, &plan->out, request);
    const bool separable = method == GP_METHOD_DIRECT && p->weights.factors[0].values;
    plan->exact = method == GP_METHOD_DIRECT;
    plan->method = separable ? "separable" : gp_convolve_methods[method];

    gp_step *step;
    int rc = gp_op_add_convolve(plan, plan->exact ? GP_STEP_CONVOLVE : GP_STEP_FFT, request->dtype,
                                &step, err);
    if (rc < 0)
        return rc;
    step->convolve.packed = method != GP_METHOD_FFT_REAL;
    if (separable)
        rc = add_factors(p, &step->convolve, err);
    else if ((rc = gp_weights_expand(&p->weights, err)) == GP_OK)
        rc = add_pass(p, &p->weights.dense, &step->convolve, err);
    if (rc < 0)
        return rc;
    gp_convolve_merge_axes(&step->convolve, &step->rows, &step->row_samples);
    describe_input(p, &plan->out, step);
    rc = gp_plan_gains(plan, request, err);
    if (rc == GP_OK && step->kind == GP_STEP_FFT && p->params->method == GP_METHOD_AUTO) {
        gp_method_check_fft(request, step);
        plan->exact = step->convolve.exact;
    }
    return rc;
}

/* Moves the fills on to what the pass makes of them. */
static int add_wide_pass(planner *p, gp_step_kind kind, const gp_array *weights, gp_plan *plan,
                         gp_error *err) {
    const gp_stencil extent = extent_of(p, weights->size);
    gp_wide_convolve *pass;
    const int rc = gp_plan_wide_pass(plan, kind, &extent, p->params->border.mode, &pass, err);
    if (rc < 0)
        return rc;
    if (kind == GP_STEP_WIDE_FFT) {
        pass->grid.packed = pass->grid.checked = true;
        pass->grid.passes->wide_weights = pass->weights;
    }
    pass->fill = p->fill;
    pass->alpha_fill = p->last_fill;
    p->fill = p->last_fill = 0;
    for (int64_t t = 0; t < gp_array_count(weights); t++) {
        pass->weights[t] = weight_of_tap(p, weights, t);
        p->fill = gp_wide_tap(pass->weights[t], pass->fill, p->fill);
        p->last_fill = gp_wide_tap(pass->weights[t], pass->alpha_fill, p->last_fill);
    }
    return GP_OK;
}

static int add_wide_passes(planner *p, gp_plan *plan, gp_error *err) {
    const gp_weights *weights = &p->weights;
    if (!weights->factors[0].values)
        return add_wide_pass(p, GP_STEP_WIDE_CONVOLVE, &weights->dense, plan, err);
    plan->method = "separable";
    int rc = GP_OK;
    for (int axis = GP_Z; axis >= GP_X && rc == GP_OK; axis--) {
        if (weights->size[axis] > 1 || *weights->factors[axis].values != 1)
            rc = add_wide_pass(p, GP_STEP_WIDE_CONVOLVE, &weights->factors[axis], plan, err);
    }
    return rc;
}

/* `rounds` is whether an FFT could be made exact, which results of 8 or 16 bits must be. */
static int add_wide_filter(planner *p, const gp_request *request, bool rounds, gp_plan *plan,
                           gp_error *err) {
    gp_weights_drop_rough_factors(&p->weights, true);
    plan->method = gp_convolve_methods[GP_METHOD_DIRECT];
    const gp_convolve_method method = choose_method(p, &plan->out, request);
    if (method == GP_METHOD_DIRECT ||
        (p->params->method == GP_METHOD_AUTO && request->ends_short && !rounds))
        return add_wide_passes(p, plan, err);
    const int rc = gp_weights_expand(&p->weights, err);
    if (rc < 0)
        return rc;
    if (!gp_method_suits_wide_fft(&p->weights.dense))
        return add_wide_passes(p, plan, err);
    plan->method = gp_convolve_methods[method];
    plan->exact = rounds;
    return add_wide_pass(p, GP_STEP_WIDE_FFT, &p->weights.dense, plan, err);
}

static int finish_wide(const planner *p, const gp_branch *in, bool keeps_alpha,
                       const gp_request *request, gp_plan *plan, gp_error *err) {
    if (!keeps_alpha && p->weights.sharpen == 0)
        return gp_plan_narrow(plan, request, err);
    const gp_desc out = gp_desc_converted(&in->desc, request->dtype);
    gp_wide_convert *convert;
    const int rc = gp_plan_adjust(plan, GP_SHARPEN, in, &out, &convert, err);
    if (rc < 0)
        return rc;
    convert->sharpen = p->weights.sharpen;
    convert->opaque = gp_dtype_white(in->desc.meaning.scale);
    convert->opaque_sum = p->last_fill;
    return gp_plan_gains(plan, request, err);
}

/* The float64 steps that do what describe_input asks of a float32 one. */
static int plan_wide(planner *p, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_branch in = gp_plan_branch(plan);
    const double white = gp_dtype_white(in.desc.meaning.scale);
    const bool keeps_alpha = in.desc.meaning.alpha && !averages(&p->weights);
    const bool rounds = p->params->method == GP_METHOD_AUTO && !in.desc.meaning.alpha &&
                        gp_dtype_kind(request->dtype) != 'f';
    int rc = gp_plan_widen(plan, err);
    if (rc == GP_OK && keeps_alpha) {
        plan->steps[plan->count - 1].wide_convert.opaque = white;
        p->last_fill = white;
    } else if (in.desc.meaning.alpha) {
        p->fill *= p->last_fill;
    }
    const int first = plan->count;
    if (rc < 0 || (rc = add_wide_filter(p, request, rounds, plan, err)) < 0 ||
        (rc = finish_wide(p, &in, keeps_alpha, request, plan, err)) < 0)
        return rc;
    if (rounds && plan->steps[first].kind == GP_STEP_WIDE_FFT)
        gp_method_round_wide_fft(&plan->steps[first + 1].wide_convert,
                                 &plan->steps[first].wide_convolve);
    return GP_OK;
}

/* The tap that has a weight of 1 where all the others have none, or -1. */
static int64_t only_tap(const planner *p) {
    const gp_array *dense = &p->weights.dense;
    const int64_t *size = p->weights.size;
    if (!dense->values) /* Presets that have only factors average. */
        return size[GP_X] * size[GP_Y] * size[GP_Z] == 1 ? 0 : -1;
    int64_t only = -1;
    for (int64_t t = 0; t < gp_array_count(dense); t++) {
        const double weight = weight_of_tap(p, dense, t);
        if (weight != 0 && (weight != 1 || only >= 0))
            return -1;
        only = weight == 1 ? t : only;
    }
    return only;
}

/* Such a kernel only moves samples. A sum would round an i64, and lose the sign of a zero. */
static int plan_shift(const planner *p, int64_t tap, const gp_request *request, gp_plan *plan,
                      gp_error *err) {
    const gp_stencil extent = extent_of(p, p->weights.size);
    gp_pick picks[GP_MAX_RANK] = {0};
    int64_t *tables[GP_MAX_SPATIAL] = {0};
    const int64_t channels = gp_desc_length(&plan->out, 'c');
    double *fill = gp_plan_table(channels, sizeof *fill, err);
    int rc = fill ? GP_OK : GP_EMEMORY;
    for (int64_t c = 0; fill && c < channels; c++)
        fill[c] = c == channels - 1 ? p->last_fill : p->fill;
    for (int i = 0; i < GP_MAX_SPATIAL && rc == GP_OK; tap /= extent.size[i++]) {
        const int64_t shift = tap % extent.size[i] - extent.before[i];
        const int64_t length = gp_desc_length(&plan->out, "whd"[i]);
        if (shift == 0)
            continue;
        rc = (tables[i] = gp_plan_table(length, sizeof(int64_t), err)) ? GP_OK : GP_EMEMORY;
        for (int64_t at = 0; tables[i] && at < length; at++)
            tables[i][at] = gp_border_find(p->params->border.mode, at + shift, length).index;
        picks[gp_desc_axis(&plan->out, "whd"[i])] = (gp_pick){length, tables[i]};
    }
    if (rc == GP_OK)
        rc = gp_plan_pick(plan, picks, fill, err);
    for (int i = 0; i < GP_MAX_SPATIAL; i++)
        free(tables[i]);
    free(fill);
    plan->method = "copy";
    return rc < 0 ? rc : gp_plan_convert(plan, request, err);
}

static int plan_kernel(planner *p, const gp_request *request, gp_plan *plan, gp_error *err) {
    return (gp_dtype_is_wide(plan->out.dtype) ? plan_wide : add_step)(p, request, plan, err);
}

/* A kernel that averages leaves missing samples out. Under any other they spread, as NaN does. */
static int plan_around_missing(planner *p, const gp_request *request, gp_plan *plan,
                               gp_error *err) {
    const gp_branch in = gp_plan_branch(plan);
    const bool has_lobes = p->params->averages_with_lobes;
    const bool renormalises = has_lobes || averages(&p->weights);
    const bool missing_fill = p->params->border.mode == GP_BORDER_CONSTANT &&
                              gp_sample_as(in.desc.dtype, p->fill) == in.desc.meaning.missing;
    const gp_request floats = {.dtype = gp_dtype_arithmetic(in.desc.dtype),
                               .exact = request->exact,
                               .ends_short = request->ends_short};
    p->fill = !missing_fill ? p->fill : renormalises ? 0 : NAN;
    p->last_fill = renormalises ? !missing_fill : p->fill;
    int rc = renormalises ? gp_plan_pairs(plan, err) : gp_plan_missing_as_nan(plan, err);
    if (rc < 0 || (rc = plan_kernel(p, &floats, plan, err)) < 0)
        return rc;
    const bool unchecked = p->params->method > GP_METHOD_DIRECT && floats.dtype != GP_F64;
    const double least_weight = has_lobes ? GP_LEAST_LOBED_WEIGHT : unchecked ? alpha_noise : 0;
    if (renormalises)
        return gp_plan_renormalise(plan, &in, least_weight, request, err);
    const gp_desc out = gp_desc_converted(&in.desc, request->dtype);
    gp_wide_convert *convert;
    rc = gp_plan_adjust(plan, GP_ADJUST_NOTHING, NULL, &out, &convert, err);
    return rc < 0 ? rc : gp_plan_gains(plan, request, err);
}

/* Only the last channel can have a constant border of its own. For that to be the weight of each
 * pair, the channels must lie apart. */
static int separate_channels(gp_plan *plan, gp_error *err) {
    const gp_desc *in = &plan->out;
    char layout[GP_MAX_RANK + 1] = "c";
    if (in->layout[in->rank - 1] != 'c')
        return GP_OK;
    memcpy(layout + 1, in->layout, (size_t)in->rank - 1);
    return gp_plan_layout(plan, layout, err);
}

static int plan_steps(planner *p, int axes, const gp_request *request, gp_plan *plan,
                      gp_error *err) {
    const gp_desc in = plan->out;
    const bool missing = gp_missing_applies(&in);
    p->fill = p->last_fill = p->params->border.value;
    if (in.meaning.model == GP_MODEL_CMYK) { /* The constant is a grey, so it is all black ink. */
        p->fill = 0;
        p->last_fill = gp_dtype_white(in.meaning.scale) - p->params->border.value;
    }
    const int64_t tap = gp_dtype_size(in.dtype) == sizeof(double) ? only_tap(p) : -1;
    if (tap >= 0)
        return plan_shift(p, tap, request, plan, err);
    int rc = missing && p->params->border.mode == GP_BORDER_CONSTANT ? separate_channels(plan, err)
                                                                     : GP_OK;
    if (rc < 0 || (rc = gp_op_working_layout(plan, axes, err)) < 0)
        return rc;
    return (missing ? plan_around_missing : plan_kernel)(p, request, plan, err);
}

int gp_convolve_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err) {
    const gp_desc in = plan->out;
    const int axes = gp_op_spatial_axes(&in, (int[GP_MAX_SPATIAL]){0}, err);
    if (axes < 0)
        return axes;
    planner p = {.params = params};
    int rc = gp_op_check_mixable(&in, "convolve", err);
    if (rc < 0)
        return rc;
    rc = gp_convolve_weights(params, axes, &in.geometry, &p.weights, err);
    if (rc == GP_OK && p.params->method == GP_METHOD_AUTO && !request->ends_short)
        gp_weights_drop_rough_factors(&p.weights, false);
    if (rc == GP_OK && (rc = place_anchor(&p, err)) == GP_OK &&
        (rc = plan_steps(&p, axes, request, plan, err)) == GP_OK)
        rc = gp_plan_layout(plan, in.layout, err);
    if (rc == GP_OK && !averages(&p.weights))
        plan->out.changes |= GP_CHANGED_SCALE;
    gp_weights_free(&p.weights);
    return rc;
}
