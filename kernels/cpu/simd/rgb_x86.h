/* AVX2 and AVX-512 shuffle bytes only within 16, so both take RGB eight pixels at a time. Each pair
 * of lists picks from two sources, and -1 gives a zero. */
#ifndef GP_KERNELS_CPU_SIMD_RGB_X86_H
#define GP_KERNELS_CPU_SIMD_RGB_X86_H

#include "kernels/base/host_device.h"

#include <immintrin.h>
#include <stdint.h>

/* From eight reds and eight greens, and from eight blues, to the pixels' first 16 bytes and to
 * their last 8. */
static const int8_t gp_rgb_joins[2][2][16] = {
    {{0, 8, -1, 1, 9, -1, 2, 10, -1, 3, 11, -1, 4, 12, -1, 5},
     {-1, -1, 0, -1, -1, 1, -1, -1, 2, -1, -1, 3, -1, -1, 4, -1}},
    {{13, -1, 6, 14, -1, 7, 15, -1, -1, -1, -1, -1, -1, -1, -1, -1},
     {-1, 5, -1, -1, 6, -1, -1, 7, -1, -1, -1, -1, -1, -1, -1, -1}},
};

/* From the pixels' first 16 bytes and their last 16, to each channel in 16 bits. */
static const int8_t gp_rgb_splits[3][2][16] = {
    {{0, -1, 3, -1, 6, -1, 9, -1, 12, -1, 15, -1, -1, -1, -1, -1},
     {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 10, -1, 13, -1}},
    {{1, -1, 4, -1, 7, -1, 10, -1, 13, -1, -1, -1, -1, -1, -1, -1},
     {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 8, -1, 11, -1, 14, -1}},
    {{2, -1, 5, -1, 8, -1, 11, -1, 14, -1, -1, -1, -1, -1, -1, -1},
     {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, 9, -1, 12, -1, 15, -1}},
};

GP_MATH __m128i gp_byte_places(const int8_t *places) {
    return _mm_loadu_si128((const __m128i *)places);
}

#endif
