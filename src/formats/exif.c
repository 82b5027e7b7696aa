#include "src/formats/exif.h"

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, TAG_ORIENTATION = 0x112, TYPE_LONG = 4 };

static uint32_t read_number(const uint8_t *at, int bytes, bool big_endian) {
    uint32_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | at[big_endian ? i : bytes - 1 - i];
    return value;
}

static uint32_t find_orientation(const uint8_t *tiff, size_t size) {
    if (size < HEADER_BYTES || tiff[0] != tiff[1] || (tiff[0] != 'M' && tiff[0] != 'I'))
        return 1;
    const bool big = tiff[0] == 'M';
    const size_t directory = read_number(tiff + 4, 4, big);
    if (directory > size - 2)
        return 1;
    size_t entry = directory + 2;
    for (uint32_t left = read_number(tiff + directory, 2, big);
         left > 0 && entry + ENTRY_BYTES <= size; left--, entry += ENTRY_BYTES) {
        if (read_number(tiff + entry, 2, big) == TAG_ORIENTATION)
            return read_number(tiff + entry + 8,
                               read_number(tiff + entry + 2, 2, big) == TYPE_LONG ? 4 : 2, big);
    }
    return 1;
}

static void swap_first_two(int64_t *values) {
    const int64_t first = values[0];
    values[0] = values[1];
    values[1] = first;
}

void gp_exif_turn_upright(gp_tensor *image, const uint8_t *tiff, size_t size) {
    const uint32_t orientation = find_orientation(tiff, size);
    if (orientation < 2 || orientation > 8)
        return;
    if (orientation >= 5) {
        swap_first_two(image->desc.shape);
        swap_first_two(image->view.stride);
    }
    const uint32_t flips = (orientation - 1) % 4; /* none, across, both, down */
    if (flips >= 2)
        image->view.stride[0] *= -1;
    if (flips == 1 || flips == 2)
        image->view.stride[1] *= -1;
}
