/* See vector.h. */
#ifndef GP_KERNELS_CPU_SIMD_VECTOR_AVX2_H
#define GP_KERNELS_CPU_SIMD_VECTOR_AVX2_H

#include "kernels/cpu/simd/blocks_x86.h"
#include "kernels/cpu/simd/rgb_x86.h"
#include "kernels/math/sample.h"

#include <immintrin.h>

#define GP_DSP_INIT gp_dsp_init_avx2
#define LANES ((int64_t)8)
typedef __m256 vec;
typedef __m256i vec_int;
typedef int16_t vec_shorts __attribute__((vector_size(sizeof(vec))));

GP_MATH vec vec_splat(float value) {
    return _mm256_set1_ps(value);
}

GP_MATH vec vec_fma(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

/* A bit for each lane; set also for NaN. */
GP_MATH uint64_t vec_not_above(vec value, vec limit) {
    return (uint64_t)_mm256_movemask_ps(_mm256_cmp_ps(value, limit, _CMP_NGT_UQ));
}

GP_MATH vec vec_from_u8(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(from)));
}

GP_MATH vec vec_from_u16(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)));
}

GP_MATH vec vec_from_i16(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128(from)));
}

GP_MATH vec vec_from_f16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

/* The nearest integer to gp_limit(value, limit). */
GP_MATH vec_int vec_round_within(vec value, float limit) {
    return _mm256_cvtps_epi32(
        _mm256_min_ps(_mm256_max_ps(value, vec_splat(-limit)), vec_splat(limit)));
}

/* NaN survives the minimum and converts to INT32_MIN, which the packs saturate. */
GP_MATH __m256i round_below(vec value, float high) {
    return _mm256_cvtps_epi32(_mm256_min_ps(vec_splat(high), value));
}

