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
    if (!fft)
        add_missing(random, c);
    add_conversion(random, c);
}

typedef enum scene { NOISE, BRIGHT, SIGNED, STARS, ZEROS, OUTLIERS, NO_DATA, HOLES, SCENES } scene;

/* From 0 to 1 where it is ordinary. `place` runs from 0 to 1 through the input. */
static double scene_sample(random_state *random, scene kind, double place) {
    static const double holes[] = {NAN, INFINITY, -INFINITY};
    const double noise = (double)random_in(random, 0, 1 << 24) * 0x1p-24;
    const bool rare = one_in(random, 1500);
    switch (kind) {
    case SIGNED:
        return 2 * noise - 1;
    case STARS:
        return rare ? noise : 1e-9 * noise;
    case ZEROS:
        return rare ? noise : 0;
    case OUTLIERS:
        return rare && place > 0.7 ? 1e20 : noise;
    case NO_DATA:
        return place < 0.5 ? -1e37 : noise;
    case HOLES:
        return rare && place > 0.5 ? RANDOM_OF(random, holes) : noise;
    default:
        return 0.5 + noise / 2;
    }
}

static void draw_scene(random_state *random, parity_case *c) {
    const scene kind = (scene)random_in(random, 0, SCENES - 1);
    if (kind == NOISE)
        return;
    const int64_t count = gp_desc_count(&c->in);
    static const double wide_scales[] = {1, 1, 1e270, 1e-290};
    const double white =
        c->in.dtype == GP_F64 ? RANDOM_OF(random, wide_scales) : gp_dtype_white(c->in.dtype);
    if (!(c->samples = malloc((size_t)gp_desc_bytes(&c->in))))
        abort();
    for (int64_t i = 0; i < count; i++)
        gp_sample_store_wide(c->in.dtype, c->samples, i,
                             white * scene_sample(random, kind, (double)i / (double)count));
}

/* Sometimes weights of a huge range, and sometimes short binary fractions, whose sums tie. */
static void reshape_weights(random_state *random, parity_case *c) {
    double *weights = (double *)c->operand.data;
    const int64_t style = random_in(random, 0, 3);
    for (int64_t i = 0; style < 2 && i < gp_desc_count(&c->operand.desc); i++)
        weights[i] = style ? ldexp(weights[i], -(int)random_in(random, 0, 60))
                           : (double)random_in(random, 0, 4) / 1024;
}

/* The default method, on kernels that it gives to a checked FFT. */
void large_kernel_case(random_state *random, parity_case *c) {
    static const gp_dtype dtypes[] = {GP_U8,  GP_U16, GP_I16, GP_F16, GP_F32,
                                      GP_F32, GP_F32, GP_F64, GP_F64, GP_I32};
    static const struct {
        const char *layout;
        int64_t most[GP_MAX_SPATIAL], least_taps[GP_MAX_SPATIAL], most_taps[GP_MAX_SPATIAL];
    } forms[] = {{"nwc", {4000, 1, 1}, {900, 1, 1}, {1100, 1, 1}},
                 {"nhwc", {90, 60, 1}, {17, 16, 1}, {33, 20, 1}},
                 {"nhwc", {500, 12, 1}, {130, 2, 1}, {300, 3, 1}},
                 {"nhwc", {12, 500, 1}, {2, 130, 1}, {3, 200, 1}},
                 {"ndhwc", {30, 16, 12}, {7, 7, 6}, {9, 8, 7}}};
    const int64_t form = random_in(random, 0, GP_COUNT(forms) - 1);
    const gp_dtype dtype = RANDOM_OF(random, dtypes);
    int64_t size[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        size[axis] = random_in(random, forms[form].least_taps[axis], forms[form].most_taps[axis]);
    c->op = "convolve";
    c->in = (gp_desc){.dtype = dtype, .meaning.scale = dtype};
    const int64_t channels = one_in(random, 2) ? 1 : random_in(random, 2, 6);
    for (const char *letter = forms[form].layout; *letter; letter++) {
        const int64_t most = *letter == 'n' ? (channels == 1 ? 5 : 1)
                                            : forms[form].most[*letter == 'w'   ? GP_X
                                                               : *letter == 'h' ? GP_Y
                                                                                : GP_Z];
        gp_desc_append(&c->in, *letter,
                       *letter == 'c' ? channels : random_in(random, (most + 2) / 3, most));
    }
    /* Only exact results can be compared once they are divided by alpha. */
    c->in.meaning.alpha = (channels == 2 || channels == 4) && gp_dtype_size(dtype) <= 2;
    draw_scene(random, c);
    make_weights(random, c, size, false, !one_in(random, 3));
    reshape_weights(random, c);
    add_border(random, c);
    if (gp_dtype_is_wide(dtype))
        add_missing(random, c);
    if (c->in.meaning.alpha || one_in(random, 2))
        add_options(c, " --dtype %s%s", gp_dtype_names[dtype],
                    one_in(random, 3) ? " --gain 0.7" : "");
    else
        add_conversion(random, c);
}

double fft_tolerance(const gp_step *step, const void *in) {
    const gp_convolve *plan = &step->convolve;
    double gain = 1;
    for (int64_t c = 0; step->store.gains && c < step->store.channels.count; c++) {
        if (fabsf(step->store.gains[c].gain) > gain)
            gain = fabsf(step->store.gains[c].gain);
    }
    if (plan->checked)
        return 1e-4 * gain;
    double largest = fabs((double)plan->fill);
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        const float sample = gp_sample_load(step->load.dtype, in, i);
        if (!gp_is_wild(sample) && fabsf(sample) > largest) /* fmax crashes GCC 12 for Arm */
            largest = fabsf(sample);
    }
    double magnitude = 0;
    for (int64_t t = 0; t < gp_stencil_taps(plan->passes); t++)
        magnitude += fabs((double)plan->passes[0].weights[t]);
    const double least_opacity = plan->keeps_alpha ? (double)step->load.alpha_gain : 1;
    return 1e-5 * largest * magnitude * gain / least_opacity;
}
