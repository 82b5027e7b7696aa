/* The inner loops in plain C: the definition that the other variants must match. */
#include "kernels/cpu/dsp.h"
#include "kernels/cpu/tone.h"
#include "kernels/math/filter.h"

static void decode_c(const gp_decode *decode, float *out, const void *in, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        out[i] = gp_sample_load(decode->dtype, in, i);
    gp_decode_tone(decode, out, count);
}

static void encode_c(const gp_encode *encode, void *out, float *in, int64_t index, int64_t count) {
    gp_encode_tone(encode, in, index, count);
    for (int64_t i = 0; i < count; i++)
        gp_sample_store(encode->dtype, out, i, in[i]);
}

static void mix_rows_c(float *out, const float *in, const gp_terms *terms, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        float sum = terms->resumes ? out[i] : 0.0F;
        for (int t = 0; t < terms->count; t++)
            sum = fmaf(terms->weights[t], in[terms->offsets[t] + i], sum);
        out[i] = sum;
    }
}

void gp_filter_rows_c(const gp_axis *axis, gp_range outputs, int64_t inner,
                      const gp_row_batch *batch) {
    for (int row = 0; row < batch->count; row++) {
        float *out = batch->out[row];
        for (int64_t o = outputs.begin; o < outputs.end; o++) {
            int64_t start = (axis->first[o] - axis->first[outputs.begin]) * inner;
            for (int64_t c = 0; c < inner; c++, start++)
                gp_filter_lines(axis, o, GP_F32, batch->in[row], &start, inner, 1, out++);
        }
    }
}

void gp_dsp_init_c(gp_dsp *dsp) {
    *dsp = (gp_dsp){1, decode_c, encode_c, mix_rows_c, NULL, gp_sharpen_row, gp_filter_rows_c};
}
