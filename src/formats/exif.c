#include "src/formats/exif.h"

#include "src/core/text.h"
#include "src/formats/bytes.h"

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, TAG_ORIENTATION = 0x112, TYPE_LONG = 4 };

int64_t gp_exif_find(const uint8_t *tiff, size_t size, uint32_t tag) {
    if (size < HEADER_BYTES ||
        !(GP_STARTS_WITH(tiff, size, "II*\0") || GP_STARTS_WITH(tiff, size, "MM\0*")))
        return -1;
    const bool big = tiff[0] == 'M';
    const size_t directory = gp_number_at(tiff + 4, 4, big);
    if (directory > size - 2)
        return -1;
    size_t entry = directory + 2;
    for (uint32_t left = gp_number_at(tiff + directory, 2, big);
         left > 0 && entry + ENTRY_BYTES <= size; left--, entry += ENTRY_BYTES) {
        if (gp_number_at(tiff + entry, 2, big) == tag)
            return gp_number_at(tiff + entry + 8,
                                gp_number_at(tiff + entry + 2, 2, big) == TYPE_LONG ? 4 : 2, big);
    }
    return -1;
}

static void swap_two(int64_t *values) {
    const int64_t first = values[0];
    values[0] = values[1];
    values[1] = first;
}

void gp_turn_upright(gp_tensor *image, int64_t orientation) {
    if (orientation < 2 || orientation > 8)
        return;
    const int rows = gp_desc_axis(&image->desc, 'h');
    int64_t *stride = image->view.stride + rows;
    if (orientation >= 5) {
        swap_two(image->desc.shape + rows);
        swap_two(stride);
    }
    const int64_t flips = (orientation - 1) % 4; /* none, across, both, down */
    if (flips >= 2)
        stride[0] *= -1;
    if (flips == 1 || flips == 2)
        stride[1] *= -1;
}

void gp_exif_turn_upright(gp_tensor *image, const uint8_t *exif, size_t size) {
    const size_t skip = GP_STARTS_WITH(exif, size, GP_EXIF_PREFIX) ? sizeof GP_EXIF_PREFIX - 1 : 0;
    gp_turn_upright(image, gp_exif_find(exif + skip, size - skip, TAG_ORIENTATION));
}
