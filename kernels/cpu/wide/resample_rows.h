/* A strip of a gp_wide_resample step, a row at a time; a part of loops.h. The results are those of
 * gp_wide_resample_sample. */
#ifndef GP_KERNELS_CPU_WIDE_RESAMPLE_ROWS_H
#define GP_KERNELS_CPU_WIDE_RESAMPLE_ROWS_H

#include "kernels/cpu/wide/strip.h"
#include "kernels/math/wide/resample.h"

enum { GP_HELD_LINES = 4, GP_WIDE_CHAINS = 8 };

typedef struct gp_wide_strip {
    const gp_wide_resample *plan;
    gp_samples in;
    int count;

    /* For each sample: where its taps along x start in a row, and their weights. */
    int64_t starts[GP_WIDE_STRIP];
    const double *weights[GP_WIDE_STRIP];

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

/* `y` counts the rows of the whole input. */
static inline const double *gp_line_of(gp_wide_strip *s, int64_t y, int slot) {
    const gp_axis *x = &s->plan->axes[GP_X];
    const double *row = gp_wide_at(&s->in, y * x->in * s->plan->inner);
    if (!x->first)
        return row + s->starts[0];
    double *line = s->lines[slot];
    int i = s->held[slot] == y ? s->count : 0;
    for (; x->taps == 2 && i < s->count; i++)
        gp_filter_chains(s, 1, 2, row, i, line);
    for (; i <= s->count - GP_WIDE_CHAINS / 2; i += GP_WIDE_CHAINS / 2)
        gp_filter_chains(s, GP_WIDE_CHAINS / 2, x->taps, row, i, line);
    for (; i < s->count; i++)
        gp_filter_chains(s, 1, x->taps, row, i, line);
    s->held[slot] = y;
    return line;
}

/* Adds one tap to a row of sums, which are `fresh` before the first. */
GP_MATH void gp_add_line(const gp_taps *taps, int64_t tap, const double *restrict line, int count,
                         bool *fresh, double *restrict sums) {
    const double weight = taps->weights ? taps->weights[tap] : 1;
    if (!taps->weights)
        memcpy(sums, line, (size_t)count * sizeof *sums);
    for (int i = 0; taps->weights && *fresh && i < count; i++)
        sums[i] = fma(weight, line[i], 0);
    for (int i = 0; taps->weights && !*fresh && i < count; i++)
        sums[i] = fma(weight, line[i], sums[i]);
    *fresh = false;
}

GP_MATH bool gp_tap_counts(const gp_taps *taps, int64_t tap) {
    return !taps->weights || taps->weights[tap] != 0;
}

/* `slice` counts those of the whole input. */
static inline void gp_filter_slice(gp_wide_strip *s, const gp_taps *y, int64_t slice,
                                   double *sums) {
    bool fresh = true;
    for (int64_t j = 0; j < y->count; j++) {
        const int64_t row = y->first + j;
        if (gp_tap_counts(y, j))
            gp_add_line(y, j,
                        gp_line_of(s, slice * y->length + row, (int)(row % 2 + slice % 2 * 2)),
                        s->count, &fresh, sums);
    }
    if (fresh)
        memset(sums, 0, (size_t)s->count * sizeof *sums);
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
    }
    for (int64_t row = rows.begin; row < rows.end; row++, gp_next_row(&extent, &place)) {
        const gp_taps y = gp_axis_taps(&plan->axes[GP_Y], place.at[GP_Y]);
        const gp_taps z = gp_axis_taps(&plan->axes[GP_Z], place.at[GP_Z]);
        const int64_t front = place.image * z.length + z.first;
        double slice[GP_WIDE_STRIP];
        double volume[GP_WIDE_STRIP];
        if (z.weights)
            memset(volume, 0, (size_t)s.count * sizeof *volume);
        for (int64_t k = 0; k < z.count; k++) {
            if (gp_tap_counts(&z, k))
                gp_filter_slice(&s, &y, front + k, slice);
            if (z.weights && gp_tap_counts(&z, k))
                gp_add_line(&z, k, slice, s.count, &(bool){false}, volume);
        }
        gp_store_doubles((double *)gp_work_output(work, step, row) + strip.begin,
                         z.weights ? volume : slice, s.count);
    }
}

#endif
