#include "src/ops/resize/filter.h"

#include "kernels/base/budget.h"
#include "kernels/base/pool.h"
#include "kernels/math/sample.h"
#include "src/core/portable_math.h"
#include "src/ops/common/plan.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const char *const gp_filter_names[] = {"nearest",  "box",     "linear",  "cubic",   "mitchell",
                                       "lanczos3", "hamming", "mks2013", "mks2021", NULL};
const char *const gp_rounding_names[] = {"round-up", "round-down", "floor", "ceil", NULL};

enum { MAX_FIXED_TAPS = 64, TASK_WEIGHTS = 1 << 14 };

/* Both keep weights within gp_axis's bounds. */
static const double negligible_weight = 0x1p-30;
static const double negligible_sum = 0x1p-16;

/* Each is called with 0 <= x <= its radius. */
static double box(double x, double a) {
    return 1;
}

static double linear(double x, double a) {
    return 1 - x;
}

static double cubic(double x, double a) {
    return gp_cubic_shape(x, a);
}

static double mitchell(double x, double a) {
    return x < 1 ? ((21 * x - 36) * x * x + 16) / 18 : (x - 2) * (x - 2) * (8 - 7 * x) / 18;
}

static double lanczos3(double x, double a) {
    return gp_lanczos3_shape(x);
}

/* Pillow has the window's two constants in float32. */
static double hamming(double x, double a) {
    const double window = (double)0.54F + (double)0.46F * gp_sin_pi(x + 0.5);
    return x == 0 ? 1 : gp_sin_pi(x) / (GP_PI * x) * window;
}

/* These two are John Costella's Magic Kernel Sharp. */
static double mks2013(double x, double a) {
    return x < 0.5   ? 1.0625 - 1.75 * (x * x)
           : x < 1.5 ? (1 - x) * (1.75 - x)
                     : -0.125 * ((x - 2.5) * (x - 2.5));
}

static double mks2021(double x, double a) {
    return x < 0.5   ? 577.0 / 576 - 239.0 / 144 * (x * x)
           : x < 1.5 ? 35.0 / 36 * (x - 1) * (x - 239.0 / 140)
           : x < 2.5 ? 1.0 / 6 * (x - 2) * (65.0 / 24 - x)
           : x < 3.5 ? 1.0 / 36 * (x - 3) * (x - 3.75)
                     : -1.0 / 288 * ((x - 4.5) * (x - 4.5));
}

static const struct {
    int diameter;
    double (*weight)(double x, double cubic_a);
} shapes[] = {
    [GP_FILTER_BOX] = {1, box},           [GP_FILTER_LINEAR] = {2, linear},
    [GP_FILTER_CUBIC] = {4, cubic},       [GP_FILTER_MITCHELL] = {4, mitchell},
    [GP_FILTER_LANCZOS3] = {6, lanczos3}, [GP_FILTER_HAMMING] = {2, hamming},
    [GP_FILTER_MKS2013] = {5, mks2013},   [GP_FILTER_MKS2021] = {9, mks2021},
};

int gp_filter_diameter(gp_filter_kind kind) {
    return shapes[kind].diameter;
}

double gp_filter_weight(const gp_filter *filter, double distance) {
    return shapes[filter->kind].weight(distance, filter->cubic_a);
}

bool gp_sampling_is_identity(const gp_sampling *sampling) {
    return sampling->in == sampling->out && sampling->offset == 0 &&
           (sampling->step == sampling->den || sampling->out == 1);
}

static int64_t clamp_index(gp_wide index, int64_t length) {
    return index < 0 ? 0 : index >= length ? length - 1 : (int64_t)index;
}

int64_t gp_sampling_nearest(const gp_sampling *sampling, gp_rounding rounding, int64_t output) {
    const gp_wide den = sampling->den;
    const gp_wide biases[] = {[GP_ROUND_UP] = den / 2,
                              [GP_ROUND_DOWN] = (den - 1) / 2,
                              [GP_ROUND_FLOOR] = 0,
                              [GP_ROUND_CEIL] = den - 1};
    const gp_wide position = sampling->step * output + sampling->offset;
    return clamp_index(gp_wide_floor_div(position + biases[rounding], den), sampling->in);
}

