/* The loops of a gp_posenc step, for the compiler to vectorise at each level. */
#ifndef GP_KERNELS_CPU_POSENC_LOOPS_H
#define GP_KERNELS_CPU_POSENC_LOOPS_H

#include "kernels/cpu/simd/dsp.h"
#include "kernels/math/posenc.h"

static inline void gp_project_row(const gp_posenc *plan, const double *restrict in,
                                  double *restrict out) {
    const int64_t channels = plan->channels;
    for (int64_t j = 0; j < channels; j++)
        out[j] = 0;
    for (int64_t c = 0; c < plan->width; c++) {
        const double *restrict weights = plan->projection + c * channels;
        for (int64_t j = 0; j < channels; j++)
            out[j] = fma(in[c], weights[j], out[j]);
    }
}

static inline void gp_posenc_batch(const gp_posenc *plan, double *values, const int32_t *places,
                                   int count, float *out) {
    uint32_t high[GP_POSENC_BATCH];
    uint32_t low[GP_POSENC_BATCH];
    float offsets[GP_POSENC_BATCH];
    float sines[GP_POSENC_BATCH];
    float cosines[GP_POSENC_BATCH];
    for (int i = 0; i < count; i++)
        offsets[i] = gp_sincos_offset(values[i]);
    for (int band = 0; band < plan->bands; band++) {
        for (int i = 0; (plan->frequencies || band % GP_PHASE_BANDS == 0) && i < count; i++) {
            const uint64_t phase =
                plan->frequencies ? gp_phase_at(values[i], plan->frequencies[band], plan->turns)
                                  : gp_next_phase(&values[i], plan->turns);
            high[i] = (uint32_t)(phase >> 32);
            low[i] = (uint32_t)phase;
        }
        const float weight = plan->weights[band];
        for (int i = 0; i < count; i++) {
            const gp_sincos pair = gp_sincos_at(high[i], weight, offsets[i]);
            sines[i] = pair.sine;
            cosines[i] = pair.cosine;
            high[i] = high[i] << 1 | low[i] >> 31;
            low[i] <<= 1;
        }
        float *sine = out + (int64_t)band * plan->band_stride;
        float *cosine = sine + plan->cosine_stride;
        for (int i = 0; i < count; i++) {
            sine[places[i]] = sines[i];
            cosine[places[i]] = cosines[i];
        }
    }
}

#endif
