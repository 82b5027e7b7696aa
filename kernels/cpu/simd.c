/* The inner loops on vectors, compiled once for each instruction set. Lanes always hold different
 * outputs, so the order within each sum is the reference's. */
#include "kernels/cpu/dsp.h"
#include "kernels/cpu/interpolate.h"
#include "kernels/cpu/locate.h"
#include "kernels/cpu/residual.h"
#include "kernels/cpu/score.h"
#include "kernels/cpu/tone.h"
#include "kernels/cpu/vector.h"
#include "kernels/cpu/waves.h"

/* Independent sums in flight, to hide the latency of the multiply-add. */
enum { CHAINS = 8 };

/* Returns how many samples it converted; a constant dtype leaves one tight loop. */
GP_MATH int64_t load_vectors(gp_dtype dtype, float *out, const void *in, int64_t count) {
    const uint16_t *in16 = in;
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i <= count - LANES; i += LANES) {
        vec_store(out + i, dtype == GP_U8    ? vec_from_u8((const uint8_t *)in + i)
                           : dtype == GP_U16 ? vec_from_u16(in16 + i)
                           : dtype == GP_I16 ? vec_from_i16(in16 + i)
                           : dtype == GP_F16 ? vec_from_f16(in16 + i)
                                             : vec_load((const float *)in + i));
    }
    return i;
}

GP_MATH int64_t store_vectors(gp_dtype dtype, void *out, const float *in, int64_t count) {
    int64_t i = 0;
    for (; i <= count - 4 * LANES; i += 4 * LANES) {
        vec v[4];
        for (int k = 0; k < 4; k++) {
            const int64_t at = i + k * LANES;
            v[k] = vec_load(in + at);
            if (dtype == GP_U16)
                vec_to_u16((uint16_t *)out + at, v[k]);
            else if (dtype == GP_I16)
                vec_to_i16((int16_t *)out + at, vec_nan_to_zero(v[k]));
            else if (dtype == GP_F16)
                vec_to_f16((uint16_t *)out + at, vec_canonical_nan(v[k]));
            else if (dtype == GP_F32)
                vec_store((float *)out + at, vec_canonical_nan(v[k]));
        }
        if (dtype == GP_U8)
            vec4_to_u8((uint8_t *)out + i, v);
    }
    return i;
}

/* Calls `function` with the dtype as a constant, or yields 0 for a dtype that has no vectors. */
#define WITH_VECTOR_DTYPE(function, dtype, ...)                                                    \
    ((dtype) == GP_U8    ? function(GP_U8, __VA_ARGS__)                                            \
     : (dtype) == GP_U16 ? function(GP_U16, __VA_ARGS__)                                           \
     : (dtype) == GP_I16 ? function(GP_I16, __VA_ARGS__)                                           \
     : (dtype) == GP_F16 ? function(GP_F16, __VA_ARGS__)                                           \
     : (dtype) == GP_F32 ? function(GP_F32, __VA_ARGS__)                                           \
                         : 0)

static void decode_simd(const gp_decode *decode, float *out, const void *in, int64_t count) {
    const gp_dtype dtype = decode->dtype;
    for (int64_t i = WITH_VECTOR_DTYPE(load_vectors, dtype, out, in, count); i < count; i++)
        out[i] = gp_sample_load(dtype, in, i);
    gp_decode_tone(decode, out, count);
}

static void encode_simd(const gp_encode *encode, void *out, float *in, int64_t index,
                        int64_t count) {
    const gp_dtype dtype = encode->dtype;
    gp_encode_tone(encode, in, index, count);
    for (int64_t i = WITH_VECTOR_DTYPE(store_vectors, dtype, out, in, count); i < count; i++)
        gp_sample_store(dtype, out, i, in[i]);
}

GP_MATH void mix_vectors(int vectors, float *out, const float *in, gp_terms terms) {
    vec sums[CHAINS];
    for (int k = 0; k < vectors; k++)
        sums[k] = terms.resumes ? vec_load(out + k * LANES) : vec_splat(0);
    for (int t = 0; t < terms.count; t++) {
        const vec weight = vec_splat(terms.weights[t]);
        const float *row = in + terms.offsets[t];
        for (int k = 0; k < vectors; k++)
            sums[k] = vec_fma(weight, vec_load(row + k * LANES), sums[k]);
    }
    for (int k = 0; k < vectors; k++)
        vec_store(out + k * LANES, sums[k]);
}

static void mix_rows_simd(float *out, const float *in, const gp_terms *terms, int64_t count) {
    const gp_terms local = *terms; /* stores might otherwise alias it */
    int64_t i = 0;
    for (; i <= count - CHAINS * LANES; i += CHAINS * LANES)
        mix_vectors(CHAINS, out + i, in + i, local);
    for (; i < count; i += LANES)
        mix_vectors(1, out + i, in + i, local);
}

