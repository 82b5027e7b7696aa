/* See vector.h, and vector_avx2.h for what each operation does. */
#ifndef GP_KERNELS_CPU_SIMD_VECTOR_AVX512_H
#define GP_KERNELS_CPU_SIMD_VECTOR_AVX512_H

#include "kernels/cpu/simd/blocks_x86.h"
#include "kernels/cpu/simd/rgb_x86.h"
#include "kernels/math/sample.h"

#include <immintrin.h>

#define GP_DSP_INIT gp_dsp_init_avx512
#define LANES ((int64_t)16)
typedef __m512 vec;
typedef __m512i vec_int;
typedef int16_t vec_shorts __attribute__((vector_size(sizeof(vec))));

GP_MATH vec vec_splat(float value) {
    return _mm512_set1_ps(value);
}

GP_MATH vec vec_fma(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

GP_MATH uint64_t vec_not_above(vec value, vec limit) {
    return _mm512_cmp_ps_mask(value, limit, _CMP_NGT_UQ);
}

GP_MATH vec vec_from_u8(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(from)));
}

GP_MATH vec vec_from_u16(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)));
}

GP_MATH vec vec_from_i16(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256(from)));
}

GP_MATH vec vec_from_f16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

GP_MATH vec_int vec_round_within(vec value, float limit) {
    return _mm512_cvtps_epi32(
        _mm512_min_ps(_mm512_max_ps(value, vec_splat(-limit)), vec_splat(limit)));
}

/* The maximum turns NaN into 0, and overflow converts to UINT32_MAX. */
GP_MATH __m512i round_unsigned(vec value) {
    return _mm512_cvtps_epu32(_mm512_max_ps(value, vec_splat(0)));
}

GP_MATH void vec4_to_u8(void *to, const vec v[4]) {
    for (int i = 0; i < 4; i++)
        _mm_storeu_si128((__m128i *)to + i, _mm512_cvtusepi32_epi8(round_unsigned(v[i])));
}

GP_MATH void vec_to_u16(void *to, vec value) {
    _mm256_storeu_si256(to, _mm512_cvtusepi32_epi16(round_unsigned(value)));
}

GP_MATH void vec_to_i16(void *to, vec value) {
    const __m512i whole = _mm512_cvtps_epi32(_mm512_min_ps(value, vec_splat(INT16_MAX)));
    _mm256_storeu_si256(to, _mm512_cvtsepi32_epi16(whole));
}

GP_MATH void vec_to_f16(void *to, vec value) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
}

GP_MATH void vec4_add_bytes(vec_int sums[4], const void *a, const void *b, const int16_t *weights) {
    int32_t both;
    memcpy(&both, weights, sizeof both);
    const __m512i pair = _mm512_set1_epi32(both);
    const __m512i zero = _mm512_setzero_si512();
    const __m512i low = _mm512_unpacklo_epi8(_mm512_loadu_si512(a), _mm512_loadu_si512(b));
    const __m512i high = _mm512_unpackhi_epi8(_mm512_loadu_si512(a), _mm512_loadu_si512(b));
    const __m512i words[4] = {_mm512_unpacklo_epi8(low, zero), _mm512_unpackhi_epi8(low, zero),
                              _mm512_unpacklo_epi8(high, zero), _mm512_unpackhi_epi8(high, zero)};
    for (int k = 0; k < 4; k++)
        sums[k] = _mm512_add_epi32(sums[k], _mm512_madd_epi16(words[k], pair));
}

GP_MATH void vec4_from_sums(vec out[4], const vec_int sums[4]) {
    const __m512i front01 = _mm512_shuffle_i32x4(sums[0], sums[1], 0x44);
    const __m512i back01 = _mm512_shuffle_i32x4(sums[0], sums[1], 0xee);
    const __m512i front23 = _mm512_shuffle_i32x4(sums[2], sums[3], 0x44);
    const __m512i back23 = _mm512_shuffle_i32x4(sums[2], sums[3], 0xee);
    out[0] = _mm512_cvtepi32_ps(_mm512_shuffle_i32x4(front01, front23, 0x88));
    out[1] = _mm512_cvtepi32_ps(_mm512_shuffle_i32x4(front01, front23, 0xdd));
    out[2] = _mm512_cvtepi32_ps(_mm512_shuffle_i32x4(back01, back23, 0x88));
    out[3] = _mm512_cvtepi32_ps(_mm512_shuffle_i32x4(back01, back23, 0xdd));
}