/* A sampling and a filter's width over one denominator, so that windows have exact ends. */
typedef struct grid {
    gp_filter filter;
    int64_t in;
    gp_wide step, offset, den;
    gp_wide unit;   /* the distance that the filter takes as 1 */
    gp_wide radius; /* a window is (position - radius, position + radius) */
    bool closed;    /* at its upper end, as only a box's needs to be */
} grid;

static grid make_grid(const gp_filter *given, const gp_sampling *sampling) {
    const gp_filter copy = {.kind = GP_FILTER_BOX, .wide = given->wide};
    const gp_filter *filter = gp_sampling_is_identity(sampling) ? &copy : given;
    const bool widen =
        filter->antialias && !sampling->widens_by_step && sampling->in > sampling->out;
    const gp_wide over = widen ? sampling->out : 1;
    const gp_wide factor = 2 * (over / gp_wide_gcd(sampling->den, over));
    grid g = {.filter = *filter,
              .in = sampling->in,
              .step = sampling->step * factor,
              .offset = sampling->offset * factor,
              .den = sampling->den * factor,
              .closed = filter->kind == GP_FILTER_BOX};
    g.unit = widen ? g.den / over * sampling->in : g.den;
    if (filter->antialias && sampling->widens_by_step && g.step > g.den)
        g.unit = g.step;
    g.radius = g.unit / 2 * shapes[filter->kind].diameter;
    return g;
}

typedef struct window {
    gp_wide position;
    gp_wide first, last; /* before the edges are taken into account */
} window;

static window window_at(const grid *g, int64_t output) {
    const gp_wide position = g->step * output + g->offset;
    return (window){position, gp_wide_floor_div(position - g->radius, g->den) + 1,
                    gp_wide_floor_div(position + g->radius - !g->closed, g->den)};
}

/* Rounds each, then moves those that were nearest to rounding the other way until they sum to 1. */
static void round_to_fixed(const double *exact, int64_t count, double total, float *weights) {
    int64_t missing = GP_FIXED_ONE;
    for (int64_t t = 0; t < count; t++) {
        const double units = floor(exact[t] / total * GP_FIXED_ONE + 0.5);
        weights[t] = (float)(units / GP_FIXED_ONE);
        missing -= (int64_t)units;
    }
    for (const int sign = missing < 0 ? -1 : 1; missing != 0; missing -= sign) {
        int64_t best = 0;
        for (int64_t t = 1; t < count; t++) {
            if (sign * (exact[t] / total - weights[t]) >
                sign * (exact[best] / total - weights[best]))
                best = t;
        }
        weights[best] += (float)sign / GP_FIXED_ONE;
    }
}

/* Writes the weights of the window's inputs from its first real one on. */
static void compute_weights(const grid *g, window w, double *sums, void *weights) {
    const gp_dtype dtype = g->filter.wide ? GP_F64 : GP_F32;
    const int64_t first = clamp_index(w.first, g->in);
    const int64_t count = clamp_index(w.last, g->in) - first + 1;
    if (g->filter.antialias) {
        w.first = w.first < 0 ? 0 : w.first;
        w.last = w.last >= g->in ? g->in - 1 : w.last;
    }
    memset(sums, 0, (size_t)count * sizeof *sums);
    const double start = (double)(w.first * g->den - w.position);
    const double den = (double)g->den;
    const double unit = (double)g->unit;
    for (int64_t t = 0; t <= w.last - w.first; t++)
        sums[clamp_index(w.first + t, g->in) - first] +=
            gp_filter_weight(&g->filter, fabs(start + (double)t * den) / unit);
    double total = 0;
    for (int64_t t = 0; t < count; t++) {
        sums[t] = fabs(sums[t]) < negligible_weight && !g->filter.wide ? 0 : sums[t];
        total += sums[t];
    }
    if (fabs(total) < negligible_sum) {
        /* The edge has cut the whole window away, so take the edge itself. */
        gp_sample_store_wide(dtype, weights, w.position < 0 ? 0 : count - 1, 1);
        return;
    }
    if (g->filter.fixed_point && 2 * g->radius <= MAX_FIXED_TAPS * g->den) {
        round_to_fixed(sums, count, total, weights);
        return;
    }
    for (int64_t t = 0; t < count; t++)
        gp_sample_store_wide(dtype, weights, t, sums[t] / total);
}

