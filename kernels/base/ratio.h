/* Exact numbers, so that a position or a size that is a tie is really one. */
#ifndef GP_KERNELS_BASE_RATIO_H
#define GP_KERNELS_BASE_RATIO_H

#include <stdbool.h>
#include <stdint.h>

__extension__ typedef __int128 gp_wide;

/* In lowest terms, with den > 0. */
typedef struct gp_ratio {
    int64_t num, den;
} gp_ratio;

/* Rounds towards minus infinity; b > 0. */
static inline gp_wide gp_wide_floor_div(gp_wide a, gp_wide b) {
    return a / b - (a % b < 0);
}

gp_wide gp_wide_gcd(gp_wide a, gp_wide b);

/* Reads a decimal such as "-1.5e-3", or a quotient of two such as "1/255", and moves `*text` past
 * it. Digits beyond the 18th, and places beyond the 18th, are dropped. False if there is no number
 * or it does not fit. */
bool gp_ratio_scan(const char **text, gp_ratio *ratio);

#endif
