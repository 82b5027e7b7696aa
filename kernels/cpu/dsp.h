/* The CPU's inner loops. Plain C fills every slot, and a SIMD level then overwrites them. */
#ifndef GP_KERNELS_CPU_DSP_H
#define GP_KERNELS_CPU_DSP_H

#include "kernels/step.h"

enum { GP_MAX_LANES = 16 };

/* Rows of float32 to filter along x. Each has room to the next multiple of GP_MAX_LANES samples,
 * which may be read and overwritten. */
typedef struct gp_row_batch {
    int count;                     /* at most gp_dsp.lanes */
    const float *in[GP_MAX_LANES]; /* from the first pixel that the outputs need */
    float *out[GP_MAX_LANES];
    float *scratch; /* lanes * (an input row + an output row), aligned; unused on a steep axis */
} gp_row_batch;

typedef struct gp_dsp {
    int lanes;

    /* `count` is whole pixels. */
    void (*decode)(const gp_decode *decode, float *out, const void *in, int64_t count);

    /* Overwrites `in`. `index` is the first sample's place in the whole output. */
    void (*encode)(const gp_encode *encode, void *out, float *in, int64_t index, int64_t count);

    /* out[i] is one sum of weights[t] * rows[t][i]. No weight is zero; rows have room as above. */
    void (*mix_rows)(float *out, const float *const *rows, const float *weights, int taps,
                     int64_t count);

    /* The same in integers, straight from `taps` rows of bytes, where gp_resample_sums_bytes
     * allows. NULL in plain C, which keeps to the definition. */
    void (*mix_bytes)(float *out, const uint8_t *in, int64_t pitch, const float *weights, int taps,
                      int64_t count);

    void (*filter_rows)(const gp_axis *axis, gp_range outputs, int64_t inner,
                        const gp_row_batch *batch);
} gp_dsp;

void gp_dsp_init(gp_dsp *dsp, int level);

void gp_dsp_init_c(gp_dsp *dsp);
void gp_dsp_init_avx2(gp_dsp *dsp);
void gp_dsp_init_avx512(gp_dsp *dsp);
void gp_dsp_init_neon(gp_dsp *dsp);

void gp_filter_rows_c(const gp_axis *axis, gp_range outputs, int64_t inner,
                      const gp_row_batch *batch);

#endif
