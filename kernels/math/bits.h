/* Words and their bits. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_BITS_H
#define GP_KERNELS_MATH_BITS_H

#include "kernels/base/host_device.h"

#include <stdint.h>
#include <string.h>

/* From any address. A GPU loads only aligned words, so it touches up to 8 bytes more. */
GP_MATH uint64_t gp_load_word(const uint8_t *at) {
#ifdef __CUDA_ARCH__
    const uint32_t skipped = (uint32_t)(uintptr_t)at % 8;
    const uint64_t *words = (const uint64_t *)(at - skipped);
    return words[0] >> 8 * skipped | words[1] << 1 << (63 - 8 * skipped);
#else
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
#endif
}

GP_MATH uint32_t gp_low_bits(uint64_t bits, uint32_t count) {
    return (uint32_t)(bits & (((uint64_t)1 << count) - 1));
}

/* These three take no word that is 0. */
GP_MATH int gp_lowest_bit(uint64_t word) {
#ifdef __CUDA_ARCH__
    return __ffsll((long long)word) - 1;
#else
    return __builtin_ctzll(word);
#endif
}

GP_MATH int gp_highest_bit(uint32_t word) {
#ifdef __CUDA_ARCH__
    return 31 - __clz((int)word);
#else
    return 31 - __builtin_clz(word);
#endif
}

GP_MATH int gp_leading_zeros(uint64_t word) {
#ifdef __CUDA_ARCH__
    return __clzll((long long)word);
#else
    return __builtin_clzll(word);
#endif
}

GP_MATH uint32_t gp_reverse_16(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __brev(bits) >> 16;
#else
    bits = (bits & 0x5555) << 1 | (bits >> 1 & 0x5555);
    bits = (bits & 0x3333) << 2 | (bits >> 2 & 0x3333);
    bits = (bits & 0x0f0f) << 4 | (bits >> 4 & 0x0f0f);
    return (bits & 0xff) << 8 | bits >> 8;
#endif
}

#endif
