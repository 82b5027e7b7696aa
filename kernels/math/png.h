/* PNG's prediction of a byte from the same byte of the pixels beside it. */
#ifndef GP_KERNELS_MATH_PNG_H
#define GP_KERNELS_MATH_PNG_H

#include "kernels/base/host_device.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* In 16 bits and with no branch, so that it is vectorised. */
GP_MATH int16_t gp_paeth(int16_t left, int16_t up, int16_t corner) {
    const int16_t from_left = (int16_t)abs(up - corner);
    const int16_t from_up = (int16_t)abs(left - corner);
    const int16_t from_corner = (int16_t)abs(left + up - 2 * corner);
    const bool takes_left = (from_left <= from_up) & (from_left <= from_corner);
    return (int16_t)(takes_left ? left : from_up <= from_corner ? up : corner);
}

#endif
