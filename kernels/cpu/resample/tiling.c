#include "kernels/cpu/resample/tiling.h"

#include "kernels/cpu/resample/open_sums.h"

enum {
    TILE_SAMPLES = 4096,     /* the wider side of a tile */
    RING_SAMPLES = 96 << 10, /* stays in the second-level cache */
    OPEN_ROWS = 16,     /* what open sums and the rows on their way to them take of that cache */
    TILE_MULTIPLE = 32, /* pixels; spares most scalar tails */
    MOST_TRANSPOSED = 64 << 10, /* samples in a row */
};

static int64_t tile_pixels(const gp_resample *plan, const gp_resample_tiling *t) {
    const gp_axis *x = &plan->x;
    const gp_range all = gp_axis_needs(x, (gp_range){0, x->out});
    const int64_t widest = gp_max(gp_length(all), x->out);
    /* A y pass that comes first waits on memory, which serves long runs faster. */
    const int64_t wanted = plan->y_first ? 2 * TILE_SAMPLES : TILE_SAMPLES;
    const int64_t ring_rows = t->keeps_open   ? OPEN_ROWS
                              : t->sums_bytes ? 1
                                              : gp_min(plan->y.taps, GP_RUN);
    const int64_t samples = gp_min(wanted, RING_SAMPLES / ring_rows);
    const int64_t most = gp_max(samples / plan->inner, 8 * x->taps);
    const int64_t pixels = gp_ceil_div(x->out, gp_ceil_div(widest, most));
    return pixels > TILE_MULTIPLE ? gp_round_up(pixels, TILE_MULTIPLE) : pixels;
}

static void choose_y_pass(const gp_dsp *dsp, const gp_step *step, gp_resample_tiling *t) {
    const gp_axis *y = &step->resample.y;
    t->sums_bytes = gp_resample_sums_bytes(&step->resample, &step->load);
    t->keeps_open =
        step->resample.y_first && !t->sums_bytes && gp_open_sums_suit(dsp, y, &step->load);
    /* A row that several windows share is better converted once, unless the ring is too short. */
    t->reads_input =
        step->resample.y_first && gp_only_widens(&step->load) &&
        (t->sums_bytes || step->load.dtype == GP_F32 || y->steep || y->taps * y->out <= 3 * y->in);
    const gp_axis *x = &step->resample.x;
    const int64_t inner = step->resample.inner;
    t->in_pairs = dsp->filter_pairs && t->reads_input && gp_is_gathered(step->load.dtype) &&
                  y->taps == 2 && x->taps == 2 && !x->steep && !y->steep &&
                  (inner <= 4 || inner >= GP_MAX_LANES) &&
                  2 * gp_length(gp_axis_needs(x, (gp_range){0, x->out})) >= 3 * x->out;
}

int gp_resample_tiling_choose(const gp_dsp *dsp, const gp_step *step, gp_resample_tiling *t,
                              gp_error *err) {
    const gp_resample *plan = &step->resample;
    const gp_axis *x = &plan->x;
    const int lanes = dsp->lanes;
    *t = (gp_resample_tiling){0};
    choose_y_pass(dsp, step, t);
    t->pixels = tile_pixels(plan, t);
    const int rc = gp_shuffle_table_create(&t->shuffles, plan, t->pixels, lanes, err);
    int64_t span = 0;
    for (int64_t o = 0; o < x->out; o += t->pixels) {
        const gp_range inputs = gp_axis_needs(x, (gp_range){o, gp_min(o + t->pixels, x->out)});
        span = gp_max(span, gp_length(inputs));
    }
    t->in_pitch = gp_row_pitch(
        gp_max(span * plan->inner + GP_MAX_LANES, gp_shuffle_table_span(&t->shuffles)));
    t->out_pitch = gp_row_pitch(t->pixels * plan->inner + 2);
    t->ring_pitch = plan->y_first ? t->in_pitch : t->out_pitch;
    t->transposes = !t->shuffles.reach && (!x->steep || t->in_pitch <= MOST_TRANSPOSED);
    /* A shrink's long rows stay in the first-level cache only if they go one at a time. */
    t->batch_rows = t->transposes                         ? lanes
                    : t->shuffles.reach && !plan->y_first ? GP_SHUFFLED_ROWS
                                                          : 1;
    t->ring_rows = (int)gp_min(plan->y.taps, GP_RUN) + (plan->y_first ? 0 : t->batch_rows - 1);
    t->ring_floats = t->ring_rows * t->ring_pitch +
                     (t->in_pairs ? GP_PAIR_WORDS * gp_row_pitch(t->pixels + GP_MAX_LANES) : 0);
    if (t->keeps_open)
        t->ring_floats =
            gp_max(gp_open_sums_scratch_floats(&plan->y, &step->load, t->in_pitch), t->ring_floats);
    return rc;
}
