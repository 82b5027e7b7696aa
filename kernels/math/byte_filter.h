/* The roundings of GP_STEP_BYTE_RESAMPLE, which give Pillow's bytes. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_BYTE_FILTER_H
#define GP_KERNELS_MATH_BYTE_FILTER_H

#include "kernels/base/host_device.h"
#include "kernels/steps/resample.h"

/* Every sum starts here, so that cutting off its places rounds it. */
enum { GP_HALF_LEVEL = 1 << (GP_BYTE_WEIGHT_BITS - 1) };

GP_MATH uint32_t gp_byte_of_sum(int32_t sum) {
    const int32_t level = sum >> GP_BYTE_WEIGHT_BITS;
    return (uint32_t)(level < 0 ? 0 : level > UINT8_MAX ? UINT8_MAX : level);
}

GP_MATH uint32_t gp_premultiply_byte(uint32_t colour, uint32_t alpha) {
    return (colour * alpha + UINT8_MAX / 2) / UINT8_MAX;
}

/* This rounds down. */
GP_MATH uint32_t gp_unpremultiply_byte(uint32_t colour, uint32_t alpha) {
    return !alpha ? colour : colour >= alpha ? UINT8_MAX : colour * UINT8_MAX / alpha;
}

#endif
