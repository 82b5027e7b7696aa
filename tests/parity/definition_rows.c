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
