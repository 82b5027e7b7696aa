/* Random `convolve` commands that between them reach every kernel. */
#include "tests/parity/parity.h"

#include "kernels/math/spectrum.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_SAMPLES = 300000, MAX_PRODUCTS = 6000000 };

typedef enum shape { DENSE, RANK_ONE, GAUSSIAN, UNSHARP } shape;

/* Either side of the patches, the carries and what fits in shared memory. */
static int64_t random_taps(random_state *random, bool long_sides) {
    static const int64_t edges[] = {1, 1, 2, 3, 3, 3, 5, 5, 15, 16, 17, 31, 32, 33};
    static const int64_t long_edges[] = {48, 49, 65, 127, 129, 255, 256, 257, 272, 513, 600};
    return long_sides && one_in(random, 5) ? RANDOM_OF(random, long_edges)
           : one_in(random, 2)             ? RANDOM_OF(random, edges)
                                           : random_in(random, 1, 20);
}

/* An FFT's results near 0 cannot be compared once divided by alpha, so only kernels that are not
 * `positive` meet both. */
static void make_weights(random_state *random, parity_case *c, const int64_t *size, bool rank_one,
                         bool positive) {
    const int64_t count = size[GP_X] * size[GP_Y] * size[GP_Z];
    double *weights = calloc((size_t)count, sizeof *weights);
    if (!weights)
        abort();
    const uint64_t seed = (uint64_t)random_in(random, 0, INT32_MAX);
    const int64_t sparseness = one_in(random, 2) ? 4 : 1000;
    for (int64_t i = 0; i < count; i++) {
        weights[i] = 3.0 / (double)count;
        for (int64_t axis = 0, rest = i; axis < (rank_one ? GP_MAX_SPATIAL : 1);
             rest /= size[axis++]) {
            const int64_t place = rank_one ? rest % size[axis] : i;
            random_state own = {seed + (uint64_t)(place * GP_MAX_SPATIAL + axis)};
            const bool zero = place > 0 && one_in(&own, sparseness);
            const double sign = !positive && one_in(&own, 3) ? -1 : 1;
            weights[i] *= zero ? 0 : sign * (double)random_in(&own, 1, 999) / 701;
        }
    }
    const gp_desc desc = {GP_F64, 3, .shape = {size[GP_Z], size[GP_Y], size[GP_X]}};
    c->operand = (gp_tensor){desc, gp_view_dense(&desc), .data = weights};
    add_options(c, "--kernel operand%s", positive ? " --normalize" : "");
}

/* Returns the number of axes, or 0 if the definition would take too long. */
static int random_sizes(random_state *random, parity_case *c, shape kind, bool fft, int64_t *size) {
    random_input(random, &c->in);
    const bool separable = kind != DENSE && !fft;
    const int64_t shared = random_taps(random, true) | 1;
    int64_t extended = gp_desc_count(&c->in);
    int64_t products = separable ? 0 : 1;
    int axes = 0;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const bool present = gp_desc_axis(&c->in, "whd"[axis]) >= 0;
        const int64_t length = gp_desc_length(&c->in, "whd"[axis]);
        size[axis] = !present          ? 1
                     : kind == UNSHARP ? shared
                                       : random_taps(random, true) | (kind == GAUSSIAN);
        extended = extended / length * (length + size[axis] - 1);
        products = separable ? products + size[axis] : products * size[axis];
        axes += present;
    }
    products *= separable ? extended : gp_desc_count(&c->in);
    return extended <= MAX_SAMPLES && products <= MAX_PRODUCTS ? axes : 0;
}

void convolve_case(random_state *random, parity_case *c) {
    static const shape shapes[] = {DENSE, DENSE, DENSE, RANK_ONE, RANK_ONE, GAUSSIAN, UNSHARP};
    const shape kind = RANDOM_OF(random, shapes);
    const bool fft = one_in(random, 4);
    int64_t size[GP_MAX_SPATIAL];
    int axes = 0;
    while (!axes)
        axes = random_sizes(random, c, kind, fft, size);
    c->op = "convolve";
    /* Where alpha is kept, results are divided by it too, and only in bytes is it never tiny. */
    c->in.meaning.alpha &= !fft || (kind != GAUSSIAN && c->in.dtype == GP_U8);
    if (kind == DENSE || kind == RANK_ONE)
        make_weights(random, c, size, kind == RANK_ONE,
                     one_in(random, 2) && !(fft && c->in.meaning.alpha));
    for (int i = 0; kind == GAUSSIAN && i < axes; i++)
        add_options(c, "%s%" PRId64 "/8", i ? "," : "--kernel gaussian:", size[i] - 1);
    if (kind == UNSHARP)
        add_options(c, "--kernel unsharp:%" PRId64 "/8,0.7", size[GP_X] - 1);
    add_border(random, c);
    add_options(c, " --method %s", !fft ? "direct" : one_in(random, 2) ? "fft-real" : "fft-packed");
    if (one_in(random, 4))
        add_options(c, " --correlate");
    if (one_in(random, 4)) {
        for (int i = 0; i < axes; i++)
            add_options(c, "%s%" PRId64, i ? "," : " --anchor ", random_in(random, 0, size[i] - 1));
    }
    add_conversion(random, c);
}

double fft_tolerance(const gp_step *step, const void *in) {
    const gp_convolve *plan = &step->convolve;
    double largest = fabs((double)plan->fill);
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        const float sample = gp_sample_load(step->load.dtype, in, i);
        if (!gp_is_wild(sample) && fabsf(sample) > largest) /* fmax crashes GCC 12 for Arm */
            largest = fabsf(sample);
    }
    double magnitude = 0;
    for (int64_t t = 0; t < gp_stencil_taps(plan->passes); t++)
        magnitude += fabs((double)plan->passes[0].weights[t]);
    double gain = 1;
    for (int64_t c = 0; step->store.gains && c < step->store.channels.count; c++) {
        if (fabsf(step->store.gains[c].gain) > gain)
            gain = fabsf(step->store.gains[c].gain);
    }
    const double least_opacity = plan->keeps_alpha ? (double)step->load.alpha_gain : 1;
    return 1e-5 * largest * magnitude * gain / least_opacity;
}
