#include "kernels/cpu/fft/precise.h"

#include "kernels/cpu/fft/strips.h"

typedef struct workspace {
    const gp_precise_plane *plane;
    const gp_stencil *stencil;
    const gp_tiling *tiling;
    gp_rounding rounding;
    double error;
    double *wide;      /* first the transform's plane, and then the samples again */
    uint8_t *contents; /* of each strip of samples */
    uint8_t *doubts;   /* whether each strip of outputs has one that is not settled */
} workspace;

/* The last strip of outputs reads beyond the plane. */
static int64_t strips_of(const gp_tiling *tiling) {
    return gp_fft_floats(tiling) / GP_FFT_STRIP + 1;
}

int64_t gp_precise_scratch_bytes(const gp_tiling *tiling) {
    return strips_of(tiling) * (GP_FFT_STRIP * (int64_t)sizeof(double) + 2);
}

static int64_t index_of(const workspace *w, const int64_t *at) {
    return (at[GP_Z] * w->tiling->size[GP_Y] + at[GP_Y]) * w->tiling->size[GP_X] + at[GP_X];
}

/* The first sample under the first output of one of the tile's rows. */
static int64_t corner_of(const workspace *w, int64_t row) {
    const int64_t height = w->plane->tile->outputs[GP_Y];
    return index_of(w, (int64_t[]){0, row % height, row / height});
}

/* Stores the transform's results for a row of outputs, and returns whether any is in doubt. */
static bool settle_row(const workspace *w, int64_t corner) {
    const gp_precise_plane *p = w->plane;
    const int64_t count = p->tile->outputs[GP_X];
    const int64_t first = corner + index_of(w, w->stencil->before);
    if (p->fft->dsp->fft.settle(p->plan, p->channel, w->error, p->results + first, w->wide + first,
                                count))
        return false;
    const float *heaviest = p->samples + corner + index_of(w, p->bounds->heaviest_at);
    bool any = false;
    for (int64_t x = 0; x < count; x++) {
        if (gp_is_settled(w->rounding, w->wide[first + x], w->error) ||
            gp_term_settles(p->bounds, w->rounding, heaviest[x], w->error))
            continue;
        w->doubts[(corner + x) / GP_FFT_STRIP] = true;
        any = true;
        x |= GP_FFT_STRIP - 1;
    }
    return any;
}

static void restore_samples(const workspace *w) {
    const int64_t strips = strips_of(w->tiling) - 1;
    for (int64_t s = 0; s < strips; s++) {
        const float *samples = w->plane->samples + s * GP_FFT_STRIP;
        int not_zero = 0;
        int not_finite = 0;
        for (int i = 0; i < GP_FFT_STRIP; i++) {
            w->wide[s * GP_FFT_STRIP + i] = samples[i];
            not_zero |= samples[i] != 0.0F;
            not_finite |= !(fabsf(samples[i]) < INFINITY);
        }
        w->contents[s] = not_finite ? GP_NOT_FINITE : not_zero ? GP_NOT_ZERO : GP_ZEROS;
    }
    memset(w->wide + strips * GP_FFT_STRIP, 0, GP_FFT_STRIP * sizeof(double));
    w->contents[strips] = GP_ZEROS;
}

/* Adds the runs that hold at least `wanted` to a strip of totals. */
static void add_runs(const workspace *w, int64_t corner, int wanted, double *totals) {
    const int64_t *size = w->stencil->size;
    const float *weights = w->stencil->weights;
    for (int64_t z = 0; z < size[GP_Z]; z++) {
        for (int64_t y = 0; y < size[GP_Y]; y++, weights += size[GP_X]) {
            const int64_t row = corner + index_of(w, (int64_t[]){0, y, z});
            for (int64_t x = 0; x < size[GP_X]; x += GP_FFT_RUN) {
                const int64_t taps = gp_min(size[GP_X] - x, GP_FFT_RUN);
                const int contents = gp_contents_under(w->contents, row + x, taps);
                if (contents >= wanted)
                    w->plane->fft->dsp->fft.add_run(totals, w->wide + row + x, weights + x, taps);
                if (contents == GP_NOT_FINITE && gp_strip_is_nan(totals))
                    return;
            }
        }
    }
}

/* A strip in doubt gets its whole sums. Any other changes only where they are not finite. */
static void repair_row(const workspace *w, int64_t corner) {
    const int64_t count = w->plane->tile->outputs[GP_X];
    float *results = w->plane->results + corner + index_of(w, w->stencil->before);
    for (int64_t x = 0; x < count; x += GP_FFT_STRIP) {
        const bool in_doubt = w->doubts[(corner + x) / GP_FFT_STRIP];
        if (!in_doubt && w->plane->finite)
            continue;
        double totals[GP_FFT_STRIP] = {0};
        add_runs(w, corner + x, in_doubt ? GP_NOT_ZERO : GP_NOT_FINITE, totals);
        for (int64_t i = 0; i < gp_min(count - x, GP_FFT_STRIP); i++) {
            if (in_doubt || !isfinite(totals[i]))
                results[x + i] = gp_round_sum(w->rounding, totals[i]);
        }
    }
}

void gp_convolve_precisely(const gp_precise_plane *plane) {
    const gp_fft *fft = plane->fft;
    const int64_t strips = strips_of(fft->tiling);
    workspace w = {plane, plane->plan->passes, fft->tiling,
                   gp_rounding_of(plane->plan, plane->channel), .wide = plane->scratch};
    w.contents = (uint8_t *)(w.wide + strips * GP_FFT_STRIP);
    w.doubts = memset(w.contents + strips, false, (size_t)strips);

    const double squares = fft->dsp->fft.widen(w.wide, plane->samples, gp_fft_floats(w.tiling));
    w.error = plane->bounds->error * sqrt(squares);
    gp_fft_convolve(fft, w.wide);

    const int64_t rows = plane->tile->outputs[GP_Y] * plane->tile->outputs[GP_Z];
    bool repairs = !plane->finite;
    for (int64_t row = 0; row < rows; row++)
        repairs |= settle_row(&w, corner_of(&w, row));
    if (!repairs)
        return;
    restore_samples(&w);
    for (int64_t row = 0; row < rows; row++)
        repair_row(&w, corner_of(&w, row));
}