gp_wide gp_sampling_period(const gp_sampling *sampling) {
    return sampling->den / gp_wide_gcd(sampling->step, sampling->den);
}

static bool is_steep(const grid *g) {
    return !g->filter.wide && g->in > GP_RUN && 2 * g->radius > GP_RUN * g->den;
}

gp_range gp_filter_inputs(const gp_filter *filter, const gp_sampling *sampling, gp_range outputs) {
    const grid g = make_grid(filter, sampling);
    const int64_t first = clamp_index(window_at(&g, outputs.begin).first, g.in);
    return (gp_range){is_steep(&g) ? first / GP_RUN * GP_RUN : first,
                      clamp_index(window_at(&g, outputs.end - 1).last, g.in) + 1};
}

typedef struct tabulation {
    grid g;
    gp_range outputs, inputs;
    gp_wide period;
    int64_t task_outputs;
    gp_axis *axis;
    atomic_bool failed;
} tabulation;

/* Away from the edges the weights repeat, which spares most of the sines. */
static void tabulate(void *context, int64_t task, int worker) {
    tabulation *t = context;
    const gp_axis *axis = t->axis;
    const int64_t size = t->g.filter.wide ? sizeof(double) : sizeof(float);
    const int64_t begin = task * t->task_outputs;
    double *sums = malloc((size_t)axis->taps * sizeof *sums);
    if (!sums)
        t->failed = true;
    for (int64_t o = begin; sums && o < gp_min(begin + t->task_outputs, axis->out); o++) {
        char *weights = (char *)axis->weights + o * axis->taps * size;
        const int64_t beyond = axis->first[o] + axis->taps - axis->in;
        if (o - begin >= t->period && t->inputs.begin + axis->first[o - t->period] > 0 &&
            beyond < 0) {
            memcpy(weights, weights - t->period * axis->taps * size, (size_t)(axis->taps * size));
        } else {
            axis->first[o] -= gp_max(beyond, 0);
            compute_weights(&t->g, window_at(&t->g, t->outputs.begin + o), sums,
                            weights + gp_max(beyond, 0) * size);
        }
    }
    free(sums);
}

int gp_filter_axis(const gp_filter *filter, const gp_sampling *sampling, gp_range outputs,
                   gp_range inputs, gp_axis *axis, gp_error *err) {
    tabulation t = {make_grid(filter, sampling), outputs, inputs, gp_sampling_period(sampling),
                    .axis = axis};
    *axis = (gp_axis){gp_length(inputs), gp_length(outputs), .taps = 1, .steep = is_steep(&t.g)};
    axis->copy = gp_sampling_is_identity(sampling) && axis->out == axis->in;
    if (!(axis->first = gp_plan_table(axis->out, sizeof *axis->first, err)))
        return GP_EMEMORY;
    for (int64_t o = 0; o < axis->out; o++) {
        const window w = window_at(&t.g, outputs.begin + o);
        const int64_t first = clamp_index(w.first, t.g.in);
        axis->first[o] = first - inputs.begin;
        axis->taps = gp_max(axis->taps, clamp_index(w.last, t.g.in) - first + 1);
    }
    const size_t size = filter->wide ? sizeof(double) : sizeof(float);
    if (!(axis->weights = gp_plan_table(axis->out, (size_t)axis->taps * size, err)))
        return GP_EMEMORY;
    t.task_outputs = 4 * t.period < axis->out ? axis->out : gp_ceil_div(TASK_WEIGHTS, axis->taps);
    gp_run_tasks(gp_limits_own_threads(), gp_ceil_div(axis->out, t.task_outputs), tabulate, &t);
    return t.failed ? GP_FAIL_MEMORY(err) : GP_OK;
}
