#include "src/formats/tiff/directories.h"

#include "kernels/base/size.h"
#include "src/formats/bytes.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <tiffio.h>

static uint64_t wide_number_at(const uint8_t *at, int bytes, bool big_endian) {
    if (bytes <= 4)
        return gp_number_at(at, bytes, big_endian);
    return (uint64_t)gp_number_at(at + (big_endian ? 0 : 4), 4, big_endian) << 32 |
           gp_number_at(at + (big_endian ? 4 : 0), 4, big_endian);
}

static uint64_t number_at(const gp_tiff_directories *all, uint64_t offset, int bytes) {
    return wide_number_at(all->bytes + offset, bytes, all->bytes[0] == 'M');
}

static int offset_bytes(const gp_tiff_directories *all) {
    return number_at(all, 2, 2) == TIFF_VERSION_BIG ? 8 : 4;
}

/* Of the number of entries, with which a directory starts. */
static int count_bytes(const gp_tiff_directories *all) {
    return offset_bytes(all) == 8 ? 8 : 2;
}

/* The offset of the next directory lies where an entry after the last would. */
static uint64_t entry_offset(const gp_tiff_directories *all, uint64_t directory, uint64_t index) {
    return directory + count_bytes(all) + index * (4 + 2 * offset_bytes(all));
}

static bool holds(const gp_tiff_directories *all, uint64_t offset, uint64_t bytes) {
    return offset <= all->size && bytes <= all->size - offset;
}

gp_tiff_entry gp_tiff_entry_at(const gp_tiff_directories *all, const gp_tiff_directory *directory,
                               int64_t index) {
    const int word = offset_bytes(all);
    const uint64_t at = entry_offset(all, directory->offset, index);
    gp_tiff_entry entry = {.tag = (uint16_t)number_at(all, at, 2),
                           .type = (uint16_t)number_at(all, at + 2, 2),
                           .big_endian = all->bytes[0] == 'M'};
    const uint64_t count = number_at(all, at + 4, word);
    const uint64_t bytes = count * TIFFDataWidth(entry.type);
    const uint64_t field = at + 4 + word;
    const uint64_t offset = bytes > (uint64_t)word ? number_at(all, field, word) : field;
    if (count <= all->size && (bytes || !count) && holds(all, offset, bytes)) {
        entry.values = all->bytes + offset;
        entry.count = (int64_t)count;
        entry.bytes = (int64_t)bytes;
    }
    return entry;
}

gp_tiff_entry gp_tiff_find(const gp_tiff_directories *all, const gp_tiff_directory *directory,
                           uint16_t tag) {
    for (int64_t i = 0; i < directory->entries; i++) {
        if (number_at(all, entry_offset(all, directory->offset, i), 2) == tag)
            return gp_tiff_entry_at(all, directory, i);
    }
    return (gp_tiff_entry){0};
}

uint64_t gp_tiff_integer(const gp_tiff_entry *entry, int64_t index) {
    const int width = TIFFDataWidth(entry->type);
    return entry->values && index < entry->count
               ? wide_number_at(entry->values + index * width, width, entry->big_endian)
               : 0;
}

double gp_tiff_number(const gp_tiff_entry *entry) {
    if (entry->type != TIFF_RATIONAL || !entry->count)
        return (double)gp_tiff_integer(entry, 0);
    const uint32_t divisor = gp_number_at(entry->values + 4, 4, entry->big_endian);
    return divisor ? (double)gp_number_at(entry->values, 4, entry->big_endian) / divisor : 0;
}

gp_tiff_extents gp_tiff_find_extents(const gp_tiff_directories *all,
                                     const gp_tiff_directory *directory) {
    const bool tiled = gp_tiff_find(all, directory, TIFFTAG_TILEOFFSETS).tag;
    return (gp_tiff_extents){
        gp_tiff_find(all, directory, tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS),
        gp_tiff_find(all, directory, tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS)};
}

static int compare_addresses(const void *a, const void *b) {
    return (a > b) - (a < b);
}

static bool is_listed(const gp_tiff_directories *all, uint64_t offset) {
    return offset < all->size && tfind(all->bytes + offset, &all->seen, compare_addresses);
}

/* Returns whether a whole directory lies there, or a failure. Directories that together are larger
 * than the file overlap, and walking them could take very long. */
static int append(gp_tiff_directories *all, uint64_t offset, gp_tiff_role role, uint64_t *next,
                  gp_error *err) {
    if (offset < 8 || !holds(all, offset, count_bytes(all)))
        return false;
    const uint64_t entries = number_at(all, offset, count_bytes(all));
    const uint64_t link = entry_offset(all, offset, entries);
    if (entries > UINT16_MAX || !holds(all, link, offset_bytes(all)) ||
        link - offset > all->size - all->listed_bytes)
        return false;
    if ((all->count & (all->count - 1)) == 0) { /* the list is full at each power of two */
        gp_tiff_directory *larger = realloc(all->list, (2 * all->count + 1) * sizeof *larger);
        if (!larger)
            return GP_FAIL_MEMORY(err);
        all->list = larger;
    }
    if (!tsearch(all->bytes + offset, &all->seen, compare_addresses))
        return GP_FAIL_MEMORY(err);
    all->list[all->count++] = (gp_tiff_directory){offset, (int64_t)entries, role, .planes = 1};
    all->listed_bytes += link - offset;
    *next = number_at(all, link, offset_bytes(all));
    return true;
}

