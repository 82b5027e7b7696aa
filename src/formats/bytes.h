/* Whole numbers of up to four bytes, as headers store them. */
#ifndef GP_FORMATS_BYTES_H
#define GP_FORMATS_BYTES_H

#include <stdbool.h>
#include <stdint.h>

static inline uint32_t gp_number_at(const uint8_t *at, int bytes, bool big_endian) {
    uint32_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | at[big_endian ? i : bytes - 1 - i];
    return value;
}

static inline uint32_t gp_big(const uint8_t *at, int bytes) {
    return gp_number_at(at, bytes, true);
}

static inline uint32_t gp_little(const uint8_t *at, int bytes) {
    return gp_number_at(at, bytes, false);
}

/* One of a row of numbers of up to 16 bits each, packed with the high bits first. */
static inline uint32_t gp_packed_at(const uint8_t *row, int64_t index, int bits) {
    const int64_t first = index * bits;
    const int bytes = ((int)(first % 8) + bits + 7) / 8;
    return gp_big(row + first / 8, bytes) >> (bytes * 8 - (int)(first % 8) - bits) &
           ((1U << bits) - 1);
}

#endif
