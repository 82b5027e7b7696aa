#include "src/formats/jpeg/segments.h"

#include "src/formats/exif.h"
#include "src/formats/jpeg/markers.h"
#include "src/formats/metadata/xmp.h"

#include <tiff.h>

/* 0xff is JPEG's own filler. */
static bool is_padding(const uint8_t *bytes, size_t size) {
    return gp_is_zeros_or(bytes, size, GP_PADDING "\xff");
}

#define PREFIX(text) .prefix = (text), sizeof(text) - 1

static const struct {
    gp_segment_kind kind;
    int marker;
    const char *prefix;
    size_t prefix_bytes;
    size_t most_bytes; /* or 0 */
} kinds[] = {
    {GP_SEGMENT_JFIF, APP0, PREFIX("JFIF\0")},
    {GP_SEGMENT_IDLE, APP0, PREFIX("JFXX\0")},
    {GP_SEGMENT_EXIF, APP0 + 1, PREFIX(GP_EXIF_PREFIX)},
    {GP_SEGMENT_XMP, APP0 + 1, PREFIX(GP_XMP_PREFIX)},
    {GP_SEGMENT_MORE_XMP, APP0 + 1, PREFIX(GP_MORE_XMP_PREFIX)},
    {GP_SEGMENT_THERMAL, APP0 + 1, PREFIX("FLIR\0")},
    {GP_SEGMENT_ICC, APP0 + 2, PREFIX("ICC_PROFILE\0")},
    {GP_SEGMENT_MPF, APP0 + 2, PREFIX("MPF\0")},
    {GP_SEGMENT_GAIN_MAP, APP0 + 2, PREFIX("urn:iso:std:iso:ts:21496:")},
    {GP_SEGMENT_BOXES, APP0 + 11, PREFIX("JP")},
    {GP_SEGMENT_PHOTOSHOP, APP0 + 13, PREFIX(GP_PHOTOSHOP_PREFIX)},
    {GP_SEGMENT_IDLE, APP0 + 14, PREFIX("Adobe")},
    /* These programs sign every file in a comment, with at most a version and a quality after. */
    {GP_SEGMENT_IDLE, COM, PREFIX("Lavc"), 16},
    {GP_SEGMENT_IDLE, COM, PREFIX("Created with GIMP"), 18},
    {GP_SEGMENT_IDLE, COM, PREFIX("CREATOR: gd-jpeg"), 64},
    {GP_SEGMENT_COMMENT, COM, PREFIX("")},
};

static gp_jpeg_segment identify(int marker, gp_span data) {
    gp_jpeg_segment found = {marker, marker == SOS ? GP_SEGMENT_SCAN : GP_SEGMENT_IDLE, data, data};
    if ((marker != COM && (marker < APP0 || marker > APP15)) || is_padding(data.at, data.size))
        return found;
    found.kind = GP_SEGMENT_UNKNOWN;
    for (int i = 0; i < GP_COUNT(kinds) && found.kind == GP_SEGMENT_UNKNOWN; i++) {
        if (marker == kinds[i].marker && data.size >= kinds[i].prefix_bytes &&
            memcmp(data.at, kinds[i].prefix, kinds[i].prefix_bytes) == 0 &&
            (!kinds[i].most_bytes || data.size <= kinds[i].most_bytes)) {
            found.kind = kinds[i].kind;
            gp_take(&found.body, kinds[i].prefix_bytes);
        }
    }
    return found;
}

bool gp_jpeg_next_segment(const gp_source *source, size_t *at, gp_jpeg_segment *found) {
    const uint8_t *const end = source->bytes + source->size;
    const uint8_t *next = source->bytes + *at;
    for (const uint8_t *from = next;
         (next = memchr(next, 0xff, (size_t)(end - next))) && ++next < end; from = next) {
        gp_source_pass(source, (gp_range){from - source->bytes, next - source->bytes});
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
        *found = identify(marker, (gp_span){next + 2, length - 2});
        *at = (size_t)(next - source->bytes) + length;
        return true;
    }
    *at = source->size;
    return false;
}

/* Metadata is kept only from the segments before the first scan. */
static void omit_segment(gp_omissions *omissions, const gp_jpeg_segment *found, bool late,
                         const gp_tensor *tensor) {
    static const char *const names[GP_SEGMENT_UNKNOWN + 1] = {
        [GP_SEGMENT_EXIF] = "its EXIF",
        [GP_SEGMENT_XMP] = "its XMP",
        [GP_SEGMENT_MORE_XMP] = "its XMP",
        [GP_SEGMENT_ICC] = "its colour profile",
        [GP_SEGMENT_PHOTOSHOP] = "its IPTC or Photoshop data",
        [GP_SEGMENT_COMMENT] = "its comment"};
    const gp_segment_kind kind = found->kind;
    if (kind == GP_SEGMENT_THERMAL)
        gp_omit(omissions, GP_OMITS_DATA, "its thermal picture");
    else if (kind == GP_SEGMENT_BOXES || (late && kind == GP_SEGMENT_UNKNOWN))
        gp_omit(omissions, GP_OMITS_METADATA, "its APP%d segment", found->marker - APP0);
    else if (names[kind] &&
             (late || (kind == GP_SEGMENT_ICC && !tensor->metadata[GP_BLOB_ICC].data)))
        gp_omit(omissions, GP_OMITS_METADATA, "%s", names[kind]);
}

