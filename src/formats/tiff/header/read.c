/* Reading a header, whichever its kind. */
#include "src/formats/tiff/header/dialects.h"

#include "src/core/text.h"

#include <math.h>
#include <tiffio.h>

gp_span gp_tiff_text(gp_ifd_entry entry) {
    return (gp_span){entry.values,
                     entry.values ? strnlen((const char *)entry.values, (size_t)entry.bytes) : 0};
}

/* XML and JSON may quote an ImageJ description. */
gp_tiff_dialect gp_tiff_dialect_of(gp_ifd_entry description) {
    const gp_span text = gp_tiff_text(description);
    const bool ome = gp_span_find(text, "OME>");
    const bool shaped =
        GP_STARTS_WITH(text.at, text.size, "shape=(") ||
        (GP_STARTS_WITH(text.at, text.size, "{") && gp_span_find(text, "\"shape\":"));
    if (shaped)
        return GP_TIFF_SHAPED;
    if (ome && *text.at == '<')
        return GP_TIFF_OME;
    if (gp_span_find(text, "ImageJ=") || GP_STARTS_WITH(text.at, text.size, "SCIFIO="))
        return GP_TIFF_IMAGEJ;
    return ome ? GP_TIFF_OME : GP_TIFF_PLAIN;
}

gp_ifd_entry gp_tiff_find_description(const gp_ifd *ifd) {
    for (int64_t i = 0, seen = 0; i < ifd->entries && seen < 2; i++) {
        const gp_ifd_entry entry = gp_ifd_entry_at(ifd, i);
        seen += entry.tag == TIFFTAG_IMAGEDESCRIPTION;
        if (entry.tag == TIFFTAG_IMAGEDESCRIPTION && gp_tiff_dialect_of(entry) != GP_TIFF_PLAIN)
            return entry;
    }
    return (gp_ifd_entry){0};
}

static const uint16_t geo_tags[] = {
    GP_TIFF_PIXEL_SCALE, GP_TIFF_TIE_POINTS, GP_TIFF_TRANSFORMATION, GP_TIFF_GEO_KEYS,
    GP_TIFF_GEO_NUMBERS, GP_TIFF_GEO_TEXTS,  GP_TIFF_GDAL_METADATA,  GP_TIFF_RPC};

bool gp_tiff_is_geo(const gp_ifd *ifd) {
    bool found = false;
    for (int i = 0; i < GP_COUNT(geo_tags); i++)
        found |= gp_ifd_find(ifd, geo_tags[i]).values != NULL;
    return found;
}

gp_tiff_header gp_tiff_header_of(const gp_tensor *tensor) {
    gp_tiff_header header = {0};
    if (tensor->metadata[GP_BLOB_TIFF].data)
        memcpy(&header, tensor->metadata[GP_BLOB_TIFF].data, sizeof header);
    return header;
}

void gp_tiff_calibrate(gp_geometry *geometry, const double spacing[GP_MAX_SPATIAL]) {
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        if (!(spacing[axis] > 1e-30 && spacing[axis] < 1e30))
            return;
    }
    geometry->known = true;
    memcpy(geometry->spacing, spacing, sizeof geometry->spacing);
}

/* A description that does not fit the pages leaves them a plain batch. */
static void read_dialect(gp_tiff_pages *pages, gp_tiff_header *header, gp_geometry *geometry,
                         bool *bands) {
    /* Searching the whole XML again for each of its images would take quadratic time. */
    const gp_tiff_dialect said = header->dialect == GP_TIFF_OME
                                     ? GP_TIFF_OME
                                     : gp_tiff_dialect_of(gp_tiff_find_description(pages->first));
    bool fits = header->dialect == GP_TIFF_OME || said == GP_TIFF_IMAGEJ;
    if (said == GP_TIFF_IMAGEJ)
        gp_imagej_read(pages, &header->axes, geometry);
    if (said == GP_TIFF_SHAPED)
        fits = gp_shaped_read(pages, &header->axes, bands);
    else if (said != GP_TIFF_PLAIN)
        *bands = pages->planes > 1 || pages->samples > 1;
    if (fits && gp_tiff_axes_planes(&header->axes) == pages->planes) {
        header->dialect = said;
        return;
    }
    if (fits && !pages->warning && (said != GP_TIFF_SHAPED || *bands))
        pages->warning = "its description does not fit its pages, so those are a plain batch";
    header->dialect = GP_TIFF_PLAIN;
    header->axes = (gp_tiff_axes){0};
    gp_tiff_axes_add(&header->axes, GP_TIFF_UNNAMED, pages->planes);
    *bands = false;
}

gp_desc gp_tiff_read_header(gp_tiff_pages *pages, gp_tiff_header *header, gp_geometry geometry) {
    bool bands = false;
    read_dialect(pages, header, &geometry, &bands);
    header->ifd = *pages->first;
    header->geo = gp_tiff_is_geo(pages->first);
    gp_desc desc = gp_tiff_axes_stack(&header->axes, pages->page);
    bands |= header->geo || gp_desc_length(&desc, 'c') > gp_tiff_samples(&desc);
    desc.meaning.image &= !(bands && pages->grey);
    desc.meaning.own_axes = header->geo || header->dialect != GP_TIFF_PLAIN;
    if (header->geo)
        gp_geotiff_read(pages->first, &geometry);
    if (geometry.known || header->geo || header->dialect == GP_TIFF_IMAGEJ ||
        header->dialect == GP_TIFF_OME) {
        for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
            geometry.spacing[axis] = geometry.known ? geometry.spacing[axis] : 1;
            geometry.direction[axis][axis] = geometry.map ? geometry.direction[axis][axis] : 1;
        }
        desc.geometry = geometry;
        desc.geometry.raster = true;
    }
    if (pages->grey || desc.meaning.labels || pages->samples == gp_tiff_samples(&desc))
        gp_gdal_read_no_data(pages->first, &desc);
    return desc;
}

bool gp_tiff_header_keeps(const gp_tensor *tensor, const gp_ifd_entry *entry) {
    const gp_tiff_header header = gp_tiff_header_of(tensor);
    const bool imagej = header.dialect == GP_TIFF_IMAGEJ;
    bool kept = false;
    switch (entry->tag) {
    case TIFFTAG_IMAGEDESCRIPTION:
        return header.dialect != GP_TIFF_PLAIN &&
               entry->values == gp_tiff_find_description(&header.ifd).values;
    case TIFFTAG_XRESOLUTION:
    case TIFFTAG_YRESOLUTION:
        kept = imagej || header.dialect == GP_TIFF_OME;
        break;
    case TIFFTAG_COLORMAP:
    case GP_TIFF_IMAGEJ_SIZES:
    case GP_TIFF_IMAGEJ_DATA:
        kept = imagej;
        break;
    case GP_TIFF_NO_DATA:
        kept = tensor->desc.meaning.has_missing;
        break;
    default:
        for (int i = 0; i < GP_COUNT(geo_tags); i++)
            kept |= header.geo && entry->tag == geo_tags[i];
    }
    const gp_ifd_entry first = kept ? gp_ifd_find(&header.ifd, entry->tag) : (gp_ifd_entry){0};
    return kept && gp_ifd_same_values(entry, &first);
}
