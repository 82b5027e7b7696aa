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

gp_resolution gp_exif_resolution(const gp_ifd *first) {
    const double x = gp_ifd_number(gp_ifd_find(first, TIFFTAG_XRESOLUTION));
    const double y = gp_ifd_number(gp_ifd_find(first, TIFFTAG_YRESOLUTION));
    const int64_t unit = gp_exif_value(gp_ifd_find(first, TIFFTAG_RESOLUTIONUNIT));
    if (x <= 0 || y <= 0 || (unit == RESUNIT_NONE && x == y))
        return (gp_resolution){0};
    return (gp_resolution){x, y,
                           unit == RESUNIT_NONE         ? GP_PER_NOTHING
                           : unit == RESUNIT_CENTIMETER ? GP_PER_CM
                                                        : GP_PER_INCH};
}

gp_ifd gp_exif_subdirectory(const gp_ifd *parent, uint16_t tag) {
    const gp_ifd_entry pointer = gp_ifd_find(parent, tag);
    return pointer.field
               ? gp_ifd_at(parent->file, gp_number_at(pointer.field, 4, pointer.big_endian))
               : (gp_ifd){0};
}

/* DCF calls the space uncalibrated, and names it in the interoperability index. Some cameras write
 * a colour space of 2 instead. */
static bool marks_adobe_rgb(const gp_ifd *first) {
    enum { ADOBE_RGB = 2, UNCALIBRATED = 0xffff, INTEROPERABILITY_INDEX = 1 };
    const gp_ifd photo = gp_exif_subdirectory(first, TIFFTAG_EXIFIFD);
    const gp_ifd interoperability = gp_exif_subdirectory(&photo, TIFFTAG_INTEROPERABILITYIFD);
    const gp_ifd_entry index = gp_ifd_find(&interoperability, INTEROPERABILITY_INDEX);
    const int64_t space = gp_exif_value(gp_ifd_find(&photo, EXIFTAG_COLORSPACE));
    return space == ADOBE_RGB ||
           (space == UNCALIBRATED && GP_STARTS_WITH(index.values, (size_t)index.bytes, "R03"));
}

int gp_exif_keep(const gp_source *source, const uint8_t *exif, size_t size, gp_tensor *tensor,
                 gp_error *err) {
    if (tensor->metadata[GP_BLOB_EXIF].data)
        return GP_OK;
    const uint8_t *tiff = skip_prefix(exif, &size);
    const gp_ifd first = gp_exif_directory(tiff, size);
    tensor->colour.adobe_rgb = marks_adobe_rgb(&first);
    if (tensor->desc.resolution.x == 0)
        tensor->desc.resolution = gp_exif_resolution(&first);
    return gp_blob_append(source->blobs, GP_BLOB_EXIF, tiff, size, tensor, err);
}

int gp_exif_keep_boxed(const gp_source *source, gp_span block, gp_tensor *tensor, gp_error *err) {
    gp_take(&block, gp_take_big(&block, 4));
    return gp_exif_keep(source, block.at, block.size, tensor, err);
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
