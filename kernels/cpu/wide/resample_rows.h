/* A strip of a gp_wide_resample step, a row at a time; a part of loops.h. The results are those of
 * gp_wide_resample_sample. */
#ifndef GP_KERNELS_CPU_WIDE_RESAMPLE_ROWS_H
#define GP_KERNELS_CPU_WIDE_RESAMPLE_ROWS_H

#include "kernels/cpu/wide/strip.h"
#include "kernels/math/wide/resample.h"

enum { GP_HELD_LINES = 4, GP_WIDE_CHAINS = 4, GP_LINES_AT_ONCE = 16 };

typedef struct gp_wide_strip {
    const gp_wide_resample *plan;
    gp_samples in;
    int count;

    /* For each sample: where its taps along x start in a row, and their weights. */
    int64_t starts[GP_WIDE_STRIP];
    const double *weights[GP_WIDE_STRIP];
    double pairs[2][GP_WIDE_STRIP]; /* the weights again, if there are two */

    /* The last few input rows, filtered along x. */
    int64_t held[GP_HELD_LINES];
    double lines[GP_HELD_LINES][GP_WIDE_STRIP];
} gp_wide_strip;

/* Taps of weight zero are not left out here. That shows only in a sum of 0 or NaN. */
GP_MATH void gp_filter_chains(const gp_wide_strip *s, int chains, int64_t taps, const double *row,
                              int first, double *restrict out) {
    const int64_t inner = s->plan->inner;
    double sums[GP_WIDE_CHAINS] = {0};
    for (int64_t t = 0; t < taps; t++) {
        GP_UNROLL
        for (int k = 0; k < chains; k++)
            sums[k] = fma(s->weights[first + k][t], row[s->starts[first + k] + t * inner], sums[k]);
    }
    GP_UNROLL
    for (int k = 0; k < chains; k++) {
        const gp_taps x = {0, taps, 0, s->weights[first + k]};
        out[first + k] = __builtin_expect(fabs(sums[k]) > 0, 1)
                             ? sums[k]
                             : gp_filter_line(&x, false, row + s->starts[first + k], inner);
    }
}

/* Returns how many it made. */
static inline int gp_filter_wide_pairs(const gp_wide_strip *restrict s, const double *restrict row,
                                       double *restrict out) {
    const double *next = row + s->plan->inner;
    for (int i = 0; i < s->count; i++) {
        const double first = gp_wide_tap(s->pairs[0][i], row[s->starts[i]], 0);
        out[i] = gp_wide_tap(s->pairs[1][i], next[s->starts[i]], first);
    }
    return s->count;
}

/* `y` counts the rows of the whole input. */
static inline const double *gp_line_of(gp_wide_strip *s, int64_t y, int slot) {
    const gp_axis *x = &s->plan->axes[GP_X];
    const double *row = gp_wide_at(&s->in, y * x->in * s->plan->inner);
    if (!x->first)
        return row + s->starts[0];
    double *line = s->lines[slot];
    int i = s->held[slot] == y ? s->count : 0;
    if (x->taps == 2 && i == 0)
        i = gp_filter_wide_pairs(s, row, line);
    for (; i <= s->count - GP_WIDE_CHAINS; i += GP_WIDE_CHAINS)
        gp_filter_chains(s, GP_WIDE_CHAINS, x->taps, row, i, line);
    for (; i < s->count; i++)
        gp_filter_chains(s, 1, x->taps, row, i, line);
    s->held[slot] = y;
    return line;
}

/* Some taps of a row of sums. */
typedef struct gp_wide_terms {
    int count;
    double weights[GP_LINES_AT_ONCE];
    const double *lines[GP_LINES_AT_ONCE];
    bool resumes;
} gp_wide_terms;

GP_MATH void gp_add_lanes(const gp_wide_terms *terms, int lanes, int first, double *out) {
    double sums[GP_WIDE_LANES];
    for (int k = 0; k < lanes; k++)
        sums[k] = terms->resumes ? out[first + k] : 0;
    for (int t = 0; t < terms->count; t++) {
        for (int k = 0; k < lanes; k++)
            sums[k] = fma(terms->weights[t], terms->lines[t][first + k], sums[k]);
    }
    gp_store_doubles(out + first, sums, lanes);
}

