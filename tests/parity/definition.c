/* The steps of kernels/steps/, spelt out. The CPU's levels share their tiling, so comparing them
 * with each other would miss a mistake in it. */
#include "tests/parity/parity.h"

#include "kernels/math/colour.h"
#include "kernels/math/deformation.h"
#include "kernels/math/fft_check.h"

#include <stdlib.h>

static float *floats(int64_t count) {
    float *samples = calloc((size_t)count, sizeof *samples);
    if (!samples)
        abort();
    return samples;
}

static bool is_colour(int alpha, int64_t i) {
    return alpha == 0 || i % alpha != alpha - 1;
}

static float *load(const gp_load *d, const void *in, gp_range needed, int64_t count) {
    float *samples = floats(count);
    for (int64_t i = needed.begin; i < needed.end; i++) {
        samples[i] = gp_sample_load(d->dtype, in, i);
        if (d->srgb_white != 0 && is_colour(d->alpha, i))
            samples[i] = gp_srgb_to_linear(samples[i], d->srgb_white);
        if (d->alpha && is_colour(d->alpha, i))
            samples[i] *= gp_sample_load(d->dtype, in, i - i % d->alpha + d->alpha - 1) *
                          (d->alpha_gain != 0 ? d->alpha_gain : 1);
    }
    return samples;
}

static void store(const gp_store *e, float *samples, void *out, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float value = samples[i];
        if (e->alpha && is_colour(e->alpha, i))
            value = gp_unpremultiply(value, samples[i - i % e->alpha + e->alpha - 1]);
        if (e->srgb_white != 0 && is_colour(e->alpha, i))
            value = gp_linear_to_srgb(value, e->srgb_white);
        if (e->gains) {
            const gp_gain gain = e->gains[i / e->channels.stride % e->channels.count];
            value = fmaf(value, gain.gain, gain.bias);
        }
        gp_sample_store_wide(e->dtype, out, i, value);
    }
    free(samples);
}

/* [outer][axis][inner]; frees `in`. */
static float *filter(const gp_axis *axis, float *in, int64_t outer, int64_t inner) {
    float *out = floats(outer * axis->out * inner);
    for (int64_t i = 0; i < outer * axis->out * inner; i++) {
        const int64_t o = i / inner % axis->out;
        const float *line = in + i / inner / axis->out * axis->in * inner + i % inner;
        double total = 0;
        float sum = 0;
        for (int64_t t = 0; t < axis->taps; t++) {
            const int64_t j = axis->first[o] + t;
            const float weight = axis->weights[o * axis->taps + t];
            if (axis->steep && j % GP_RUN == 0) {
                total += sum;
                sum = 0;
            }
            if (weight != 0)
                sum = fmaf(weight, line[j * inner], sum);
        }
        out[i] = axis->steep ? (float)(total + sum) : sum;
    }
    free(in);
    return out;
}

static void resample(const gp_step *step, const void *in, void *out) {
    const gp_resample *r = &step->resample;
    float *samples = load(&step->load, in, gp_step_needs(step, (gp_range){0, step->rows}),
                          r->images * r->y.in * r->x.in * r->inner);
    if (r->y_first)
        samples = filter(&r->y, samples, r->images, r->x.in * r->inner);
    samples = filter(&r->x, samples, r->images * (r->y_first ? r->y.out : r->y.in), r->inner);
    if (!r->y_first)
        samples = filter(&r->y, samples, r->images, r->x.out * r->inner);
    store(&step->store, samples, out, step->rows * step->row_samples);
}

static void convert(const gp_step *step, const void *in, void *out) {
    const int64_t count = step->rows * step->row_samples;
    store(&step->store, load(&step->load, in, (gp_range){0, count}, count), out, count);
}

/* Colour `c` of a result, before alpha is dropped. */
static double colour_of(const gp_step *step, const void *in, int64_t first, int c) {
    const gp_channel_conversion *p = &step->channels;
    const gp_dtype dtype = step->load.dtype;
    if (p->from < 3 || p->to >= 3)
        return gp_sample_load_wide(dtype, in, first + (p->from < 3 ? 0 : c));
    const double red = gp_sample_load_wide(dtype, in, first);
    const double green = gp_sample_load_wide(dtype, in, first + 1);
    const double blue = gp_sample_load_wide(dtype, in, first + 2);
    return dtype == GP_U8 || dtype == GP_U16
               ? floor((19595 * red + 38470 * green + 7471 * blue) / 65536 + 0.5)
               : 0.299 * red + 0.587 * green + 0.114 * blue;
}

