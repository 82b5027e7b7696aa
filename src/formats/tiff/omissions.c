/* What a TIFF holds that its tensor, written as a TIFF again, would not. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"

#include <inttypes.h>

enum { TAG_PHOTOSHOP_LAYERS = 37724 };

typedef struct tag_range {
    uint16_t first, last;
    const char *name; /* NULL for tags that only say how the samples are stored, or by what */
} tag_range;

static const tag_range known_tags[] = {
    {TIFFTAG_SUBFILETYPE, TIFFTAG_PHOTOMETRIC, NULL},
    {TIFFTAG_FILLORDER, TIFFTAG_FILLORDER, NULL},
    {TIFFTAG_STRIPOFFSETS, TIFFTAG_ORIENTATION, NULL},
    {TIFFTAG_SAMPLESPERPIXEL, TIFFTAG_STRIPBYTECOUNTS, NULL},
    {TIFFTAG_PLANARCONFIG, TIFFTAG_PLANARCONFIG, NULL},
    {TIFFTAG_FREEOFFSETS, TIFFTAG_GRAYRESPONSEUNIT, NULL},
    {TIFFTAG_T4OPTIONS, TIFFTAG_RESOLUTIONUNIT, NULL},
    {TIFFTAG_SOFTWARE, TIFFTAG_SOFTWARE, NULL},
    {TIFFTAG_PREDICTOR, TIFFTAG_PREDICTOR, NULL},
    {TIFFTAG_TILEWIDTH, TIFFTAG_TILEBYTECOUNTS, NULL},
    {TIFFTAG_SUBIFD, TIFFTAG_SUBIFD, NULL},
    {TIFFTAG_EXTRASAMPLES, TIFFTAG_SAMPLEFORMAT, NULL},
    {TIFFTAG_JPEGTABLES, TIFFTAG_JPEGTABLES, NULL},
    {TIFFTAG_JPEGPROC, TIFFTAG_YCBCRPOSITIONING, NULL},
    {TIFFTAG_MATTEING, TIFFTAG_TILEDEPTH, NULL},
    {TIFFTAG_DOCUMENTNAME, TIFFTAG_DOCUMENTNAME, "document name"},
    {TIFFTAG_IMAGEDESCRIPTION, TIFFTAG_IMAGEDESCRIPTION, "description"},
    {TIFFTAG_MAKE, TIFFTAG_MODEL, "camera or scanner's name"},
    {TIFFTAG_MINSAMPLEVALUE, TIFFTAG_MAXSAMPLEVALUE, "range of values"},
    {TIFFTAG_SMINSAMPLEVALUE, TIFFTAG_SMAXSAMPLEVALUE, "range of values"},
    {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION, "resolution"},
    {TIFFTAG_PAGENAME, TIFFTAG_PAGENAME, "page names"},
    {TIFFTAG_XPOSITION, TIFFTAG_YPOSITION, "position"},
    {TIFFTAG_PAGENUMBER, TIFFTAG_PAGENUMBER, "page numbers"},
    {TIFFTAG_TRANSFERFUNCTION, TIFFTAG_TRANSFERFUNCTION, "transfer function"},
    {TIFFTAG_DATETIME, TIFFTAG_DATETIME, "date"},
    {TIFFTAG_ARTIST, TIFFTAG_ARTIST, "artist"},
    {TIFFTAG_HOSTCOMPUTER, TIFFTAG_HOSTCOMPUTER, "host computer's name"},
    {TIFFTAG_WHITEPOINT, TIFFTAG_PRIMARYCHROMATICITIES, "chromaticities"},
    {TIFFTAG_COLORMAP, TIFFTAG_COLORMAP, "look-up table"},
    {TIFFTAG_INKSET, TIFFTAG_NUMBEROFINKS, "ink names"},
    {TIFFTAG_REFERENCEBLACKWHITE, TIFFTAG_REFERENCEBLACKWHITE, "reference black and white"},
    {TIFFTAG_XMLPACKET, TIFFTAG_XMLPACKET, "XMP"},
    {TIFFTAG_COPYRIGHT, TIFFTAG_COPYRIGHT, "copyright"},
    {TIFFTAG_RICHTIFFIPTC, TIFFTAG_RICHTIFFIPTC, "IPTC"},
    {TIFFTAG_PHOTOSHOP, TIFFTAG_PHOTOSHOP, "Photoshop resources"},
    {TIFFTAG_EXIFIFD, TIFFTAG_EXIFIFD, "EXIF"},
    {TIFFTAG_ICCPROFILE, TIFFTAG_ICCPROFILE, "colour profile"},
    {TIFFTAG_GPSIFD, TIFFTAG_GPSIFD, "GPS location"},
    {TAG_PHOTOSHOP_LAYERS, TAG_PHOTOSHOP_LAYERS, "Photoshop layers"},
    {33550, 33550, "GeoTIFF georeferencing"},
    {33922, 33922, "GeoTIFF georeferencing"},
    {34264, 34264, "GeoTIFF georeferencing"},
    {34735, 34737, "GeoTIFF georeferencing"},
    {50844, 50844, "GeoTIFF georeferencing"},
    {42112, 42112, "GDAL metadata"},
    {GP_TIFF_NO_DATA, GP_TIFF_NO_DATA, "no-data value"},
    {33628, 33631, "MetaMorph metadata"},
    {34412, 34412, "Zeiss LSM metadata"},
    {50838, 50839, "ImageJ metadata"},
    {51123, 51123, "Micro-Manager metadata"},
    {59932, 59932, NULL}, /* Windows' padding */
};

