/* gp_dsp.run_wide: the float64 steps. Plain C, included by each instruction set so that the
 * compiler can use its fused multiply-add and vectors. */
#ifndef GP_KERNELS_CPU_WIDE_LOOPS_H
#define GP_KERNELS_CPU_WIDE_LOOPS_H

#include "kernels/backend.h"
#include "kernels/cpu/simd/dsp.h"
#include "kernels/cpu/wide/resample_rows.h"
#include "kernels/math/wide/convert.h"
#include "kernels/math/wide/convolve.h"
#include "kernels/math/wide/resample.h"
#include "kernels/math/wide/warp.h"

enum { GP_ROWS_AHEAD = 8 }; /* of the output, whose inputs a warp prefetches */

GP_MATH void gp_convert_range(const gp_wide_convert *plan, const gp_samples *given, gp_dtype from,
                              gp_range samples, gp_dtype to, void *out) {
    const gp_wide_convert own = *plan;
    const gp_samples in[] = {{{.dtype = from}, given->data, given->first}, given[1]};
    for (int64_t index = samples.begin; index < samples.end; index++)
        gp_wide_convert_sample(&own, in, index, to, out, index - samples.begin);
}

static inline void gp_wide_convert_rows(const gp_step *step, const gp_work *work, gp_range rows) {
    const gp_wide_convert *plan = &step->wide_convert;
    const gp_samples in[] = {{step->load, work->in[0], work->in_first[0]},
                             {{.dtype = plan->second_dtype}, work->in[1], work->in_first[1]}};
    const gp_range samples = {rows.begin * step->row_samples, rows.end * step->row_samples};
    void *out = gp_work_output(work, step, rows.begin);
    if (step->load.dtype == GP_F32 && step->store.dtype == GP_F32)
        gp_convert_range(plan, in, GP_F32, samples, GP_F32, out);
    else
        gp_convert_range(plan, in, step->load.dtype, samples, step->store.dtype, out);
}

/* Part of one row of a step that resamples, convolves or warps. */
typedef struct gp_wide_row {
    gp_samples in;
    gp_extent extent;
    int64_t row;
    gp_range columns;
    void *out; /* the whole row */
} gp_wide_row;

static inline void gp_wide_convolve_row(const gp_wide_convolve *plan, gp_wide_row r) {
    const gp_range pixels = gp_wide_interior(&plan->grid);
    const gp_range interior = {gp_max(pixels.begin * r.extent.inner, r.columns.begin),
                               gp_min(pixels.end * r.extent.inner, r.columns.end)};
    for (int64_t i = r.columns.begin; i < r.columns.end;) {
        if (i < interior.begin || i >= interior.end || gp_length(interior) < GP_WIDE_LANES) {
            double sum;
            gp_wide_convolve_samples(plan, &r.in, gp_place_at(&r.extent, r.row, i), 1, &sum);
            gp_sample_store_wide(GP_F64, r.out, i++, sum);
            continue;
        }
        double sums[GP_WIDE_LANES];
        i = gp_min(i, interior.end - GP_WIDE_LANES); /* The last ones overlap those before. */
        gp_wide_convolve_samples(plan, &r.in, gp_place_at(&r.extent, r.row, i), GP_WIDE_LANES,
                                 sums);
        gp_store_doubles((double *)r.out + i, sums, GP_WIDE_LANES);
        i += GP_WIDE_LANES;
    }
}

GP_MATH void gp_wide_warp_columns(const gp_wide_warp *plan, int axes, int taps, gp_wide_row r) {
    gp_place place = gp_place_at(&r.extent, r.row, r.columns.begin);
    for (int64_t i = r.columns.begin; i < r.columns.end; i++, gp_next_column(&r.extent, &place))
        gp_sample_store_wide(GP_F64, r.out, i, gp_wide_warp_sample(plan, axes, taps, &r.in, place));
}