static void channels(const gp_step *step, const void *in, void *out) {
    const gp_channel_conversion *p = &step->channels;
    const gp_dtype dtype = step->load.dtype;
    const double white = gp_dtype_white(dtype);
    for (int64_t i = 0; i < step->rows * p->to; i++) {
        const int64_t first = i / p->to * p->stride;
        const int c = (int)(i % p->to);
        const double alpha =
            p->from % 2 ? white : gp_sample_load_wide(dtype, in, first + p->from - 1);
        double value = c == 3 ? alpha : colour_of(step, in, first, c);
        if (p->to < 4 && (dtype == GP_U8 || dtype == GP_U16)) /* White is odd, so nothing ties. */
            value =
                (value * alpha + fmin(fmax(rint(p->background[c]), 0), white) * (white - alpha)) /
                white;
        else if (p->to < 4 && alpha / white != 1)
            value = value * (alpha / white) + p->background[c] * (1 - alpha / white);
        gp_sample_store_wide(dtype, out, i, value);
    }
}

static void remap(const gp_step *step, const void *in, void *out) {
    const gp_remap *r = &step->remap;
    const int64_t size = gp_dtype_size(step->store.dtype);
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        const int64_t index = r->rows[i / step->row_samples] + r->columns[i % step->row_samples];
        memcpy((char *)out + i * size,
               index >= 0
                   ? (const char *)in + index * size
                   : (const char *)r->fill + i / r->channels.stride % r->channels.count * size,
               (size_t)size);
    }
}

static int64_t extend(gp_border border, int64_t at, int64_t length) {
    if (border != GP_BORDER_CLAMP && border != GP_BORDER_CONSTANT && length > 1)
        at %=
            border == GP_BORDER_MIRROR ? 2 * length - 2 : 2 * length; /* so that few folds remain */
    while (at < 0 || at >= length) {
        const int64_t edge = at < 0 ? 0 : length - 1;
        const int64_t inwards = at < 0 ? 1 : -1;
        if (border == GP_BORDER_CONSTANT)
            return -1;
        at = border == GP_BORDER_CLAMP || length == 1 ? edge
             : border == GP_BORDER_WRAP               ? at + inwards * length
             : border == GP_BORDER_MIRROR             ? 2 * edge - at
                                                      : 2 * edge - at - inwards;
    }
    return at;
}

/* One channel of one image. */
typedef struct volume {
    int64_t size[GP_MAX_SPATIAL];
    float *samples;
} volume;

static int64_t volume_count(const volume *v) {
    return v->size[GP_X] * v->size[GP_Y] * v->size[GP_Z];
}

/* With all that the passes reach around it. `first` is its first sample. */
static volume extend_channel(const gp_convolve *c, const float *first, float fill) {
    volume v = {{c->size[GP_X], c->size[GP_Y], c->size[GP_Z]}, NULL};
    int64_t before[GP_MAX_SPATIAL] = {0};
    for (int i = 0; i < c->pass_count * GP_MAX_SPATIAL; i++) {
        v.size[i % 3] += c->passes[i / 3].size[i % 3] - 1;
        before[i % 3] += c->passes[i / 3].before[i % 3];
    }
    v.samples = floats(volume_count(&v));
    for (int64_t i = 0; i < volume_count(&v); i++) {
        int64_t at[GP_MAX_SPATIAL];
        for (int64_t axis = 0, rest = i; axis < GP_MAX_SPATIAL; rest /= v.size[axis++])
            at[axis] = extend(c->border, rest % v.size[axis] - before[axis], c->size[axis]);
        v.samples[i] =
            at[0] < 0 || at[1] < 0 || at[2] < 0
                ? fill
                : first[((at[2] * c->size[GP_Y] + at[1]) * c->size[GP_X] + at[0]) * c->inner];
    }
    return v;
}

typedef struct running_sum {
    float total, sum;
    int64_t taps; /* in `sum` */
} running_sum;

static void add_patch(running_sum *s, const float *weights, int64_t weight_pitch, const float *in,
                      int64_t pitch, int64_t width, int64_t height) {
    if ((s->taps += width * height) > GP_CARRY_TAPS) {
        const float total = s->total + s->sum;
        s->sum -= total - s->total;
        *s = (running_sum){total, isfinite(s->sum) ? s->sum : 0, width * height};
    }
    for (int64_t x = 0; x < width; x++) {
        for (int64_t y = 0; y < height; y++) {
            if (weights[y * weight_pitch + x] != 0)
                s->sum = fmaf(weights[y * weight_pitch + x], in[y * pitch + x], s->sum);
        }
    }
}