GP_MATH vec vec_load_quads(const char *const *quads, int64_t step, int64_t at) {
    vec all = _mm512_castps128_ps512(_mm_loadu_ps((const void *)(quads[0] + at)));
    all = _mm512_insertf32x4(all, _mm_loadu_ps((const void *)(quads[step] + at)), 1);
    all = _mm512_insertf32x4(all, _mm_loadu_ps((const void *)(quads[2 * step] + at)), 2);
    return _mm512_insertf32x4(all, _mm_loadu_ps((const void *)(quads[3 * step] + at)), 3);
}

GP_MATH void vec_store_quad(float *to, vec value, int quad) {
    _mm_storeu_ps(to, quad == 0   ? _mm512_castps512_ps128(value)
                      : quad == 1 ? _mm512_extractf32x4_ps(value, 1)
                      : quad == 2 ? _mm512_extractf32x4_ps(value, 2)
                                  : _mm512_extractf32x4_ps(value, 3));
}

GP_MATH vec vec_alphas(vec pixels, int channels) {
    return channels == 2 ? _mm512_movehdup_ps(pixels) : _mm512_permute_ps(pixels, 0xff);
}

GP_MATH vec vec_shuffle(vec from, vec_int places) {
    return _mm512_permutexvar_ps(places, from);
}

GP_MATH vec vec_shuffle_of_two(vec low, vec high, vec_int places) {
    return _mm512_permutex2var_ps(low, places, high);
}

GP_MATH vec vec_spread(const float *from) {
    return _mm512_permutexvar_ps(_mm512_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3),
                                 _mm512_castps128_ps512(_mm_loadu_ps(from)));
}

GP_MATH void vec_transpose_quads(vec out[4], const vec in[4]) {
    const vec low01 = _mm512_unpacklo_ps(in[0], in[1]);
    const vec high01 = _mm512_unpackhi_ps(in[0], in[1]);
    const vec low23 = _mm512_unpacklo_ps(in[2], in[3]);
    const vec high23 = _mm512_unpackhi_ps(in[2], in[3]);
    out[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    out[1] = _mm512_shuffle_ps(low01, low23, 0xee);
    out[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    out[3] = _mm512_shuffle_ps(high01, high23, 0xee);
}

GP_MATH vec_shorts vec_shorts_from_u8(const void *from) {
    return (vec_shorts)_mm512_cvtepu8_epi16(_mm256_loadu_si256(from));
}

GP_MATH vec_shorts vec_shorts_scale(vec_shorts value, int16_t factor) {
    return (vec_shorts)_mm512_mulhrs_epi16((__m512i)value, _mm512_set1_epi16(factor));
}

GP_MATH __m512i pick_bytes(__m512i first, __m512i second, const int8_t places[2][16]) {
    return _mm512_shuffle_epi8(first, _mm512_broadcast_i32x4(gp_byte_places(places[0]))) |
           _mm512_shuffle_epi8(second, _mm512_broadcast_i32x4(gp_byte_places(places[1])));
}

GP_MATH void vec_store_rgb(uint8_t *to, vec_shorts red, vec_shorts green, vec_shorts blue) {
    const __m512i two = _mm512_packus_epi16((__m512i)red, (__m512i)green);
    const __m512i third = _mm512_packus_epi16((__m512i)blue, (__m512i)blue);
    const __m512i front = pick_bytes(two, third, gp_rgb_joins[0]);
    const __m512i back = pick_bytes(two, third, gp_rgb_joins[1]);
    const __m512i first = _mm512_setr_epi64(0, 1, 8, 2, 3, 10, 4, 5);
    const __m512i rest = _mm512_setr_epi64(12, 6, 7, 14, 0, 0, 0, 0);
    _mm512_storeu_si512(to, _mm512_permutex2var_epi64(front, first, back));
    _mm256_storeu_si256((__m256i *)(to + 64),
                        _mm512_castsi512_si256(_mm512_permutex2var_epi64(front, rest, back)));
}

GP_MATH void vec_load_rgb(vec_shorts out[3], const uint8_t *from) {
    const __m512i low = _mm512_loadu_si512(from);
    const __m512i high = _mm512_zextsi256_si512(_mm256_loadu_si256((const __m256i *)(from + 64)));
    const __m512i front =
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(0, 1, 3, 4, 6, 7, 9, 10), high);
    const __m512i back =
        _mm512_permutex2var_epi64(low, _mm512_setr_epi64(1, 2, 4, 5, 7, 8, 10, 11), high);
    for (int c = 0; c < 3; c++)
        out[c] = (vec_shorts)pick_bytes(front, back, gp_rgb_splits[c]);
}

#endif