/* Leaves the terms empty, to be resumed. */
static inline void gp_add_lines(gp_wide_terms *terms, int count, double *out) {
    int i = 0;
    for (; i <= count - GP_WIDE_LANES; i += GP_WIDE_LANES)
        gp_add_lanes(terms, GP_WIDE_LANES, i, out);
    for (; i < count; i++)
        gp_add_lanes(terms, 1, i, out);
    terms->count = 0;
    terms->resumes = true;
}

/* `slice` counts those of the whole input. */
static inline void gp_filter_slice(gp_wide_strip *s, const gp_taps *y, int64_t slice, double *out) {
    const int most = s->plan->axes[GP_X].first ? 2 : GP_LINES_AT_ONCE;
    gp_wide_terms terms = {0};
    for (int64_t j = 0; j < y->count; j++) {
        const int64_t row = y->first + j;
        if (y->weights && y->weights[j] == 0)
            continue;
        /* A line may take the place of the one two rows before it. */
        if (terms.count == most || (terms.count && most == 2 && y->weights[j - 1] == 0))
            gp_add_lines(&terms, s->count, out);
        const double *line = gp_line_of(s, slice * y->length + row, (int)(row % 2 + slice % 2 * 2));
        if (!y->weights) {
            gp_store_doubles(out, line, s->count);
            return;
        }
        terms.weights[terms.count] = y->weights[j];
        terms.lines[terms.count++] = line;
    }
    gp_add_lines(&terms, s->count, out);
}

static inline void gp_filter_volume(gp_wide_strip *s, const gp_taps *y, const gp_taps *z,
                                    int64_t front, double *out) {
    double slice[GP_WIDE_STRIP];
    gp_wide_terms terms = {.lines = {slice}};
    for (int64_t k = 0; k < z->count; k++) {
        terms.weights[0] = z->weights[k];
        terms.count = z->weights[k] != 0;
        if (terms.count)
            gp_filter_slice(s, y, front + k, slice);
        gp_add_lines(&terms, s->count, out);
    }
}

static inline void gp_wide_resample_strip(const gp_step *step, const gp_work *work, gp_range rows,
                                          gp_range strip) {
    const gp_wide_resample *plan = &step->wide_resample;
    const gp_extent extent = gp_wide_extent(step);
    gp_wide_strip s;
    s.plan = plan;
    s.in = (gp_samples){step->load, work->in[0], work->in_first[0]};
    s.count = (int)gp_length(strip);
    memset(s.held, -1, sizeof s.held);
    gp_place place = gp_place_at(&extent, rows.begin, strip.begin);
    for (gp_place at = place; at.at[GP_X] * plan->inner + at.channel < strip.end;
         gp_next_column(&extent, &at)) {
        const gp_taps x = gp_axis_taps(&plan->axes[GP_X], at.at[GP_X]);
        const int64_t i = at.at[GP_X] * plan->inner + at.channel - strip.begin;
        s.starts[i] = x.first * plan->inner + at.channel;
        s.weights[i] = x.weights;
        for (int t = 0; x.count == 2 && t < 2; t++)
            s.pairs[t][i] = x.weights[t];
    }
    for (int64_t row = rows.begin; row < rows.end; row++, gp_next_row(&extent, &place)) {
        const gp_taps y = gp_axis_taps(&plan->axes[GP_Y], place.at[GP_Y]);
        const gp_taps z = gp_axis_taps(&plan->axes[GP_Z], place.at[GP_Z]);
        const int64_t front = place.image * z.length + z.first;
        double *out = (double *)gp_work_output(work, step, row) + strip.begin;
        if (z.weights)
            gp_filter_volume(&s, &y, &z, front, out);
        else
            gp_filter_slice(&s, &y, front, out);
    }
}

#endif