/* gp_wide_warp_sample for two taps along two axes, at GP_WIDE_LANES pixels that are all inside. */
static inline void gp_wide_warp_lanes(const gp_wide_warp *plan, const gp_samples *in,
                                      gp_place place, double *out) {
    double wholes[2][GP_WIDE_LANES];
    double fractions[2][GP_WIDE_LANES];
    for (int axis = 0; axis < 2; axis++) {
        const double *row = plan->matrix[axis];
        for (int k = 0; k < GP_WIDE_LANES; k++) {
            const double x = (double)place.at[GP_X] + k;
            const double position = gp_snapped(
                fma(row[GP_Y], (double)place.at[GP_Y], fma(row[GP_X], x, row[GP_MAX_SPATIAL])));
            wholes[axis][k] = floor(position);
            fractions[axis][k] = position - wholes[axis][k];
        }
    }
    const int64_t inner = plan->grid.inner;
    const int64_t pitch = plan->grid.in[GP_X] * inner;
    const double *taps = gp_wide_at(in, place.image * plan->grid.in[GP_Y] * pitch +
                                            (int64_t)wholes[GP_Y][0] * pitch);
    int32_t offsets[GP_WIDE_LANES];
    for (int k = 0; k < GP_WIDE_LANES; k++)
        offsets[k] = (int32_t)fma(wholes[GP_Y][k] - wholes[GP_Y][0], (double)pitch,
                                  wholes[GP_X][k] * (double)inner);
    const int64_t ahead = (int64_t)(GP_ROWS_AHEAD * plan->matrix[GP_Y][GP_Y]) * pitch +
                          (int64_t)(GP_ROWS_AHEAD * plan->matrix[GP_X][GP_Y]) * inner;
    for (int k = 0; k < GP_WIDE_LANES; k += 2)
        gp_prefetch_far((const char *)taps, (offsets[k] + ahead) * (int64_t)sizeof(double));
    for (int64_t c = 0; c < inner; c++, taps++) {
        double sums[GP_WIDE_LANES];
        for (int k = 0; k < GP_WIDE_LANES; k++) {
            const double right = fractions[GP_X][k];
            const double down = fractions[GP_Y][k];
            const double upper = gp_mix_two(right, taps[offsets[k]], (taps + inner)[offsets[k]]);
            const double lower =
                gp_mix_two(right, (taps + pitch)[offsets[k]], (taps + pitch + inner)[offsets[k]]);
            sums[k] = gp_mix_two(down, upper, lower);
        }
        if (inner == 1)
            gp_store_doubles(out, sums, GP_WIDE_LANES);
        for (int k = 0; inner > 1 && k < GP_WIDE_LANES; k++)
            gp_sample_store_wide(GP_F64, out, k * inner + c, sums[k]);
    }
}

static inline void gp_wide_warp_linear_row(const gp_wide_warp *plan, gp_wide_row r) {
    const int64_t inner = r.extent.inner;
    for (const int64_t end = r.columns.end; r.columns.begin < end;
         r.columns.begin = r.columns.end) {
        const gp_place first = gp_place_at(&r.extent, r.row, r.columns.begin);
        gp_place last = first;
        last.at[GP_X] += GP_WIDE_LANES - 1;
        r.columns.end = gp_min((last.at[GP_X] + 1) * inner, end);
        if (gp_length(r.columns) == GP_WIDE_LANES * inner && gp_is_well_inside(plan, first) &&
            gp_is_well_inside(plan, last))
            gp_wide_warp_lanes(plan, &r.in, first, (double *)r.out + r.columns.begin);
        else
            gp_wide_warp_columns(plan, 2, 2, r);
    }
}

GP_MATH void gp_wide_warp_axes(const gp_wide_warp *plan, int taps, gp_wide_row r) {
    if (plan->grid.axes == 1)
        gp_wide_warp_columns(plan, 1, taps, r);
    else if (plan->grid.axes == 2 && taps == 2)
        gp_wide_warp_linear_row(plan, r);
    else if (plan->grid.axes == 2)
        gp_wide_warp_columns(plan, 2, taps, r);
    else
        gp_wide_warp_columns(plan, 3, taps, r);
}

static inline void gp_vote_row(const gp_step *step, gp_wide_row r) {
    gp_place place = gp_place_at(&r.extent, r.row, r.columns.begin);
    for (int64_t i = r.columns.begin; i < r.columns.end; i++, gp_next_column(&r.extent, &place))
        gp_raw_store(step->store.dtype, r.out, i,
                     step->kind == GP_STEP_WIDE_WARP
                         ? gp_warp_vote(&step->wide_warp, &r.in, place)
                         : gp_resample_vote(&step->wide_resample, &r.in, place));
}

static inline void gp_run_wide(const gp_step *step, const gp_work *work, gp_range rows,
                               gp_range strip) {
    if (step->kind == GP_STEP_WIDE_CONVERT) {
        gp_wide_convert_rows(step, work, rows);
        return;
    }
    if (step->kind == GP_STEP_WIDE_RESAMPLE && !gp_step_votes(step)) {
        gp_wide_resample_strip(step, work, rows, strip);
        return;
    }
    gp_wide_row r = {.in = {step->load, work->in[0], work->in_first[0]},
                     .extent = gp_wide_extent(step),
                     .columns = strip};
    for (r.row = rows.begin; r.row < rows.end; r.row++) {
        r.out = gp_work_output(work, step, r.row);
        if (gp_step_votes(step))
            gp_vote_row(step, r);
        else if (step->kind != GP_STEP_WIDE_WARP)
            gp_wide_convolve_row(&step->wide_convolve, r);
        else if (step->warp.taps == 2)
            gp_wide_warp_axes(&step->wide_warp, 2, r);
        else
            gp_wide_warp_axes(&step->wide_warp, 4, r);
    }
}

#endif
