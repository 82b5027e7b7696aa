#include "src/formats/exif.h"

#include "src/core/text.h"
#include "src/formats/bytes.h"

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, TYPE_LONG = 4 };
enum {
    TAG_ORIENTATION = 0x112,
    TAG_X_RESOLUTION = 0x11a,
    TAG_Y_RESOLUTION = 0x11b,
    TAG_RESOLUTION_UNIT = 0x128,
    TAG_SOFTWARE = 0x131,
    TAG_CHROMA_POSITION = 0x213
};

/* Where the first directory is, or 0 if it is not within sight. */
static size_t find_directory(const uint8_t *tiff, size_t size) {
    if (size < HEADER_BYTES ||
        !(GP_STARTS_WITH(tiff, size, "II*\0") || GP_STARTS_WITH(tiff, size, "MM\0*")))
        return 0;
    const size_t directory = gp_number_at(tiff + 4, 4, tiff[0] == 'M');
    return directory <= size - 2 ? directory : 0;
}

static const uint8_t *find_entry(const uint8_t *tiff, size_t size, uint32_t tag) {
    const size_t directory = find_directory(tiff, size);
    if (!directory)
        return NULL;
    const bool big = tiff[0] == 'M';
    size_t entry = directory + 2;
    for (uint32_t left = gp_number_at(tiff + directory, 2, big);
         left > 0 && entry + ENTRY_BYTES <= size; left--, entry += ENTRY_BYTES) {
        if (gp_number_at(tiff + entry, 2, big) == tag)
            return tiff + entry;
    }
    return NULL;
}

int64_t gp_exif_find(const uint8_t *tiff, size_t size, uint32_t tag) {
    const uint8_t *entry = find_entry(tiff, size, tag);
    if (!entry)
        return -1;
    const bool big = tiff[0] == 'M';
    return gp_number_at(entry + 8, gp_number_at(entry + 2, 2, big) == TYPE_LONG ? 4 : 2, big);
}

int64_t gp_exif_find_offset(const uint8_t *tiff, size_t size, uint32_t tag) {
    const uint8_t *entry = find_entry(tiff, size, tag);
    return entry ? (int64_t)gp_number_at(entry + 8, 4, tiff[0] == 'M') : -1;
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

static const uint8_t *skip_prefix(const uint8_t *exif, size_t *size) {
    if (*size < GP_EXIF_PREFIX_BYTES || !GP_STARTS_WITH(exif, *size, GP_EXIF_PREFIX))
        return exif;
    *size -= GP_EXIF_PREFIX_BYTES;
    return exif + GP_EXIF_PREFIX_BYTES;
}

int64_t gp_exif_orientation(const uint8_t *exif, size_t size) {
    const uint8_t *tiff = skip_prefix(exif, &size);
    return gp_exif_find(tiff, size, TAG_ORIENTATION);
}

void gp_exif_turn_upright(gp_tensor *image, const uint8_t *exif, size_t size) {
    gp_turn_upright(image, gp_exif_orientation(exif, size));
}

/* Whether the entry is a resolution of 1/1. */
static bool is_one(const uint8_t *tiff, size_t size, const uint8_t *entry) {
    const bool big = tiff[0] == 'M';
    const size_t at = gp_number_at(entry + 8, 4, big);
    return at <= size - 8 && gp_number_at(tiff + at, 4, big) == gp_number_at(tiff + at + 4, 4, big);
}

/* Programs that set only the orientation add the other tags that EXIF demands. */
static bool says_nothing_more(const uint8_t *tiff, size_t size, const uint8_t *entry) {
    const bool big = tiff[0] == 'M';
    switch (gp_number_at(entry, 2, big)) {
    case TAG_ORIENTATION:
    case TAG_SOFTWARE:
        return true;
    case TAG_X_RESOLUTION:
    case TAG_Y_RESOLUTION:
        return is_one(tiff, size, entry);
    case TAG_RESOLUTION_UNIT: /* none */
    case TAG_CHROMA_POSITION: /* centred */
        return gp_number_at(entry + 8, 2, big) == 1;
    default:
        return false;
    }
}

static bool has_only_orientation(const uint8_t *tiff, size_t size) {
    const size_t directory = find_directory(tiff, size);
    if (!directory)
        return size == 0;
    size_t entry = directory + 2;
    for (uint32_t left = gp_number_at(tiff + directory, 2, tiff[0] == 'M'); left > 0; left--) {
        if (entry + ENTRY_BYTES > size || !says_nothing_more(tiff, size, tiff + entry))
            return false;
        entry += ENTRY_BYTES;
    }
    /* A second directory holds a thumbnail. */
    return entry + 4 > size || gp_big(tiff + entry, 4) == 0;
}

void gp_exif_omit(gp_omissions *omissions, const uint8_t *exif, size_t size, bool applied) {
    if (!omissions)
        return;
    const uint8_t *tiff = skip_prefix(exif, &size);
    if (!has_only_orientation(tiff, size) ||
        (!applied && gp_exif_find(tiff, size, TAG_ORIENTATION) > 1))
        gp_omit(omissions, GP_OMITS_METADATA, "its EXIF");
}
