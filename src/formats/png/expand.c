#include "src/formats/png/expand.h"

#include "src/formats/bytes.h"

#define INLINE static inline __attribute__((always_inline))

/* Three channels are copied as four, but for the last pixels, where that would go beyond the row.
 */
INLINE void look_up(const gp_png_expansion *how, const uint8_t *row, int64_t width, uint8_t *out,
                    int depth, int64_t channels) {
    const int in_a_byte = 8 / depth;
    int64_t x = 0;
    for (; x + in_a_byte < width; x += in_a_byte) {
        const int byte = row[x / in_a_byte];
        for (int i = 0; i < in_a_byte; i++)
            memcpy(out + (x + i) * channels,
                   how->table[byte >> (8 - depth - i * depth) & ((1 << depth) - 1)],
                   channels == 3 ? 4 : (size_t)channels);
    }
    for (; x < width; x++)
        memcpy(out + x * channels, how->table[gp_packed_at(row, x, depth)], (size_t)channels);
}

/* Each call has constants of its own, so that its loop is unrolled and its copies are moves. */
INLINE void look_up_channels(const gp_png_expansion *how, const uint8_t *row, int64_t width,
                             uint8_t *out, int depth) {
    if (how->channels == 1)
        look_up(how, row, width, out, depth, 1);
    else if (how->channels == 2)
        look_up(how, row, width, out, depth, 2);
    else if (how->channels == 3)
        look_up(how, row, width, out, depth, 3);
    else
        look_up(how, row, width, out, depth, 4);
}

static void swap_pairs(uint8_t *restrict out, const uint8_t *restrict row, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint16_t sample;
        memcpy(&sample, row + 2 * i, 2);
        sample = (uint16_t)(sample << 8 | sample >> 8);
        memcpy(out + 2 * i, &sample, 2);
    }
}

INLINE void apply_key(const uint8_t *key, const uint8_t *row, int64_t width, uint8_t *out,
                      size_t channels, size_t size) {
    const size_t bytes = channels * size;
    for (int64_t x = 0; x < width; x++, row += bytes, out += bytes + size) {
        for (size_t i = 0; i < bytes; i++)
            out[i] = row[i ^ (size - 1)];
        memset(out + bytes, memcmp(row, key, bytes) == 0 ? 0 : UINT8_MAX, size);
    }
}

void gp_png_expand(const gp_png_expansion *how, const uint8_t *row, int64_t width, uint8_t *out) {
    const bool keyed = how->channels > how->stored_channels;
    if (how->depth == 1)
        look_up_channels(how, row, width, out, 1);
    else if (how->depth == 2)
        look_up_channels(how, row, width, out, 2);
    else if (how->depth == 4)
        look_up_channels(how, row, width, out, 4);
    else if (how->looks_up)
        look_up_channels(how, row, width, out, 8);
    else if (keyed && how->depth == 8)
        apply_key(how->key, row, width, out, 3, 1);
    else if (keyed)
        apply_key(how->key, row, width, out, (size_t)how->stored_channels, 2);
    else if (how->depth == 8)
        memcpy(out, row, (size_t)(width * how->channels));
    else
        swap_pairs(out, row, width * how->channels);
}
