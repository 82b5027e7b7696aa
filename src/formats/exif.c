#include "src/formats/exif.h"

#include "src/core/text.h"

#include <tiff.h>

gp_ifd gp_exif_directory(const uint8_t *tiff, size_t size) {
    return GP_STARTS_WITH(tiff, size, "II*\0") || GP_STARTS_WITH(tiff, size, "MM\0*")
               ? gp_ifd_first((gp_span){tiff, size})
               : (gp_ifd){0};
}

int64_t gp_exif_value(gp_ifd_entry entry) {
    const int bytes = entry.type == TIFF_LONG ? 4 : 2;
    return entry.field ? (int64_t)gp_number_at(entry.field, bytes, entry.big_endian) : -1;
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
        gp_resolution *resolution = &image->desc.resolution;
        *resolution = (gp_resolution){resolution->y, resolution->x, resolution->unit};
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
    const gp_ifd ifd = gp_exif_directory(tiff, size);
    return gp_exif_value(gp_ifd_find(&ifd, TIFFTAG_ORIENTATION));
}

void gp_exif_turn_upright(gp_tensor *image, const uint8_t *exif, size_t size) {
    gp_turn_upright(image, gp_exif_orientation(exif, size));
}

/* Programs that set only the orientation add the other tags that EXIF demands. */
static bool says_nothing_more(gp_ifd_entry entry, bool applied) {
    switch (entry.tag) {
    case TIFFTAG_ORIENTATION:
        return applied || gp_exif_value(entry) <= ORIENTATION_TOPLEFT;
    case TIFFTAG_SOFTWARE:
        return true;
    case TIFFTAG_XRESOLUTION:
    case TIFFTAG_YRESOLUTION: /* 1/1 */
        return entry.bytes >= 8 && memcmp(entry.values, entry.values + 4, 4) == 0;
    case TIFFTAG_RESOLUTIONUNIT:   /* none */
    case TIFFTAG_YCBCRPOSITIONING: /* centred */
        return gp_exif_value(entry) == 1;
    default:
        return false;
    }
}

void gp_exif_omit(gp_omissions *omissions, const uint8_t *exif, size_t size, bool applied) {
    if (!omissions)
        return;
    const uint8_t *tiff = skip_prefix(exif, &size);
    const gp_ifd ifd = gp_exif_directory(tiff, size);
    bool idle = ifd.offset ? !ifd.next : size == 0; /* A second directory holds a thumbnail. */
    for (int64_t i = 0; idle && i < ifd.entries; i++)
        idle = says_nothing_more(gp_ifd_entry_at(&ifd, i), applied);
    if (!idle)
        gp_omit(omissions, GP_OMITS_METADATA, "its EXIF");
}
