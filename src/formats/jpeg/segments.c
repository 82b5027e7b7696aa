#include "src/formats/jpeg/segments.h"

#include "src/formats/exif.h"

enum { TEM = 0x01, RST0 = 0xd0, SOI = 0xd8, EOI, SOS, APP0 = 0xe0, APP15 = 0xef, COM = 0xfe };

typedef struct segment {
    int marker;
    const uint8_t *data;
    size_t size;
} segment;

#define IS(found, code, prefix)                                                                    \
    ((found)->marker == (code) && GP_STARTS_WITH((found)->data, (found)->size, prefix))

/* Takes the next segment that has a length, passing over coded data. False at the picture's end,
 * where it leaves `*at`. A picture that lacks its end marker ends where another starts. */
static bool next_segment(const gp_source *source, size_t *at, segment *found) {
    const uint8_t *const end = source->bytes + source->size;
    const uint8_t *next = source->bytes + *at;
    while ((next = memchr(next, 0xff, (size_t)(end - next))) && ++next < end) {
        const int marker = *next;
        if (marker == SOI || marker == EOI) {
            *at = (size_t)(next - source->bytes + (marker == EOI ? 1 : -1));
            return false;
        }
        if (marker <= TEM || marker == 0xff || (marker >= RST0 && marker < SOI))
            continue;
        if (end - ++next < 2)
            break;
        const size_t length = (size_t)gp_clamp(gp_big(next, 2), 2, end - next);
        *found = (segment){marker, next + 2, length - 2};
        *at = (size_t)(next - source->bytes) + length;
        return true;
    }
    *at = source->size;
    return false;
}

/* 0xff is JPEG's own filler. */
static bool is_padding(const uint8_t *bytes, size_t size) {
    return gp_is_zeros_or(bytes, size, GP_PADDING "\xff");
}

static void omit_jfif(gp_omissions *omissions, const segment *jfif) {
    enum { UNIT = 7, ACROSS = 8, DOWN = 10, THUMBNAIL = 14 };
    if (jfif->size < DOWN + 2)
        return;
    const uint32_t across = gp_big(jfif->data + ACROSS, 2);
    if (across != gp_big(jfif->data + DOWN, 2) || (jfif->data[UNIT] && across > 1))
        gp_omit(omissions, GP_OMITS_METADATA, "its resolution");
    if (jfif->size > THUMBNAIL &&
        (jfif->data[THUMBNAIL - 1] || !is_padding(jfif->data + THUMBNAIL, jfif->size - THUMBNAIL)))
        gp_omit(omissions, GP_OMITS_METADATA, "its thumbnail");
}

/* These programs sign every file in a comment, with at most a version and a quality after. */
static bool names_its_writer(const segment *found) {
    return (IS(found, COM, "Lavc") && found->size <= 16) ||
           (IS(found, COM, "Created with GIMP") && found->size <= 18) ||
           (IS(found, COM, "CREATOR: gd-jpeg") && found->size <= 64);
}

static const char *name_metadata(const segment *found) {
    if (found->marker == COM)
        return "its comment";
    if (IS(found, APP0, "JFXX\0"))
        return "its thumbnail";
    if (IS(found, APP0 + 1, "http://ns.adobe.com/"))
        return "its XMP";
    if (IS(found, APP0 + 2, "ICC_PROFILE\0"))
        return "its colour profile";
    if (IS(found, APP0 + 2, "MPF\0"))
        return "its index of pictures";
    if (IS(found, APP0 + 13, "Photoshop "))
        return "its IPTC or Photoshop data";
    return NULL;
}

/* libjpeg reads the segments before the first scan, and of those we use the first EXIF. */
typedef struct progress {
    bool scanned, has_exif;
} progress;

static void omit_segment(gp_omissions *omissions, const segment *found, progress *seen,
                         const gp_tensor *tensor) {
    seen->scanned |= found->marker == SOS;
    if ((found->marker != COM && (found->marker < APP0 || found->marker > APP15)) ||
        is_padding(found->data, found->size) || names_its_writer(found) ||
        (IS(found, APP0 + 14, "Adobe") && found->size <= 12) ||
        (IS(found, APP0 + 2, "ICC_PROFILE\0") && tensor->metadata[GP_BLOB_ICC].data &&
         !seen->scanned))
        return;
    const char *name = name_metadata(found);
    if (name) {
        gp_omit(omissions, GP_OMITS_METADATA, "%s", name);
    } else if (IS(found, APP0, "JFIF\0")) {
        omit_jfif(omissions, found);
    } else if (IS(found, APP0 + 1, GP_EXIF_PREFIX)) {
        gp_exif_omit(omissions, found->data, found->size, !seen->scanned && !seen->has_exif);
        seen->has_exif = true;
    } else if (IS(found, APP0 + 1, "FLIR\0")) {
        gp_omit(omissions, GP_OMITS_DATA, "its thermal picture");
    } else {
        gp_omit(omissions, GP_OMITS_METADATA, "its APP%d segment", found->marker - APP0);
    }
}

