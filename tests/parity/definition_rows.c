/* The steps that work on rows of the last axis, spelt out. */
#include "tests/parity/parity.h"

#include "kernels/math/posenc.h"

static double channel_of(const gp_step *step, const void *in, int64_t row, int64_t channel) {
    const gp_posenc *w = &step->posenc;
    if (!w->projection)
        return gp_sample_load_wide(step->load.dtype, in, row * w->width + channel);
    double sum = 0;
    for (int64_t c = 0; c < w->width; c++)
        sum = fma(gp_sample_load_wide(step->load.dtype, in, row * w->width + c),
                  w->projection[c * w->channels + channel], sum);
    return sum;
}

void define_posenc(const gp_step *step, const void *in, void *out) {
    const gp_posenc *w = &step->posenc;
    const gp_dtype dtype = step->store.dtype;
    for (int64_t row = 0; row < step->rows; row++) {
        const int64_t start = row * step->row_samples;
        for (int64_t c = 0; w->copy >= 0 && c < w->width; c++)
            gp_sample_store(dtype, out, start + w->copy + c,
                            gp_sample_load(step->load.dtype, in, row * w->width + c));
        for (int64_t c = 0; c < w->channels; c++) {
            const double value = channel_of(step, in, row, c);
            for (int k = 0; k < w->bands; k++) {
                const uint64_t phase =
                    w->frequencies
                        ? gp_phase_at(value, w->frequencies[k], w->turns)
                        : gp_next_phase(&(double){ldexp(value, k - k % GP_PHASE_BANDS)}, w->turns);
                const gp_sincos pair =
                    gp_sincos_at(gp_band_angle(phase, w->frequencies ? 0 : k % GP_PHASE_BANDS),
                                 w->weights[k], gp_sincos_offset(value));
                const int64_t at =
                    start + w->first + (int64_t)k * w->band_stride + c * w->channel_stride;
                gp_sample_store(dtype, out, at, pair.sine);
                gp_sample_store(dtype, out, at + w->cosine_stride, pair.cosine);
            }
        }
    }
}

static double distance(const gp_step *step, const void *in, int64_t row, int64_t id) {
    const gp_codebook *book = &step->residual.book;
    double sums[8] = {0};
    for (int64_t i = 0; i < book->width; i++) {
        const double x = gp_sample_load(step->load.dtype, in, row * book->width + i);
        const double c = book->centroids[id * book->width + i];
        sums[i % 8] =
            book->metric == GP_METRIC_L2 ? fma(x - c, x - c, sums[i % 8]) : fma(-x, c, sums[i % 8]);
    }
    for (int half = 4; half > 0; half /= 2) {
        for (int k = 0; k < half; k++)
            sums[k] += sums[k + half];
    }
    return sums[0];
}

/* A vector that is not finite has no finite distance. */
static int32_t nearest(const gp_step *step, const void *in, int64_t row) {
    int32_t best = -1;
    double least = INFINITY;
    for (int32_t id = 0; id < step->residual.book.count; id++) {
        const double d = distance(step, in, row, id);
        if (isfinite(d) && d < least) {
            least = d;
            best = id;
        }
    }
    return best;
}

void define_residual(const gp_step *step, const step_data *data) {
    const void *in = data->in[0];
    void *out = data->out[0];
    int32_t *ids = (int32_t *)(data->out[1] ? data->out[1] : data->in[1]);
    const gp_codebook *book = &step->residual.book;
    for (int64_t row = 0; row < step->rows; row++) {
        if (data->out[1])
            ids[row] = nearest(step, in, row);
        for (int64_t i = 0; i < book->width; i++) {
            const float x = gp_sample_load(step->load.dtype, in, row * book->width + i);
            const float c = ids[row] < 0 ? NAN : book->centroids[ids[row] * book->width + i];
            gp_sample_store(step->store.dtype, out, row * book->width + i,
                            step->residual.sign > 0 ? x + c : x - c);
        }
    }
}
