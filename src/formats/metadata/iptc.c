#include "src/formats/metadata/iptc.h"

static bool take_record(gp_span *rest, gp_span after_header, size_t size, gp_record *record) {
    if (size > after_header.size)
        return false;
    record->data = gp_take(&after_header, size);
    record->whole = gp_take(rest, rest->size - after_header.size);
    return true;
}

bool gp_iptc_next(gp_span *rest, gp_record *set) {
    enum { MARKER = 0x1c, HEADER = 5, EXTENDED = 0x8000 };
    gp_span from = *rest;
    if (from.size < HEADER || gp_take_big(&from, 1) != MARKER)
        return false;
    set->id = (int)gp_take_big(&from, 2);
    size_t size = gp_take_big(&from, 2);
    if (size >= EXTENDED) {
        if (size - EXTENDED > 4 || size - EXTENDED > from.size)
            return false;
        size = gp_take_big(&from, (int)size - EXTENDED);
    }
    return take_record(rest, from, size, set);
}

bool gp_resource_next(gp_span *rest, gp_record *resource) {
    enum { LEAST = 12 };
    gp_span from = *rest;
    /* ImageReady, PhotoDeluxe, Lightroom and DCS files number their own resources. */
    static const char signatures[] = "8BIM MeSa PHUT AgHg DCSR";
    const char *own = from.size < LEAST ? NULL : memmem(signatures, sizeof signatures, from.at, 4);
    if (!own)
        return false;
    gp_take(&from, 4);
    resource->id = (int)gp_take_big(&from, 2) * (own == signatures);
    gp_take(&from, gp_take_big(&from, 1) | 1); /* Its name is padded to an even length. */
    if (from.size < 4)
        return false;
    const size_t size = gp_take_big(&from, 4);
    if (!take_record(rest, from, size, resource))
        return false;
    resource->whole.size += gp_take(rest, size % 2).size;
    return true;
}

bool gp_iptc_is_preview(const gp_record *set) {
    return set->id >= GP_IPTC_ID(2, 200) && set->id <= GP_IPTC_ID(2, 202);
}

bool gp_resource_lasts(const gp_record *resource, const char **loss) {
    enum { RESOLUTION = 0x3ed, OLD_THUMBNAIL = 0x409, THUMBNAIL = 0x40c, PROFILE = 0x40f };
    enum { FIRST_EXIF = 0x422, XMP = 0x424, FIRST_PATH = 2000, CLIPPING_PATH = 2999 };
    const int id = resource->id;
    const gp_span data = resource->data;
    /* A path would no longer fit after a crop or a turn, and nothing updates a second copy of the
     * profile, the EXIF or the XMP. */
    *loss = id >= FIRST_PATH && id <= CLIPPING_PATH            ? "its Photoshop paths"
            : id == PROFILE || (id >= FIRST_EXIF && id <= XMP) ? "its Photoshop data"
                                                               : NULL;
    /* The file's own resolution stands in for one that a turn would make wrong. */
    const bool oblong = id == RESOLUTION && data.size >= 12 && memcmp(data.at, data.at + 8, 4) != 0;
    return !*loss && !oblong && id != OLD_THUMBNAIL && id != THUMBNAIL;
}