/* Takes four vectors, since packing is cheapest across registers. */
GP_MATH void vec4_to_u8(void *to, const vec v[4]) {
    const __m256i low = _mm256_packs_epi32(round_below(v[0], 255), round_below(v[1], 255));
    const __m256i high = _mm256_packs_epi32(round_below(v[2], 255), round_below(v[3], 255));
    _mm256_storeu_si256(to, _mm256_permutevar8x32_epi32(_mm256_packus_epi16(low, high),
                                                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

GP_MATH void vec_to_u16(void *to, vec value) {
    const __m256i whole = round_below(value, UINT16_MAX);
    _mm_storeu_si128(
        to, _mm_packus_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
}

/* No NaN here. */
GP_MATH void vec_to_i16(void *to, vec value) {
    const __m256i whole = round_below(value, INT16_MAX);
    _mm_storeu_si128(
        to, _mm_packs_epi32(_mm256_castsi256_si128(whole), _mm256_extracti128_si256(whole, 1)));
}

/* Any NaN is already canonical. */
GP_MATH void vec_to_f16(void *to, vec value) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

/* Adds 4 * LANES bytes of two rows, each times its weight. Only vec4_from_sums knows the order in
 * which the sums are kept. */
GP_MATH void vec4_add_bytes(vec_int sums[4], const void *a, const void *b, const int16_t *weights) {
    int32_t both;
    memcpy(&both, weights, sizeof both);
    const __m256i pair = _mm256_set1_epi32(both);
    const __m256i zero = _mm256_setzero_si256();
    const __m256i low = _mm256_unpacklo_epi8(_mm256_loadu_si256(a), _mm256_loadu_si256(b));
    const __m256i high = _mm256_unpackhi_epi8(_mm256_loadu_si256(a), _mm256_loadu_si256(b));
    const __m256i words[4] = {_mm256_unpacklo_epi8(low, zero), _mm256_unpackhi_epi8(low, zero),
                              _mm256_unpacklo_epi8(high, zero), _mm256_unpackhi_epi8(high, zero)};
    for (int k = 0; k < 4; k++)
        sums[k] = _mm256_add_epi32(sums[k], _mm256_madd_epi16(words[k], pair));
}

GP_MATH void vec4_from_sums(vec out[4], const vec_int sums[4]) {
    for (int k = 0; k < 4; k += 2) {
        out[k / 2] = _mm256_cvtepi32_ps(_mm256_permute2x128_si256(sums[k], sums[k + 1], 0x20));
        out[k / 2 + 2] = _mm256_cvtepi32_ps(_mm256_permute2x128_si256(sums[k], sums[k + 1], 0x31));
    }
}

/* A quad is four lanes. Quad j comes from quads[j * step] + at. */
GP_MATH vec vec_load_quads(const char *const *quads, int64_t step, int64_t at) {
    return _mm256_loadu2_m128((const void *)(quads[step] + at), (const void *)(quads[0] + at));
}

GP_MATH void vec_store_quad(float *to, vec value, int quad) {
    _mm_storeu_ps(to, quad ? _mm256_extractf128_ps(value, 1) : _mm256_castps256_ps128(value));
}

/* Each lane takes the last of its pixel's 2 or 4. */
GP_MATH vec vec_alphas(vec pixels, int channels) {
    return channels == 2 ? _mm256_movehdup_ps(pixels) : _mm256_permute_ps(pixels, 0xff);
}

/* Each lane takes the one at its place, modulo LANES. */
GP_MATH vec vec_shuffle(vec from, vec_int places) {
    return _mm256_permutevar8x32_ps(from, places);
}

/* The same modulo twice that. */
GP_MATH vec vec_shuffle_of_two(vec low, vec high, vec_int places) {
    return _mm256_blendv_ps(vec_shuffle(low, places), vec_shuffle(high, places),
                            _mm256_castsi256_ps(_mm256_slli_epi32(places, 28)));
}

/* Quad j is from[j] four times. */
GP_MATH vec vec_spread(const float *from) {
    return _mm256_blend_ps(vec_splat(from[0]), vec_splat(from[1]), 0xf0);
}

/* Transposes each quad of four vectors with the same quad of the others. */
GP_MATH void vec_transpose_quads(vec out[4], const vec in[4]) {
    const vec low01 = _mm256_unpacklo_ps(in[0], in[1]);
    const vec high01 = _mm256_unpackhi_ps(in[0], in[1]);
    const vec low23 = _mm256_unpacklo_ps(in[2], in[3]);
    const vec high23 = _mm256_unpackhi_ps(in[2], in[3]);
    out[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    out[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    out[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    out[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

GP_MATH vec_shorts vec_shorts_from_u8(const void *from) {
    return (vec_shorts)_mm256_cvtepu8_epi16(_mm_loadu_si128(from));
}

/* value * factor / 2^15, rounded half up. */
GP_MATH vec_shorts vec_shorts_scale(vec_shorts value, int16_t factor) {
    return (vec_shorts)_mm256_mulhrs_epi16((__m256i)value, _mm256_set1_epi16(factor));
}

GP_MATH __m256i pick_bytes(__m256i first, __m256i second, const int8_t places[2][16]) {
    return _mm256_shuffle_epi8(first, _mm256_broadcastsi128_si256(gp_byte_places(places[0]))) |
           _mm256_shuffle_epi8(second, _mm256_broadcastsi128_si256(gp_byte_places(places[1])));
}

/* Saturates to bytes, and interleaves them. */
GP_MATH void vec_store_rgb(uint8_t *to, vec_shorts red, vec_shorts green, vec_shorts blue) {
    const __m256i two = _mm256_packus_epi16((__m256i)red, (__m256i)green);
    const __m256i third = _mm256_packus_epi16((__m256i)blue, (__m256i)blue);
    const __m256i front = pick_bytes(two, third, gp_rgb_joins[0]);
    const __m256i back = pick_bytes(two, third, gp_rgb_joins[1]);
    _mm256_storeu2_m128i((__m128i *)(to + 24), (__m128i *)to, front);
    _mm_storeu_si64(to + 16, _mm256_castsi256_si128(back));
    _mm_storeu_si64(to + 40, _mm256_extracti128_si256(back, 1));
}

GP_MATH void vec_load_rgb(vec_shorts out[3], const uint8_t *from) {
    const __m256i front = _mm256_loadu2_m128i((const __m128i *)(from + 24), (const __m128i *)from);
    const __m256i back =
        _mm256_loadu2_m128i((const __m128i *)(from + 32), (const __m128i *)(from + 8));
    for (int c = 0; c < 3; c++)
        out[c] = (vec_shorts)pick_bytes(front, back, gp_rgb_splits[c]);
}

#endif