static void mix_bytes_simd(float *out, const uint8_t *in, int64_t pitch, const float *weights,
                           int taps, int64_t count) {
    int16_t units[GP_RUN + 1];
    for (int t = 0; t < taps; t++)
        units[t] = (int16_t)(weights[t] * GP_FIXED_ONE);
    units[taps] = 0;
    if (count < 4 * LANES) {
        for (int64_t i = 0; i < count; i++) {
            int32_t sum = 0;
            for (int t = 0; t < taps; t++)
                sum += units[t] * in[t * pitch + i];
            out[i] = (float)sum / GP_FIXED_ONE;
        }
        return;
    }
    for (int64_t next = 0; next < count; next += 4 * LANES) {
        const int64_t i = gp_min(next, count - 4 * LANES); /* the last ones overlap */
        const uint8_t *row = in + i;
        vec_int sums[4] = {0};
        int t = 0;
        for (; t + 1 < taps; t += 2, row += 2 * pitch)
            vec4_add_bytes(sums, row, row + pitch, units + t);
        if (t < taps)
            vec4_add_bytes(sums, row, row, units + t);
        vec v[4];
        vec4_from_sums(v, sums);
        for (int k = 0; k < 4; k++)
            vec_store(out + i + k * LANES, v[k] * (1.0F / GP_FIXED_ONE));
    }
}

/* A row of pixels in which each sample is a vector that holds it for LANES rows. */
typedef struct columns {
    const gp_axis *axis;
    int64_t inner;
    const vec *in; /* pixel `in_first` */
    int64_t in_first;
} columns;

/* `pixels` outputs from `o` on, `channels` channels of each from `c` on. */
GP_MATH void filter_block(int pixels, int channels, const columns *row, int64_t o, int64_t c,
                          vec *out) {
    const int64_t taps = row->axis->taps;
    const int64_t inner = row->inner;
    const float *weights = row->axis->weights + o * taps;
    const vec *in[CHAINS];
    vec sums[CHAINS][4];
    for (int p = 0; p < pixels; p++) {
        in[p] = row->in + (row->axis->first[o + p] - row->in_first) * inner + c;
        for (int k = 0; k < channels; k++)
            sums[p][k] = vec_splat(0);
    }
    for (int64_t t = 0; t < taps; t++) {
        for (int p = 0; p < pixels; p++) {
            uint32_t bits; /* an integer test keeps the vector units free */
            memcpy(&bits, &weights[p * taps + t], sizeof bits);
            if (bits << 1 == 0)
                continue;
            const vec weight = vec_splat(weights[p * taps + t]);
            for (int k = 0; k < channels; k++)
                sums[p][k] = vec_fma(weight, in[p][t * inner + k], sums[p][k]);
        }
    }
    for (int p = 0; p < pixels; p++) {
        for (int k = 0; k < channels; k++)
            out[p * inner + c + k] = sums[p][k];
    }
}

GP_MATH void filter_channels(int pixels, int channels, const columns *row, gp_range outputs,
                             int64_t c, vec *out) {
    int64_t o = outputs.begin;
    for (; o <= outputs.end - pixels; o += pixels)
        filter_block(pixels, channels, row, o, c, out + (o - outputs.begin) * row->inner);
    for (; o < outputs.end; o++)
        filter_block(1, channels, row, o, c, out + (o - outputs.begin) * row->inner);
}

static void filter_columns(columns row, gp_range outputs, vec *out) {
    int64_t c = 0;
    for (; c <= row.inner - 4; c += 4)
        filter_channels(2, 4, &row, outputs, c, out);
    if (row.inner - c == 3)
        filter_channels(3, 3, &row, outputs, c, out);
    else if (row.inner - c == 2)
        filter_channels(4, 2, &row, outputs, c, out);
    else if (row.inner - c == 1)
        filter_channels(4, 1, &row, outputs, c, out);
}

/* Transposing puts the same sample of LANES rows in one vector. Filtering then needs no gather,
 * whatever the ratio and the number of channels. */
static void filter_rows_simd(const gp_axis *axis, gp_range outputs, int64_t inner,
                             const gp_row_batch *batch) {
    if (axis->steep) {
        gp_filter_rows_c(axis, outputs, inner, batch);
        return;
    }
    const gp_range inputs = gp_axis_needs(axis, outputs);
    const int64_t in_count = gp_round_up((inputs.end - inputs.begin) * inner, LANES);
    const int64_t out_count = (outputs.end - outputs.begin) * inner;
    vec *in = (vec *)batch->scratch;
    vec *out = in + in_count;

    const float *rows[LANES];
    for (int r = 0; r < LANES; r++)
        rows[r] = batch->in[r < batch->count ? r : 0];
    for (int64_t i = 0; i < in_count; i += LANES)
        vec_load_transposed(in + i, rows, i);

    filter_columns((columns){axis, inner, in, inputs.begin}, outputs, out);

    /* Lanes beyond the batch repeat row 0, so they may be stored over it. */
    float *targets[LANES];
    for (int r = 0; r < LANES; r++)
        targets[r] = batch->out[r < batch->count ? r : 0];
    for (int64_t i = 0; i < out_count; i += LANES) {
        const float *block[LANES];
        vec turned[LANES];
        for (int r = 0; r < LANES; r++)
            block[r] = (const float *)(out + i + r);
        vec_load_transposed(turned, block, 0);
        for (int r = 0; r < LANES; r++)
            vec_store(targets[r] + i, turned[r]);
    }
}

void GP_DSP_INIT(gp_dsp *dsp) {
    *dsp = (gp_dsp){
        .lanes = LANES,
        .decode = decode_simd,
        .encode = encode_simd,
        .mix_rows = mix_rows_simd,
        .mix_bytes = mix_bytes_simd,
        .sharpen = gp_sharpen_row,
        .filter_rows = filter_rows_simd,
        .locate = gp_locate_tile,
        .interpolate = gp_interpolate_simd,
        .project = gp_project_row,
        .waves = gp_make_waves,
        .add_centroids = gp_add_centroids,
        .score = gp_score_simd,
        .distance = gp_measure_distance,
    };
}