/* By the names that ISO 21496-1, Ultra HDR and Apple give to a gain map's own metadata. */
static bool marks_gain_map(const gp_jpeg_segment *found) {
    return found->kind == GP_SEGMENT_GAIN_MAP ||
           (found->kind == GP_SEGMENT_XMP &&
            (gp_span_find(found->body, "hdr-gain-map") || gp_span_find(found->body, "HDRGainMap")));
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
    gp_span index; /* all its entries, from the first picture's */
} pictures;

enum { MPF_TAG_ENTRIES = 0xb002, MPF_ENTRY = 16, MPF_ENTRY_OFFSET = 8 };

static void read_index(pictures *later, const gp_source *source, const gp_jpeg_segment *found) {
    const uint8_t *tiff = found->body.at;
    const gp_ifd ifd = gp_exif_directory(tiff, found->body.size);
    const gp_ifd_entry entries = gp_ifd_find(&ifd, MPF_TAG_ENTRIES);
    if (!entries.field)
        return;
    later->mpf = (size_t)(tiff - source->bytes);
    later->entries = later->mpf + gp_number_at(entries.field, 4, entries.big_endian);
    later->index = (gp_span){entries.values, (size_t)entries.bytes};
    later->entries_end = later->mpf + found->body.size;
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
    for (gp_jpeg_segment found; gp_jpeg_next_segment(source, at, &found);)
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

/* Cameras add a copy for a screen, which their index calls a large thumbnail. */
static bool is_preview(const pictures *later, const gp_source *source, size_t number) {
    enum { LARGE_THUMBNAIL = 1 };
    if ((number + 1) * MPF_ENTRY > later->index.size)
        return false;
    const uint64_t attributes =
        gp_number_at(later->index.at + number * MPF_ENTRY, 4, source->bytes[later->mpf] == 'M');
    return (attributes >> 16 & 0xff) == LARGE_THUMBNAIL;
}

/* Returns whether there is a later picture that is more than a preview. */
static bool omit_later(const gp_source *source, pictures later) {
    size_t gain_maps = 0;
    size_t others = 0;
    for (size_t number = 1;; number++) {
        const size_t start = find_picture(&later, source);
        gp_omit_trailing(&(gp_source){source->bytes, start, .omissions = source->omissions},
                         (int64_t)later.at);
        if (start == source->size)
            break;
        later.at = start;
        if (pass_picture(source, &later.at))
            gain_maps++;
        else
            others += !is_preview(&later, source, number);
    }
    if (gain_maps)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "its gain map");
    if (others)
        gp_omit(source->omissions, GP_OMITS_MEMBERS, "%zu later picture%s", others,
                others > 1 ? "s" : "");
    return gain_maps || others;
}

/* Cameras from before MPF put a preview after the picture, and its length in the maker note. Some
 * spoil its first byte, or leave a few stray bytes before it. This moves past such a preview. */
static void pass_makers_preview(const gp_source *source, const gp_tensor *tensor, size_t *at) {
    enum { MOST_GAP = 8 };
    gp_span rest = {source->bytes + *at, source->size - *at};
    while (rest.size && is_padding(rest.at, 1))
        gp_take(&rest, 1);
    rest.size = (size_t)gp_min((int64_t)rest.size, MOST_GAP);
    const uint8_t *start = gp_span_find(rest, "\xd8\xff");
    if (!start)
        return;
    const size_t second = (size_t)(start - source->bytes);
    size_t end = second - 1;
    if (pass_picture(source, &end) || end - second >= *at)
        return;
    const gp_span exif = gp_blob_span(tensor, GP_BLOB_EXIF);
    const gp_ifd first = gp_exif_directory(exif.at, exif.size);
    const gp_ifd photo = gp_exif_subdirectory(&first, TIFFTAG_EXIFIFD);
    const gp_ifd_entry note = gp_ifd_find(&photo, EXIFTAG_MAKERNOTE);
    uint8_t length[4];
    gp_put_number(length, end - second + 1, sizeof length, note.big_endian);
    if (note.values && memmem(note.values, (size_t)note.bytes, length, sizeof length))
        *at = end;
}

int gp_jpeg_survey(const gp_format *jpeg, const gp_source *source, const gp_tensor *tensor,
                   gp_error *err) {
    if (!source->omissions && !source->members)
        return GP_OK;
    pictures later = {.base.next = next, .jpeg = jpeg, .at = 2};
    bool late = false;
    for (gp_jpeg_segment found; gp_jpeg_next_segment(source, &later.at, &found);) {
        late |= found.kind == GP_SEGMENT_SCAN;
        omit_segment(source->omissions, &found, late, tensor);
        if (found.kind == GP_SEGMENT_MPF && !later.mpf)
            read_index(&later, source, &found);
    }
    if (!later.mpf)
        pass_makers_preview(source, tensor, &later.at);
    return omit_later(source, later) ? gp_members_offer(source, &later.base, sizeof later, err)
                                     : GP_OK;
}