/* `corner` is the sample under the first tap. */
static float stencil_sum(const gp_stencil *k, const volume *v, const float *corner) {
    const int64_t *size = k->size;
    running_sum s = {0};
    for (int64_t z = 0; z < size[GP_Z]; z++) {
        for (int64_t y = 0; y < size[GP_Y]; y += GP_PATCH) {
            for (int64_t x = 0; x < size[GP_X]; x += GP_PATCH)
                add_patch(&s, k->weights + (z * size[GP_Y] + y) * size[GP_X] + x, size[GP_X],
                          corner + (z * v->size[GP_Y] + y) * v->size[GP_X] + x, v->size[GP_X],
                          gp_min(GP_PATCH, size[GP_X] - x), gp_min(GP_PATCH, size[GP_Y] - y));
        }
    }
    return size[GP_X] * size[GP_Y] * size[GP_Z] > GP_CARRY_TAPS ? s.total + s.sum : s.sum;
}

/* Keeps the outputs whose taps all lie inside; frees `in`. */
/* With `magnitudes` it gives the sum of the terms' magnitudes, leaving out those not finite. */
static double checked_sum(const gp_stencil *k, const volume *v, const float *corner,
                          bool magnitudes) {
    const float *weight = k->weights;
    double total = 0;
    for (int64_t row = 0; row < k->size[GP_Y] * k->size[GP_Z]; row++) {
        const int64_t y = row / k->size[GP_Y] * v->size[GP_Y] + row % k->size[GP_Y];
        for (int64_t x = 0; x < k->size[GP_X];) {
            double run = 0;
            for (int t = 0; t < GP_FFT_RUN && x < k->size[GP_X]; t++, x++, weight++) {
                const double sample = corner[y * v->size[GP_X] + x];
                if (magnitudes)
                    run += isfinite(sample) ? fabs(*weight * sample) : 0;
                else if (*weight != 0.0F)
                    run = fma(*weight, sample, run);
            }
            total += run;
        }
    }
    return total;
}

/* `terms` is NULL, or receives each output's checked_sum of magnitudes, `inner` apart. */
static volume apply_pass(const gp_convolve *c, int pass, int64_t channel, volume in,
                         double *terms) {
    const gp_stencil *k = &c->passes[pass];
    volume out;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        out.size[axis] = in.size[axis] - k->size[axis] + 1;
    out.samples = floats(volume_count(&out));
    for (int64_t i = 0; i < volume_count(&out); i++) {
        const int64_t row = i / out.size[GP_X];
        const int64_t in_row = row / out.size[GP_Y] * in.size[GP_Y] + row % out.size[GP_Y];
        const float *corner = in.samples + in_row * in.size[GP_X] + i % out.size[GP_X];
        out.samples[i] = c->checked ? gp_round_sum(gp_rounding_of(c, channel),
                                                   checked_sum(k, &in, corner, false))
                                    : stencil_sum(k, &in, corner);
        if (terms)
            terms[i * c->inner] = checked_sum(k, &in, corner, true);
    }
    free(in.samples);
    return out;
}

/* A pixel's filtered alpha is read until its own turn comes. */
static float finish_sample(const gp_step *step, const void *in, const float *filtered, int64_t i) {
    const gp_convolve *c = &step->convolve;
    const float own = gp_sample_load(step->load.dtype, in, i);
    float value = filtered[i];
    if (c->keeps_alpha) {
        const int64_t alpha = i - i % c->inner + c->inner - 1;
        const float opacity = gp_sample_load(step->load.dtype, in, alpha) * step->load.alpha_gain;
        if (i == alpha || !(opacity > 0))
            return i == alpha ? own : 0;
        const float lacking =
            fmaf(c->opaque_sum, opacity, -filtered[alpha]) * step->load.alpha_gain;
        value = (lacking != 0 ? fmaf(lacking, own, value) : value) / opacity;
    }
    return c->sharpen != 0 ? fmaf(c->sharpen, own - value, own) : value;
}

static void convolve(const gp_step *step, const void *in, void *out, double *terms) {
    const gp_convolve *c = &step->convolve;
    const int64_t count = step->rows * step->row_samples;
    float *samples = load(&step->load, in, (gp_range){0, count}, count);
    for (int64_t plane = 0; plane < c->images * c->inner; plane++) {
        const int64_t channel = plane % c->inner;
        float *first = samples + plane / c->inner * (count / c->images) + channel;
        volume v = extend_channel(c, first, channel < c->inner - 1 ? c->fill : c->alpha_fill);
        for (int i = 0; i < c->pass_count; i++)
            v = apply_pass(c, i, channel, v, terms ? terms + (first - samples) : NULL);
        for (int64_t i = 0; i < volume_count(&v); i++, first += c->inner)
            *first = v.samples[i];
        free(v.samples);
    }
    for (int64_t i = 0; i < count; i++)
        samples[i] = finish_sample(step, in, samples, i);
    store(&step->store, samples, out, count);
}