/* A directory, and what its tags are measured against. */
typedef struct context {
    const gp_tiff *tiff;
    const gp_tiff_directory *directory;
    const gp_ifd *first; /* the tensor's, which gave it its metadata */
    const gp_tensor *tensor;
    int64_t page; /* how many pages come before it */
} context;

static double number_of(const context *in, uint16_t tag) {
    return gp_ifd_number(gp_ifd_find(&in->directory->ifd, tag));
}

static bool keeps_resolution(const context *in) {
    const gp_resolution own = gp_tiff_resolution(&in->directory->ifd);
    const gp_resolution first = gp_tiff_resolution(in->first);
    return own.x == 0 || (in->tensor->desc.resolution.x > 0 && own.x == first.x &&
                          own.y == first.y && own.unit == first.unit);
}

/* tifffile gives the shape of the whole stack, or that of each page if it got them one by one. */
static bool is_written_shape(const gp_ifd_entry *entry, const gp_desc *desc) {
    const gp_desc page = gp_desc_image(desc->dtype, gp_desc_length(desc, 'h'),
                                       gp_desc_length(desc, 'w'), (int)gp_desc_length(desc, 'c'));
    return gp_tiff_is_only_shape(entry, desc) || gp_tiff_is_only_shape(entry, &page);
}