int gp_tiff_list_chain(gp_tiff_directories *all, gp_error *err) {
    const int word = offset_bytes(all);
    uint64_t offset = holds(all, word, word) ? number_at(all, word, word) : 0;
    do {
        const int rc =
            is_listed(all, offset) ? false : append(all, offset, GP_TIFF_PAGE, &offset, err);
        if (rc < 0)
            return rc;
        if (!rc)
            return GP_FAIL(err, GP_EDATA, "the TIFF is cut short or damaged at its directory %lld",
                           (long long)all->count + 1);
        gp_tiff_directory *last = &all->list[all->chained++];
        const gp_tiff_entry type = gp_tiff_find(all, last, TIFFTAG_SUBFILETYPE);
        const gp_tiff_entry old_type = gp_tiff_find(all, last, TIFFTAG_OSUBFILETYPE);
        if (gp_tiff_integer(&type, 0) & FILETYPE_MASK)
            last->role = GP_TIFF_MASK;
        else if (gp_tiff_integer(&type, 0) & FILETYPE_REDUCEDIMAGE ||
                 gp_tiff_integer(&old_type, 0) == OFILETYPE_REDUCEDIMAGE)
            last->role = GP_TIFF_REDUCED;
    } while (offset);
    return GP_OK;
}

/* Writers list their SubIFDs in the tag, or chain them, or do both. */
static int list_targets(gp_tiff_directories *all, const gp_tiff_entry *entry, gp_error *err) {
    const gp_tiff_role role = entry->tag == TIFFTAG_SUBIFD ? GP_TIFF_SUBIFD : GP_TIFF_TAGS;
    bool whole = entry->values;
    for (int64_t i = 0; i < entry->count; i++) {
        uint64_t offset = gp_tiff_integer(entry, i);
        while (offset && !is_listed(all, offset)) {
            const int rc = append(all, offset, role, &offset, err);
            if (rc < 0)
                return rc;
            whole = whole && rc;
            if (!rc || role == GP_TIFF_TAGS)
                break;
        }
    }
    all->has_damaged_subifd |= role == GP_TIFF_SUBIFD && !whole;
    return GP_OK;
}

int gp_tiff_list_children(gp_tiff_directories *all, gp_error *err) {
    enum { INTEROPERABILITY = 40965 };
    static const uint16_t tags[] = {TIFFTAG_SUBIFD, TIFFTAG_EXIFIFD, TIFFTAG_GPSIFD,
                                    TIFFTAG_GLOBALPARAMETERSIFD, INTEROPERABILITY};
    int rc = GP_OK;
    for (int64_t i = 0; i < all->count; i++) {
        for (int t = 0; t < GP_COUNT(tags) && rc == GP_OK; t++) {
            const gp_tiff_entry entry = gp_tiff_find(all, &all->list[i], tags[t]);
            rc = entry.tag ? list_targets(all, &entry, err) : GP_OK;
        }
    }
    return rc;
}

static void keep_key(void *key) {
}

void gp_tiff_directories_free(gp_tiff_directories *all) {
    tdestroy(all->seen, keep_key);
    free(all->list);
}

bool gp_tiff_is_blank(const uint8_t *bytes, uint64_t size) {
    while (size && strchr(" \t\r\n", bytes[size - 1])) /* which also finds the zero */
        size--;
    return size == 0;
}

static void reach(const gp_tiff_directories *all, uint64_t offset, uint64_t bytes, uint64_t *end) {
    const uint64_t reached = holds(all, offset, bytes) ? offset + bytes : all->size;
    *end = reached > *end ? reached : *end;
}

/* tifffile follows each directory with its long values, even where it points to an earlier copy. */
static void reach_tags(const gp_tiff_directories *all, const gp_tiff_directory *directory,
                       uint64_t *end) {
    uint64_t copy = entry_offset(all, directory->offset, directory->entries) + offset_bytes(all);
    for (int64_t i = 0; i < directory->entries; i++) {
        const gp_tiff_entry entry = gp_tiff_entry_at(all, directory, i);
        if (!entry.values || entry.bytes <= offset_bytes(all))
            continue;
        reach(all, entry.values - all->bytes, entry.bytes, end);
        const uint64_t even = copy + copy % 2;
        if (holds(all, even, entry.bytes) && !memcmp(all->bytes + even, entry.values, entry.bytes))
            copy = even + entry.bytes;
    }
    reach(all, copy, 0, end);
}

uint64_t gp_tiff_trailing_bytes(const gp_tiff_directories *all, uint64_t known_end) {
    uint64_t end = known_end;
    for (const gp_tiff_directory *at = all->list; at < all->list + all->count; at++) {
        reach_tags(all, at, &end);
        const gp_tiff_extents blocks = gp_tiff_find_extents(all, at);
        for (int64_t i = 0; i < blocks.offsets.count; i++)
            reach(all, gp_tiff_integer(&blocks.offsets, i),
                  blocks.sizes.count ? gp_tiff_integer(&blocks.sizes, i) : UINT64_MAX, &end);
    }
    const uint8_t *rest = all->bytes + end;
    const uint64_t size = all->size - end;
    /* A cloud-optimised GeoTIFF repeats the last four bytes of each tile. */
    const bool repeats = size == 4 && memcmp(rest - 4, rest, 4) == 0;
    return repeats || gp_tiff_is_blank(rest, size) ? 0 : size;
}