/* Where an output pixel lies. */
typedef struct point {
    int64_t image, first[GP_MAX_SPATIAL];
    gp_weights_at weights[GP_MAX_SPATIAL];
    bool in_bounds;
} point;

static point locate(const gp_warp *w, int64_t pixel) {
    point p = {.image = pixel, .in_bounds = true};
    int64_t at[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; p.image /= w->out[axis++])
        at[axis] = p.image % w->out[axis];
    double deformed[GP_MAX_SPATIAL] = {0};
    if (w->deformation.axes)
        gp_deform(&w->deformation, at, deformed);
    for (int axis = 0; axis < w->axes; axis++) {
        gp_position position = gp_warp_position(w, axis, w->axes, at);
        if (w->deformation.axes) {
            const gp_fixed fixed = gp_fix_position(w->taps, deformed[axis]);
            position = (gp_position){fixed.whole, fixed.fraction};
        }
        if (w->depth_scale != 0)
            position = gp_project_position(position, gp_warp_position(w, GP_Z, w->axes, at),
                                           w->depth_scale);
        p.first[axis] = gp_first_tap(position);
        p.weights[axis] = gp_warp_weights(w, w->taps, (uint32_t)position.rest);
        p.in_bounds &= gp_in_bounds(w->bounds[axis], p.first[axis], (uint32_t)position.rest);
    }
    return p;
}

/* The input pixel under tap `t`, counting x fastest; -1 for the fill. */
static int64_t tap_pixel(const gp_warp *w, const point *p, int t) {
    int64_t at[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++, t /= w->taps)
        at[axis] = extend(w->border, p->first[axis] + t % w->taps, w->in[axis]);
    if (!p->in_bounds || at[GP_X] < 0 || at[GP_Y] < 0 || at[GP_Z] < 0)
        return -1;
    return ((p->image * w->in[GP_Z] + at[GP_Z]) * w->in[GP_Y] + at[GP_Y]) * w->in[GP_X] + at[GP_X];
}

static float interpolate(const gp_warp *w, const point *p, const float *channel, float fill) {
    float taps[GP_WARP_MAX_TAPS * GP_WARP_MAX_TAPS * GP_WARP_MAX_TAPS] = {0};
    int count = w->taps * gp_warp_taps(w, GP_Y) * gp_warp_taps(w, GP_Z);
    for (int t = 0; t < count; t++) {
        const int64_t pixel = tap_pixel(w, p, t);
        taps[t] = pixel < 0 ? fill : channel[pixel * w->inner];
    }
    for (int axis = 0; axis < w->axes; axis++) {
        count /= w->taps;
        for (int64_t i = 0; i < count; i++)
            taps[i] = gp_warp_mix(w->taps, &p->weights[axis], taps + i * w->taps);
    }
    return p->in_bounds ? taps[0] : fill;
}

static void warp(const gp_step *step, const void *in, void *out) {
    const gp_warp *w = &step->warp;
    const int64_t size = gp_dtype_size(step->store.dtype);
    const int64_t inputs = w->images * w->in[GP_Z] * w->in[GP_Y] * w->in[GP_X] * w->inner;
    const int64_t outputs = step->rows * step->row_samples;
    float *samples = load(&step->load, in, (gp_range){0, inputs}, inputs);
    float *results = floats(outputs);
    for (int64_t i = 0; i < outputs;) {
        const point p = locate(w, i / w->inner);
        const int64_t nearest = tap_pixel(w, &p, 0);
        for (int64_t c = 0; c < w->inner; c++, i++) {
            if (w->taps > 1)
                results[i] =
                    interpolate(w, &p, samples + c,
                                is_colour(gp_warp_alpha(step), c) ? w->fill : w->alpha_fill);
            else
                memcpy((char *)out + i * size,
                       nearest < 0 ? (const char *)&w->raw_fill
                                   : (const char *)in + (nearest * w->inner + c) * size,
                       (size_t)size);
        }
    }
    free(samples);
    store(&step->store, results, out, w->taps > 1 ? outputs : 0);
}

void draw_second_input(random_state *random, const gp_step *step, const void *first,
                       void *samples) {
    if (step->kind == GP_STEP_RESIDUAL || step->kind == GP_STEP_CLUSTER ||
        step->kind == GP_STEP_NEAREST)
        draw_search_input(random, step, first, samples);
    else
        draw_near_copy(random, step, first, samples);
}

