/* kernels/step.h, spelt out. The CPU's levels share their tiling, so comparing them with each other
 * would miss a mistake in it. */
#include "tests/parity/parity.h"

#include "kernels/math/colour.h"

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

static float *decode(const gp_decode *d, const void *in, gp_range needed, int64_t count) {
    float *samples = floats(count);
    for (int64_t i = needed.begin; i < needed.end; i++) {
        samples[i] = gp_sample_load(d->dtype, in, i);
        if (d->srgb_white != 0 && is_colour(d->alpha, i))
            samples[i] = gp_srgb_to_linear(samples[i], d->srgb_white);
        if (d->alpha && is_colour(d->alpha, i))
            samples[i] *= gp_sample_load(d->dtype, in, i - i % d->alpha + d->alpha - 1);
    }
    return samples;
}

static void encode(const gp_encode *e, float *samples, void *out, int64_t count) {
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
    float *samples = decode(&step->decode, in, gp_step_needs(step, (gp_range){0, step->rows}),
                            r->images * r->y.in * r->x.in * r->inner);
    if (r->y_first)
        samples = filter(&r->y, samples, r->images, r->x.in * r->inner);
    samples = filter(&r->x, samples, r->images * (r->y_first ? r->y.out : r->y.in), r->inner);
    if (!r->y_first)
        samples = filter(&r->y, samples, r->images, r->x.out * r->inner);
    encode(&step->encode, samples, out, step->rows * step->row_samples);
}

static void convert(const gp_step *step, const void *in, void *out) {
    const int64_t count = step->rows * step->row_samples;
    if (!step->convert.wide)
        encode(&step->encode, decode(&step->decode, in, (gp_range){0, count}, count), out, count);
    for (int64_t i = 0; step->convert.wide && i < count; i++)
        gp_sample_store_wide(step->encode.dtype, out, i,
                             gp_sample_load_wide(step->decode.dtype, in, i));
}

static void remap(const gp_step *step, const void *in, void *out) {
    const gp_remap *r = &step->remap;
    const int64_t size = gp_dtype_size(step->encode.dtype);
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
static volume apply_pass(const gp_stencil *k, volume in) {
    volume out;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        out.size[axis] = in.size[axis] - k->size[axis] + 1;
    out.samples = floats(volume_count(&out));
    for (int64_t i = 0; i < volume_count(&out); i++) {
        const int64_t row = i / out.size[GP_X];
        const int64_t in_row = row / out.size[GP_Y] * in.size[GP_Y] + row % out.size[GP_Y];
        out.samples[i] =
            stencil_sum(k, &in, in.samples + in_row * in.size[GP_X] + i % out.size[GP_X]);
    }
    free(in.samples);
    return out;
}

static void convolve(const gp_step *step, const void *in, void *out) {
    const gp_convolve *c = &step->convolve;
    const int64_t count = step->rows * step->row_samples;
    float *samples = decode(&step->decode, in, (gp_range){0, count}, count);
    for (int64_t plane = 0; plane < c->images * c->inner; plane++) {
        const int64_t channel = plane % c->inner;
        if (c->keeps_alpha && channel == c->inner - 1)
            continue;
        float *first = samples + plane / c->inner * (count / c->images) + channel;
        volume v = extend_channel(c, first,
                                  is_colour(step->decode.alpha, channel) ? c->fill : c->alpha_fill);
        for (int i = 0; i < c->pass_count; i++)
            v = apply_pass(&c->passes[i], v);
        for (int64_t i = 0; i < volume_count(&v); i++, first += c->inner)
            *first =
                c->sharpen != 0 ? fmaf(c->sharpen, *first - v.samples[i], *first) : v.samples[i];
        free(v.samples);
    }
    encode(&step->encode, samples, out, count);
}

void run_definition(const gp_step *step, const void *in, void *out) {
    static void (*const kinds[GP_STEP_KINDS])(const gp_step *, const void *,
                                              void *) = {[GP_STEP_CONVERT] = convert,
                                                         [GP_STEP_REMAP] = remap,
                                                         [GP_STEP_RESAMPLE] = resample,
                                                         [GP_STEP_CONVOLVE] = convolve,
                                                         [GP_STEP_FFT] = convolve};
    kinds[step->kind](step, in, out);
}
