#include "kernels/cpu/fft/wide_tile.h"

#include "kernels/cpu/fft/strips.h"
#include "kernels/math/wide/fft_check.h"

/* One channel of the tile. */
typedef struct workspace {
    const gp_cpu_task *task;
    const gp_wide_convolve *plan;
    const gp_fft_bounds *bounds;
    const gp_tiling *tiling;
    const gp_tile *tile;
    gp_samples in;
    int64_t channel;
    double *results, *samples;
    uint8_t *contents; /* of each strip of samples */
    bool finite;       /* Every sample is. */
    double unscale, error;
} workspace;

/* The last strip of outputs reads beyond the plane. */
static int64_t padded_samples(const gp_tiling *tiling) {
    return gp_fft_floats(tiling) + GP_FFT_STRIP;
}

int64_t gp_wide_tile_scratch_bytes(const gp_tiling *tiling) {
    return padded_samples(tiling) / GP_FFT_STRIP * (GP_FFT_STRIP * (int64_t)sizeof(double) * 2 + 1);
}

static int64_t index_of(const workspace *w, int64_t x, int64_t y, int64_t z) {
    return (z * w->tiling->size[GP_Y] + y) * w->tiling->size[GP_X] + x;
}

static void gather(const workspace *w) {
    const gp_stencil *stencil = w->plan->grid.passes;
    int64_t corner[GP_MAX_SPATIAL];
    int64_t used[GP_MAX_SPATIAL];
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        corner[axis] = w->tile->first[axis] - stencil->before[axis];
        used[axis] = w->tile->outputs[axis] + stencil->size[axis] - 1;
    }
    memset(w->samples, 0, (size_t)padded_samples(w->tiling) * sizeof(double));
    for (int64_t z = 0; z < used[GP_Z]; z++) {
        for (int64_t y = 0; y < used[GP_Y]; y++) {
            const int64_t row =
                gp_extended_row(&w->plan->grid, w->tile->image, corner[GP_Y] + y, corner[GP_Z] + z);
            double *line = w->samples + index_of(w, 0, y, z);
            for (int64_t x = 0; x < used[GP_X]; x++)
                line[x] =
                    gp_wide_extended_sample(w->plan, &w->in, row, corner[GP_X] + x, w->channel);
        }
    }
}

/* Notes what the strips hold, and returns the greatest finite magnitude. */
static double survey(workspace *w) {
    double peak = 0;
    w->finite = true;
    for (int64_t s = 0; s < padded_samples(w->tiling) / GP_FFT_STRIP; s++) {
        double most = 0;
        bool finite = true;
        for (int i = 0; i < GP_FFT_STRIP; i++) {
            const double magnitude = fabs(w->samples[s * GP_FFT_STRIP + i]);
            finite &= magnitude < INFINITY;
            most = magnitude > most && magnitude < INFINITY ? magnitude : most;
        }
        w->contents[s] = !finite ? GP_NOT_FINITE : most > 0 ? GP_NOT_ZERO : GP_ZEROS;
        w->finite &= finite;
        peak = most > peak ? most : peak;
    }
    return peak;
}

static void transform(workspace *w, const gp_fft *fft) {
    const double peak = survey(w);
    const double scale = gp_plane_scale(peak);
    double squares = 0;
    for (int64_t i = 0; i < gp_fft_floats(w->tiling); i++) {
        const double sample = w->results[i] = isfinite(w->samples[i]) ? w->samples[i] * scale : 0;
        squares += sample * sample;
    }
    w->unscale = 1 / scale;
    w->error = gp_wide_error(w->bounds, peak, squares);
    gp_fft_convolve(fft, w->results);
}

/* Adds the runs of taps that hold at least `wanted` to a strip of sums. */
static void add_runs(const workspace *w, int64_t corner, int wanted, double *sums) {
    const int64_t *size = w->plan->grid.passes->size;
    const double *weights = w->plan->weights;
    for (int64_t z = 0; z < size[GP_Z]; z++) {
        for (int64_t y = 0; y < size[GP_Y]; y++, weights += size[GP_X]) {
            for (int64_t x = 0; x < size[GP_X]; x += GP_FFT_RUN) {
                const int64_t first = corner + index_of(w, x, y, z);
                const int64_t taps = gp_min(size[GP_X] - x, GP_FFT_RUN);
                const int contents = gp_contents_under(w->contents, first, taps);
                if (contents >= wanted)
                    w->task->dsp->fft.add_wide_run(sums, w->samples + first, weights + x, taps);
                if (contents == GP_NOT_FINITE && gp_strip_is_nan(sums))
                    return;
            }
        }
    }
}

/* A strip in doubt gets its whole sums. Any other changes only where they are not finite. */
static void finish_strip(const workspace *w, int64_t x, int64_t y, int64_t z) {
    const gp_convolve *grid = &w->plan->grid;
    const int64_t *before = grid->passes->before;
    const int64_t *first = w->tile->first;
    const int64_t corner = index_of(w, x, y, z);
    const int64_t count = gp_min(w->tile->outputs[GP_X] - x, GP_FFT_STRIP);
    const double *results =
        w->results + corner + index_of(w, before[GP_X], before[GP_Y], before[GP_Z]);
    gp_place place = {
        w->tile->image, {first[GP_X] + x, first[GP_Y] + y, first[GP_Z] + z}, w->channel};
    const int64_t row =
        gp_row_index(grid, place.image * grid->size[GP_Z] + place.at[GP_Z], place.at[GP_Y]);
    void *out = gp_cpu_output_at(w->task, row + place.at[GP_X] * grid->inner + w->channel);
    bool in_doubt = false;
    for (int64_t i = 0; i < count && !in_doubt; i++, place.at[GP_X]++)
        in_doubt =
            !gp_wide_settles(w->plan, w->bounds, &w->in, place, results[i] * w->unscale, w->error);
    double sums[GP_FFT_STRIP] = {0};
    if (in_doubt || !w->finite)
        add_runs(w, corner, in_doubt ? GP_NOT_ZERO : GP_NOT_FINITE, sums);
    for (int64_t i = 0; i < count; i++) {
        const double sum = in_doubt || !isfinite(sums[i]) ? sums[i] : results[i] * w->unscale;
        gp_sample_store_wide(GP_F64, out, i * grid->inner, gp_wide_round(w->plan->quantum, sum));
    }
}

void gp_convolve_wide_tile(const gp_cpu_task *task, const gp_fft *fft, const gp_fft_bounds *bounds,
                           const gp_tile *tile) {
    const gp_step *step = task->step;
    workspace w = {task,
                   &step->wide_convolve,
                   bounds,
                   fft->tiling,
                   tile,
                   .in = {step->load, task->work->in[0], task->work->in_first[0]},
                   .results = task->scratch};
    w.samples = w.results + padded_samples(w.tiling);
    w.contents = (uint8_t *)(w.samples + padded_samples(w.tiling));
    for (; w.channel < step->convolve.inner; w.channel++) {
        gather(&w);
        transform(&w, fft);
        for (int64_t z = 0; z < tile->outputs[GP_Z]; z++) {
            for (int64_t y = 0; y < tile->outputs[GP_Y]; y++) {
                for (int64_t x = 0; x < tile->outputs[GP_X]; x += GP_FFT_STRIP)
                    finish_strip(&w, x, y, z);
            }
        }
    }
}