/* By the names that ISO 21496-1, Ultra HDR and Apple give to a gain map's own metadata. */
static bool marks_gain_map(const segment *found) {
    const gp_span xmp = {found->data, found->marker == APP0 + 1 ? found->size : 0};
    return IS(found, APP0 + 2, "urn:iso:std:iso:ts:21496:") || gp_span_find(xmp, "hdr-gain-map") ||
           gp_span_find(xmp, "HDRGainMap");
}

/* The JPEGs that follow the first. They are found one after another, since editors often leave the
 * offsets in an MPF index stale. The index only leads across bytes of other kinds. */
typedef struct pictures {
    gp_members base;
    const gp_format *jpeg;
    size_t at;
    size_t mpf;     /* where the index's offsets count from */
    size_t entries; /* where the next of its entries is */
    size_t entries_end;
} pictures;

enum { MPF_PREFIX = 4, MPF_TAG_ENTRIES = 0xb002, MPF_ENTRY = 16, MPF_ENTRY_OFFSET = 8 };

static void read_index(pictures *later, const gp_source *source, const segment *found) {
    const uint8_t *tiff = found->data + MPF_PREFIX;
    const gp_ifd ifd = gp_exif_directory(tiff, found->size - MPF_PREFIX);
    const gp_ifd_entry entries = gp_ifd_find(&ifd, MPF_TAG_ENTRIES);
    if (!entries.field)
        return;
    later->mpf = (size_t)(tiff - source->bytes);
    later->entries = later->mpf + gp_number_at(entries.field, 4, entries.big_endian);
    later->entries_end = later->mpf + found->size - MPF_PREFIX;
}

static bool starts_picture(const pictures *later, const gp_source *source, size_t at) {
    return at < source->size && later->jpeg->sniff(source->bytes + at, source->size - at);
}

/* Moves past padding, and returns where the next picture starts, or the size of the file. */
static size_t find_picture(pictures *later, const gp_source *source) {
    for (; later->at < source->size && is_padding(source->bytes + later->at, 1); later->at++) {
        if (starts_picture(later, source, later->at))
            return later->at;
    }
    for (; later->entries + MPF_ENTRY <= later->entries_end; later->entries += MPF_ENTRY) {
        const size_t start =
            later->mpf + gp_number_at(source->bytes + later->entries + MPF_ENTRY_OFFSET, 4,
                                      source->bytes[later->mpf] == 'M');
        if (start > later->at && starts_picture(later, source, start))
            return start;
    }
    return source->size;
}

/* Moves from a picture's start to its end, and returns whether it is a gain map. */
static bool pass_picture(const gp_source *source, size_t *at) {
    bool gain_map = false;
    *at += 2;
    for (segment found; next_segment(source, at, &found);)
        gain_map |= marks_gain_map(&found);
    return gain_map;
}

static int next(gp_members *members, const gp_source *source, gp_tensor *tensor, gp_error *err) {
    pictures *later = (pictures *)members;
    const size_t start = later->at = find_picture(later, source);
    if (start == source->size)
        return GP_NO_MORE_MEMBERS;
    pass_picture(source, &later->at);
    const gp_source picture = {source->bytes + start, later->at - start, .samples = source->samples,
                               .blobs = source->blobs, .omissions = source->omissions};
    return later->jpeg->read(&picture, tensor, err);
}

/* Returns whether there is a later picture. */
static bool omit_later(const gp_source *source, pictures later) {
    size_t gain_maps = 0;
    size_t others = 0;
    for (;;) {
        const size_t start = find_picture(&later, source);
        gp_omit_trailing(&(gp_source){source->bytes, start, .omissions = source->omissions},
                         (int64_t)later.at);
        if (start == source->size)
            break;
        later.at = start;
        ++*(pass_picture(source, &later.at) ? &gain_maps : &others);
    }
    if (gain_maps)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "its gain map");
    if (others)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "%zu later picture%s", others,
                others > 1 ? "s" : "");
    return gain_maps || others;
}

int gp_jpeg_survey(const gp_format *jpeg, const gp_source *source, const gp_tensor *tensor,
                   gp_error *err) {
    if (!source->omissions && !source->members)
        return GP_OK;
    pictures later = {.base.next = next, .jpeg = jpeg, .at = 2};
    progress seen = {0};
    for (segment found; next_segment(source, &later.at, &found);) {
        omit_segment(source->omissions, &found, &seen, tensor);
        if (IS(&found, APP0 + 2, "MPF\0") && !later.mpf)
            read_index(&later, source, &found);
    }
    return omit_later(source, later) ? gp_members_offer(source, &later.base, sizeof later, err)
                                     : GP_OK;
}
