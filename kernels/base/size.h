/* Sizes and offsets: signed 64-bit, checked wherever they come from a file or an option. */
#ifndef GP_KERNELS_BASE_SIZE_H
#define GP_KERNELS_BASE_SIZE_H

#include <stdbool.h>
#include <stdint.h>

enum { GP_MAX_SPATIAL = 3 }; /* x, y and z */

#define GP_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Half open: [begin, end). */
typedef struct gp_range {
    int64_t begin, end;
} gp_range;

static inline int64_t gp_length(gp_range range) {
    return range.end - range.begin;
}

/* False if the product does not fit. */
static inline bool gp_size_mul(int64_t a, int64_t b, int64_t *product) {
    return !__builtin_mul_overflow(a, b, product);
}

static inline int64_t gp_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t gp_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t gp_clamp(int64_t value, int64_t low, int64_t high) {
    return gp_min(gp_max(value, low), high);
}

static inline int64_t gp_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t gp_round_up(int64_t a, int64_t multiple) {
    return gp_ceil_div(a, multiple) * multiple;
}

#endif
