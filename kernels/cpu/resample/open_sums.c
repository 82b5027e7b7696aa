#include "kernels/cpu/resample/open_sums.h"

#include <string.h>

enum {
    LEAST_RATIO =
        4, /* Below it, moving the sums in and out of registers costs more than it saves. */
    LOADED_ROWS = 4, /* at a time, if they need more than converting */
};

/* The inputs of nonzero weight. */
static gp_range window_of(const gp_axis *axis, int64_t o) {
    const float *weights = axis->weights + o * axis->taps;
    gp_range taps = {0, axis->taps};
    while (taps.end > 1 && weights[taps.end - 1] == 0.0F)
        taps.end--;
    while (taps.begin < taps.end - 1 && weights[taps.begin] == 0.0F)
        taps.begin++;
    return (gp_range){axis->first[o] + taps.begin, axis->first[o] + taps.end};
}

static bool is_loaded_first(const gp_load *load) {
    return load->alpha || load->srgb_white != 0.0F;
}

bool gp_open_sums_suit(const gp_dsp *dsp, const gp_axis *y, const gp_load *load) {
    const int64_t inputs = gp_length(gp_axis_needs(y, (gp_range){0, y->out}));
    if (!dsp->spread_rows || !gp_is_gathered(load->dtype) || load->dtype == GP_F32 ||
        inputs < LEAST_RATIO * y->out || (!y->steep && 2 * y->taps * y->out < 3 * inputs))
        return false;
    for (int64_t o = 1; o < y->out; o++) {
        const gp_range own = window_of(y, o);
        const gp_range last = window_of(y, o - 1);
        if (own.begin < last.begin || own.end < last.end ||
            (o >= GP_MOST_OPEN && own.begin < window_of(y, o - GP_MOST_OPEN).end))
            return false;
    }
    return true;
}

static int64_t pitch_of(int64_t count) {
    return gp_row_pitch(gp_round_up(count, 4L * GP_MAX_LANES));
}

/* The sums, then the totals of a steep axis, then the loaded rows. */
int64_t gp_open_sums_scratch_floats(const gp_axis *y, const gp_load *load, int64_t count) {
    return pitch_of(count) *
           ((y->steep ? 3 : 1) * GP_MOST_OPEN + (is_loaded_first(load) ? LOADED_ROWS : 0));
}

static float *sums_of(const gp_open_sums *s, int64_t o) {
    return s->scratch + o % GP_MOST_OPEN * pitch_of(s->count);
}

static double *totals_of(const gp_open_sums *s, int64_t o) {
    return (double *)(s->scratch + (GP_MOST_OPEN + o % GP_MOST_OPEN * 2) * pitch_of(s->count));
}

static float *loaded_rows(const gp_open_sums *s) {
    return s->scratch + gp_open_sums_scratch_floats(s->axis, &(gp_load){0}, s->count);
}

void gp_open_sums_start(gp_open_sums *s) {
    s->row = s->axis->first[s->outputs.begin];
    memset(s->scratch, 0, (size_t)(loaded_rows(s) - s->scratch) * sizeof(float));
}

static void pass_rows(gp_open_sums *s, int64_t count) {
    s->in += count * s->pitch;
    s->row += count;
}

/* Returns how many outputs they reach. */
static int weigh_rows(const gp_open_sums *s, int rows, float (*weights)[GP_MOST_OPEN]) {
    const gp_axis *axis = s->axis;
    int reached = 0;
    for (int k = 0; k < GP_MOST_OPEN; k++) {
        const int64_t o = s->outputs.begin + k;
        for (int r = 0; r < rows; r++) {
            const int64_t tap = o < s->outputs.end ? s->row + r - axis->first[o] : -1;
            weights[r][k] = tap >= 0 && tap < axis->taps ? axis->weights[o * axis->taps + tap] : 0;
            reached = weights[r][k] != 0.0F ? k + 1 : reached;
        }
    }
    return reached;
}

static void add_rows(gp_open_sums *s, int rows) {
    float weights[GP_SPREAD_ROWS][GP_MOST_OPEN];
    gp_spread spread = {s->in, s->pitch, rows, weigh_rows(s, rows, weights), *weights, {0}};
    for (int k = 0; k < GP_MOST_OPEN; k++)
        spread.sums[k] = sums_of(s, s->outputs.begin + k);
    if (is_loaded_first(s->load)) {
        for (int r = 0; r < rows; r++)
            s->dsp->load(s->load, loaded_rows(s) + r * pitch_of(s->count), s->in + r * s->pitch,
                         s->count);
        spread.in = loaded_rows(s);
        spread.pitch = pitch_of(s->count) * (int64_t)sizeof(float);
    }
    s->dsp->spread_rows(is_loaded_first(s->load) ? GP_F32 : s->load->dtype, &spread, s->count);
    pass_rows(s, rows);
}

static void end_run(const gp_open_sums *s) {
    for (int64_t o = s->outputs.begin; o < gp_min(s->outputs.begin + GP_MOST_OPEN, s->outputs.end);
         o++)
        s->dsp->end_run(totals_of(s, o), sums_of(s, o), NULL, s->count);
}

void gp_open_sums_take(gp_open_sums *s, float *out) {
    const int64_t o = s->outputs.begin;
    const gp_range window = window_of(s->axis, o);
    pass_rows(s, gp_max(window.begin - s->row, 0));
    while (s->row < window.end) {
        const int64_t end =
            s->axis->steep ? gp_min(gp_round_up(s->row + 1, GP_RUN), window.end) : window.end;
        const int64_t parts =
            gp_ceil_div(end - s->row, is_loaded_first(s->load) ? LOADED_ROWS : GP_SPREAD_ROWS);
        add_rows(s, (int)((end - s->row) / parts));
        if (s->axis->steep && s->row % GP_RUN == 0)
            end_run(s);
    }
    if (s->axis->steep) {
        s->dsp->end_run(totals_of(s, o), sums_of(s, o), out, s->count);
    } else {
        memcpy(out, sums_of(s, o), (size_t)s->count * sizeof(float));
        memset(sums_of(s, o), 0, (size_t)s->count * sizeof(float));
    }
    s->outputs.begin++;
}
