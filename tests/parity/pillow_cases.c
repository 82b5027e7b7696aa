/* Random `resize --like` commands, and their step spelt out. */
#include "tests/parity/harness.h"
#include "tests/parity/parity.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static int64_t random_side(random_state *random) {
    return random_in(random, 1, one_in(random, 4) ? 8 : 200);
}

void pillow_case(random_state *random, parity_case *c) {
    static const char *const filters[] = {"nearest", "box",      "linear",  "hamming",
                                          "cubic",   "lanczos3", "mks2013", "mks2021"};
    const int channels = (int)random_in(random, 1, 4);
    const int64_t height = random_side(random);
    const int64_t width = random_side(random) * (one_in(random, 8) ? 7 : 1);
    c->in = gp_desc_image(GP_U8, height, width, channels);
    if (one_in(random, 5)) {
        c->in = (gp_desc){.dtype = GP_U8};
        const char *layout = one_in(random, 2) ? "nhwc" : "nchw";
        for (; *layout; layout++)
            gp_desc_append(&c->in, *layout,
                           *layout == 'n'   ? 2
                           : *layout == 'c' ? channels
                           : *layout == 'h' ? height
                                            : width);
    }
    c->op = "resize";
    add_options(c, "--filter %s", RANDOM_OF(random, filters));
    add_options(c, " --size %" PRId64, one_in(random, 8) ? width : random_side(random));
    add_options(c, "x%" PRId64, one_in(random, 8) ? height : random_side(random));
    if (one_in(random, 3))
        add_options(c, " --like torchvision --crop %" PRId64, random_side(random));
    else
        add_options(c, " --like pillow");
}

/* Over [outer][axis][inner]. Frees its input. */
static uint8_t *filter_axis(const gp_axis *axis, int64_t outer, int64_t inner, uint8_t *in) {
    uint8_t *out = filled(outer * axis->out * inner, 0);
    for (int64_t i = 0; i < outer * axis->out * inner; i++) {
        const int64_t o = i / inner % axis->out;
        const uint8_t *window =
            in + (i / inner / axis->out * axis->in + axis->first[o]) * inner + i % inner;
        double sum = 0;
        for (int64_t t = 0; t < axis->taps; t++)
            sum += (double)axis->byte_weights[o * axis->taps + t] * window[t * inner];
        out[i] = (uint8_t)fmin(fmax(floor(ldexp(sum, -GP_BYTE_WEIGHT_BITS) + 0.5), 0), UINT8_MAX);
    }
    free(in);
    return out;
}

void define_byte_resample(const gp_step *step, const uint8_t *in, uint8_t *out) {
    const gp_resample *plan = &step->byte_resample.base;
    const int64_t inner = plan->inner;
    const int64_t count = plan->images * plan->y.in * plan->x.in * inner;
    uint8_t *samples = filled(count, 0);
    for (int64_t i = 0; i < count; i++) {
        const int64_t alpha = i - i % inner + inner - 1;
        samples[i] = step->byte_resample.premultiplies && i != alpha
                         ? (uint8_t)rint(in[i] * in[alpha] / 255.0)
                         : in[i];
    }
    if (plan->y_first)
        samples = filter_axis(&plan->y, plan->images, plan->x.in * inner, samples);
    samples = filter_axis(&plan->x, plan->images * (plan->y_first ? plan->y.out : plan->y.in),
                          inner, samples);
    if (!plan->y_first)
        samples = filter_axis(&plan->y, plan->images, plan->x.out * inner, samples);
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        const int64_t alpha = i - i % inner + inner - 1;
        out[i] = step->byte_resample.unpremultiplies && i != alpha && samples[alpha]
                     ? (uint8_t)gp_min(samples[i] * UINT8_MAX / samples[alpha], UINT8_MAX)
                     : samples[i];
    }
    free(samples);
}
