/* Vectors of 16-bit numbers with a lane for each JPEG block. AVX-512 has no use for longer ones. */
#ifndef GP_KERNELS_CPU_SIMD_BLOCKS_X86_H
#define GP_KERNELS_CPU_SIMD_BLOCKS_X86_H

#include "kernels/base/host_device.h"

#include <immintrin.h>
#include <stdint.h>

#define BLOCK_LANES 16
typedef int16_t block_shorts __attribute__((vector_size(32)));
typedef int32_t block_ints __attribute__((vector_size(32)));

/* a * first + b * second, for half of the lanes. Only blocks_narrow knows which those are. */
GP_MATH block_ints blocks_dot(int half, block_shorts a, block_shorts b, int16_t first,
                              int16_t second) {
    const __m256i pairs = half ? _mm256_unpackhi_epi16((__m256i)a, (__m256i)b)
                               : _mm256_unpacklo_epi16((__m256i)a, (__m256i)b);
    return (block_ints)_mm256_madd_epi16(pairs,
                                         _mm256_set1_epi32(second * 65536 + (uint16_t)first));
}

/* It saturates. */
GP_MATH block_shorts blocks_narrow(block_ints low, block_ints high) {
    return (block_shorts)_mm256_packs_epi32((__m256i)low, (__m256i)high);
}

GP_MATH bool blocks_any(block_shorts value) {
    return !_mm256_testz_si256((__m256i)value, (__m256i)value);
}

/* Adds 128, saturates to bytes, and stores each lane's eight together. */
GP_MATH void blocks_store_row(uint8_t *to, const block_shorts row[8]) {
    __m256i quads[2][2];
    for (int i = 0; i < 2; i++, row += 4) {
        const __m256i even = _mm256_packs_epi16((__m256i)row[0], (__m256i)row[2]);
        const __m256i odd = _mm256_packs_epi16((__m256i)row[1], (__m256i)row[3]);
        const __m256i front = _mm256_unpacklo_epi8(even, odd) ^ _mm256_set1_epi8(INT8_MIN);
        const __m256i back = _mm256_unpackhi_epi8(even, odd) ^ _mm256_set1_epi8(INT8_MIN);
        quads[i][0] = _mm256_unpacklo_epi16(front, back);
        quads[i][1] = _mm256_unpackhi_epi16(front, back);
    }
    for (int i = 0; i < 2; i++) {
        const __m256i low = _mm256_unpacklo_epi32(quads[0][i], quads[1][i]);
        const __m256i high = _mm256_unpackhi_epi32(quads[0][i], quads[1][i]);
        _mm256_storeu_si256((__m256i *)to + i, _mm256_permute2x128_si256(low, high, 0x20));
        _mm256_storeu_si256((__m256i *)to + 2 + i, _mm256_permute2x128_si256(low, high, 0x31));
    }
}

#endif
