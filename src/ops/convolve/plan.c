#include "src/ops/convolve/plan.h"

#include "kernels/math/stencil.h"
#include "src/ops/common/planning.h"
#include "src/ops/convolve/method.h"

#include <inttypes.h>
#include <math.h>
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

static int add_pass(const planner *p, const gp_array *weights, gp_convolve *convolve,
                    gp_error *err) {
    const bool flip = !p->params->correlate;
    const int64_t taps = gp_array_count(weights);
    gp_stencil *stencil = &convolve->passes[convolve->pass_count++];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t size = stencil->size[axis] = weights->size[axis];
        stencil->before[axis] = size == 1 ? 0 : flip ? size - 1 - p->anchor[axis] : p->anchor[axis];
    }
    if (!(stencil->weights = gp_plan_table(taps, sizeof(float), err)))
        return GP_EMEMORY;
    for (int64_t t = 0; t < taps; t++)
        stencil->weights[t] = (float)weights->values[flip ? taps - 1 - t : t];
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
    convolve->fill = convolve->alpha_fill = (float)p->params->border.value;
    convolve->sharpen = (float)p->weights.sharpen;
    const double white = gp_dtype_white(in->meaning.scale);
    if (in->meaning.model == GP_MODEL_CMYK) { /* The constant is a grey, so it is all black ink. */
        convolve->fill = 0;
        convolve->alpha_fill = (float)(white - p->params->border.value);
    }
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
    plan->out.changes |= averages(&p->weights) ? 0 : GP_CHANGED_SCALE;
    rc = gp_plan_gains(plan, request, err);
    if (rc == GP_OK && step->kind == GP_STEP_FFT && p->params->method == GP_METHOD_AUTO) {
        gp_method_check_fft(request, step);
        plan->exact = step->convolve.exact;
    }
    return rc;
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
    rc = p.params->given.values
             ? copy_given(&p.params->given, axes, &p.weights, err)
             : gp_preset_weights(&p.params->kernel, axes, &in.geometry, &p.weights, err);
    if (rc == GP_OK && p.params->method == GP_METHOD_AUTO && !request->ends_short)
        gp_weights_drop_rough_factors(&p.weights);
    if (rc == GP_OK && (rc = place_anchor(&p, err)) == GP_OK &&
        (rc = gp_op_working_layout(plan, axes, err)) == GP_OK &&
        (rc = add_step(&p, request, plan, err)) == GP_OK)
        rc = gp_plan_layout(plan, in.layout, err);
    gp_weights_free(&p.weights);
    return rc;
}
