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

void run_definition(const gp_step *step, const void *in, void *out) {
    static void (*const kinds[GP_STEP_KINDS])(const gp_step *, const void *, void *) = {
        [GP_STEP_CONVERT] = convert, [GP_STEP_REMAP] = remap, [GP_STEP_RESAMPLE] = resample};
    kinds[step->kind](step, in, out);
}