static bool adds_nothing(const context *in, const gp_ifd_entry *entry) {
    const bool is_text = entry->type == TIFF_ASCII || entry->type == TIFF_UNDEFINED;
    if (!entry->values)
        return false;
    if (!entry->count || (is_text && gp_is_padding(entry->values, entry->bytes)))
        return true;
    if (gp_tiff_header_keeps(in->tensor, entry))
        return true;
    if ((in->page == 0 || in->tensor->tags_on_every_page) &&
        gp_tiff_keeps_tag(in->first, entry, in->tensor))
        return true;
    const gp_blob *profile = &in->tensor->metadata[GP_BLOB_ICC];
    const double value = gp_ifd_number(*entry);
    switch (entry->tag) {
    case TIFFTAG_XRESOLUTION:
    case TIFFTAG_YRESOLUTION:
        return keeps_resolution(in);
    case TIFFTAG_IMAGEDESCRIPTION:
        return is_written_shape(entry, &in->tensor->desc);
    case TIFFTAG_PAGENUMBER:
        return value == (double)in->page;
    case TIFFTAG_MINSAMPLEVALUE:
    case TIFFTAG_XPOSITION:
    case TIFFTAG_YPOSITION:
    case TIFFTAG_BADFAXLINES:
    case TIFFTAG_CLEANFAXDATA:
    case TIFFTAG_CONSECUTIVEBADFAXLINES:
        return value == 0;
    case TIFFTAG_MAXSAMPLEVALUE:
        return value == (in->tensor->two_level ? 1 : gp_dtype_white(in->tensor->desc.dtype));
    case TIFFTAG_THRESHHOLDING:
    case TIFFTAG_INKSET:
        return value == 1;
    case TIFFTAG_NUMBEROFINKS:
        return value == 4;
    case TIFFTAG_COLORMAP: /* these two are then part of the encoding */
        return in->tensor->desc.meaning.labels ||
               (number_of(in, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_PALETTE &&
                in->tiff->dialect != GP_TIFF_IMAGEJ);
    case TIFFTAG_REFERENCEBLACKWHITE:
        return number_of(in, TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR;
    case TIFFTAG_ICCPROFILE:
        return profile->data && (size_t)entry->bytes == profile->size &&
               memcmp(entry->values, profile->data, profile->size) == 0;
    default:
        return false;
    }
}

static const char *refine_name(const gp_ifd_entry *entry, const char *name) {
    if (entry->tag != TIFFTAG_IMAGEDESCRIPTION)
        return name;
    static const char *const dialects[] = {[GP_TIFF_PLAIN] = "description",
                                           [GP_TIFF_IMAGEJ] = "ImageJ metadata",
                                           [GP_TIFF_OME] = "OME metadata",
                                           [GP_TIFF_SHAPED] = "tifffile shape and description"};
    return dialects[gp_tiff_dialect_of(*entry)];
}

static void omit_tag(const context *in, const gp_ifd_entry *entry, gp_omissions *omissions) {
    const tag_range *known = known_tags;
    const tag_range *end = known_tags + GP_COUNT(known_tags);
    while (known < end && (entry->tag < known->first || entry->tag > known->last))
        known++;
    if ((known < end && !known->name) || adds_nothing(in, entry))
        return;
    if (known == end)
        gp_omit(omissions, GP_OMITS_METADATA, "its TIFF tag %d", entry->tag);
    else
        gp_omit(omissions, entry->tag == TAG_PHOTOSHOP_LAYERS ? GP_OMITS_DATA : GP_OMITS_METADATA,
                "its %s%s", in->page > 0 ? "later pages' " : "", refine_name(entry, known->name));
}

/* Beside the one page that was asked for, the reader offers no others. */
static void omit_members(const gp_tiff *tiff, gp_omissions *omissions) {
    static const char *const names[GP_TIFF_TAGS][2] = {
        {"later page", "later pages"},
        {"thumbnail or pyramid level", "thumbnails or pyramid levels"},
        {"mask", "masks"},
        {"picture in a SubIFD", "pictures in SubIFDs"}};
    const gp_tiff_directories *all = &tiff->directories;
    const bool one = tiff->picture.one_frame;
    int64_t counts[GP_TIFF_TAGS + 1] = {0};
    for (const gp_tiff_directory *at = all->list; at < all->list + all->count; at++)
        counts[at->role] += !at->in_tensor ? at->planes : one ? at->planes - 1 : 0;
    for (int role = 0; role < GP_TIFF_TAGS; role++) {
        if (counts[role] && one && role == GP_TIFF_PAGE)
            gp_omit(omissions, GP_OMITS_DATA, "its other pages");
        else if (counts[role])
            gp_omit(omissions, one ? GP_OMITS_DATA : GP_OMITS_MEMBERS, "%" PRId64 " %s",
                    counts[role], names[role][counts[role] > 1]);
    }
}

void gp_tiff_omit_file(const gp_tiff *tiff, const gp_source *source, const gp_tensor *tensor) {
    gp_omissions *omissions = source->omissions;
    const gp_tiff_directories *all = &tiff->directories;
    omit_members(tiff, omissions);
    context in = {tiff, all->list, .tensor = tensor};
    for (; in.directory < all->list + all->count; in.directory++) {
        if (!in.directory->in_tensor) /* Its tags go with its picture. */
            continue;
        in.first = in.first ? in.first : &in.directory->ifd;
        for (int64_t i = 0; i < in.directory->ifd.entries; i++) {
            const gp_ifd_entry entry = gp_ifd_entry_at(&in.directory->ifd, i);
            omit_tag(&in, &entry, omissions);
        }
        if (tensor->metadata[GP_BLOB_ICC].data &&
            !gp_ifd_find(&in.directory->ifd, TIFFTAG_ICCPROFILE).tag)
            gp_omit(omissions, GP_OMITS_METADATA, "its later pages' lack of a colour profile");
        in.page++;
    }
    if (all->has_damaged_subifd)
        gp_omit(omissions, GP_OMITS_DATA, "a damaged SubIFD");
    gp_omit_trailing(source, (int64_t)gp_tiff_find_end(all, tiff->planes_end));
}

static const char *name_colours(const gp_tiff_page *page, const gp_desc *desc) {
    const int64_t channels = gp_desc_length(&page->desc, 'c');
    switch (page->photometric) {
    case PHOTOMETRIC_RGB:
        return NULL;
    case PHOTOMETRIC_MINISBLACK:
        return (channels == 3 || channels == 4) && !gp_tiff_has_bands(desc)
                   ? "the mark that its channels are not RGB"
                   : NULL;
    case PHOTOMETRIC_MINISWHITE:
        return gp_tiff_is_two_level(page) ? NULL : "its white-is-zero samples";
    case PHOTOMETRIC_PALETTE:
        return page->desc.meaning.labels ? NULL : "its palette";
    case PHOTOMETRIC_SEPARATED:
        return page->desc.meaning.model == GP_MODEL_CMYK ? NULL
               : page->colours == 4                      ? "its CMYK inks"
                                                         : "its inks";
    case PHOTOMETRIC_YCBCR:
        return gp_tiff_is_jpeg(page->compression) ? NULL : "its YCbCr colours";
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
        return "its Lab colours";
    default:
        return "its photometric interpretation";
    }
}

void gp_tiff_omit_page(const gp_tiff *tiff, const gp_tiff_page *page, const gp_tensor *tensor,
                       gp_omissions *omissions) {
    if (!omissions)
        return;
    const char *colours = name_colours(page, &tensor->desc);
    const bool becomes_rgb =
        (gp_tiff_is_cmyk(page) || gp_tiff_is_lab(page)) && page->desc.meaning.model == GP_MODEL_RGB;
    if (colours)
        gp_omit(omissions, becomes_rgb ? GP_OMITS_COLOUR_MODEL : GP_OMITS_ENCODING, "%s", colours);
    if (page->bits % 8 && !gp_tiff_is_two_level(page) && !page->desc.meaning.labels)
        gp_omit(omissions, GP_OMITS_ENCODING, "its %d-bit depth", page->bits);
    if (page->premultiplied)
        gp_omit(omissions, GP_OMITS_ENCODING, "its premultiplied alpha");
    if (page->alpha_at && !page->desc.meaning.alpha)
        gp_omit(omissions, GP_OMITS_ENCODING, "the mark that a channel is alpha");
    if (page->kept < page->samples)
        gp_omit(omissions, GP_OMITS_DATA, "its extra channels");
    if ((page->by_rgba && page->bits > 8) ||
        (!page->desc.meaning.labels && gp_tiff_has_deep_palette(tiff, page)))
        gp_omit(omissions, GP_OMITS_DATA, "its colours' bits beyond 8");
}