/* The switch has no default, so that the compiler reports a kind that has no definition. */
static void mix(const gp_step *step, const void *in, void *out) {
    const gp_mix *p = &step->mix;
    for (int64_t i = 0; i < step->rows * p->channels; i++) {
        const double *weights = p->weights[i % p->channels];
        double sum = 0;
        bool missing = false;
        for (int c = 0; c < p->channels; c++) {
            const double sample =
                gp_sample_load_wide(step->load.dtype, in, i - i % p->channels + c);
            sum += weights[c] != 0 ? weights[c] * sample : 0;
            missing |= weights[c] != 0 && p->has_missing && sample == p->missing;
        }
        gp_sample_store_wide(step->store.dtype, out, i, missing ? p->missing : sum);
    }
}

/* Each step makes every image, and only its own are kept. */
// NOLINTNEXTLINE(misc-no-recursion): its steps are of other kinds
static void deferred(const gp_step *whole, const step_data *data) {
    const gp_deferred *plan = &whole->deferred;
    const int64_t images = plan->steps->warp.images;
    const int64_t bytes = whole->rows / images * gp_step_row_bytes(whole);
    const step_data own = {{data->in[0]}, .out = {malloc((size_t)(images * bytes))}};
    for (int64_t i = 0; own.out[0] && i < plan->count; i++) {
        gp_step step = plan->steps[i];
        step.store = whole->store;
        run_definition(&step, &own);
        for (int64_t image = 0; image < images; image++) {
            if (image / plan->stride % plan->count == i)
                memcpy(data->out[0] + image * bytes, own.out[0] + image * bytes, (size_t)bytes);
        }
    }
    free(own.out[0]);
}

// NOLINTNEXTLINE(misc-no-recursion)
double run_definition(const gp_step *step, const step_data *data) {
    const void *in = data->in[0];
    void *out = data->out[0];
    switch (step->kind) {
    case GP_STEP_CONVERT:
        convert(step, in, out);
        return EXACT;
    case GP_STEP_REMAP:
        remap(step, in, out);
        return EXACT;
    case GP_STEP_RESAMPLE:
        resample(step, in, out);
        return EXACT;
    case GP_STEP_BYTE_RESAMPLE:
        define_byte_resample(step, in, out);
        return EXACT;
    case GP_STEP_CONVOLVE:
        convolve(step, in, out, NULL);
        return EXACT;
    case GP_STEP_FFT:
        convolve(step, in, out, data->terms);
        return step->convolve.exact ? EXACT : fft_tolerance(step, in);
    case GP_STEP_WARP:
        warp(step, in, out);
        return EXACT;
    case GP_STEP_POSENC:
        define_posenc(step, in, out);
        return EXACT;
    case GP_STEP_RESIDUAL:
    case GP_STEP_CLUSTER:
    case GP_STEP_NEAREST:
        define_search(step, data);
        return EXACT;
    case GP_STEP_DECONVOLVE:
        define_deconvolve(step, in, out);
        return EXACT;
    case GP_STEP_LUCY_PHASE: /* It runs only within the step above. */
    case GP_STEP_RECENTRE:   /* It works in place, so the tests of kmeans check it instead. */
        abort();
    case GP_STEP_MIX:
        mix(step, in, out);
        return EXACT;
    case GP_STEP_CHANNELS:
        channels(step, in, out);
        return EXACT;
    case GP_STEP_COLOUR:
        define_colour(step, in, out);
        return EXACT;
    case GP_STEP_SPLINE:
        if (step->store.dtype == GP_F64)
            define_wide(step, data);
        else
            convolve(step, in, out, NULL);
        define_repair(step, in, out);
        return EXACT;
    case GP_STEP_WIDE_CONVERT:
    case GP_STEP_WIDE_RESAMPLE:
    case GP_STEP_WIDE_CONVOLVE:
    case GP_STEP_WIDE_WARP:
        define_wide(step, data);
        return EXACT;
    case GP_STEP_GENERAL_WARP:
    case GP_STEP_REORIENT:
        define_pixels(step, in, out);
        return EXACT;
    case GP_STEP_SSIM:
    case GP_STEP_FLIP:
    case GP_STEP_MATCH:
        define_measure(step, data);
        return EXACT;
    case GP_STEP_DEFERRED:
        deferred(step, data);
        return EXACT;
    case GP_STEP_WIDE_FFT:
        define_wide(step, data);
        return step->convolve.exact ? EXACT : 1e-10;
    case GP_STEP_SECTIONS: /* No case is that long. See tests/cli/ops/test_long_signals.py. */
    case GP_STEP_KINDS:
        break;
    }
    abort();
}
