#include "src/formats/tiff/directories.h"

#include "kernels/base/size.h"

#include <search.h>
#include <stdlib.h>
#include <tiffio.h>

gp_tiff_extents gp_tiff_find_extents(const gp_ifd *ifd) {
    const bool tiled = gp_ifd_find(ifd, TIFFTAG_TILEOFFSETS).tag;
    return (gp_tiff_extents){
        gp_ifd_find(ifd, tiled ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS),
        gp_ifd_find(ifd, tiled ? TIFFTAG_TILEBYTECOUNTS : TIFFTAG_STRIPBYTECOUNTS)};
}

static int compare_addresses(const void *a, const void *b) {
    return (a > b) - (a < b);
}

static bool is_listed(const gp_tiff_directories *all, uint64_t offset) {
    return offset < all->file.size && tfind(all->file.at + offset, &all->seen, compare_addresses);
}

/* Returns whether the directory is whole, or a failure. Directories that together are larger than
 * the file overlap, and walking them could take very long. */
static int append(gp_tiff_directories *all, gp_ifd ifd, gp_tiff_role role, gp_error *err) {
    if (ifd.end > all->file.size || ifd.end - ifd.offset > all->file.size - all->listed_bytes)
        return false;
    if ((all->count & (all->count - 1)) == 0) { /* the list is full at each power of two */
        gp_tiff_directory *larger = realloc(all->list, (2 * all->count + 1) * sizeof *larger);
        if (!larger)
            return GP_FAIL_MEMORY(err);
        all->list = larger;
    }
    if (!tsearch(all->file.at + ifd.offset, &all->seen, compare_addresses))
        return GP_FAIL_MEMORY(err);
    all->list[all->count++] = (gp_tiff_directory){ifd, role, .planes = 1};
    all->listed_bytes += ifd.end - ifd.offset;
    return true;
}

int gp_tiff_list_chain(gp_tiff_directories *all, gp_error *err) {
    for (gp_ifd ifd = gp_ifd_first(all->file);; ifd = gp_ifd_at(all->file, ifd.next)) {
        const int rc = is_listed(all, ifd.offset) ? false : append(all, ifd, GP_TIFF_PAGE, err);
        if (rc < 0)
            return rc;
        if (!rc)
            return GP_FAIL(err, GP_EDATA, "the TIFF is cut short or damaged at its directory %lld",
                           (long long)all->count + 1);
        gp_tiff_directory *last = &all->list[all->chained++];
        const gp_ifd_entry type = gp_ifd_find(&ifd, TIFFTAG_SUBFILETYPE);
        const gp_ifd_entry old_type = gp_ifd_find(&ifd, TIFFTAG_OSUBFILETYPE);
        if (gp_ifd_integer(&type, 0) & FILETYPE_MASK)
            last->role = GP_TIFF_MASK;
        else if (gp_ifd_integer(&type, 0) & FILETYPE_REDUCEDIMAGE ||
                 gp_ifd_integer(&old_type, 0) == OFILETYPE_REDUCEDIMAGE)
            last->role = GP_TIFF_REDUCED;
        if (!ifd.next)
            return GP_OK;
    }
}

/* Writers list their SubIFDs in the tag, or chain them, or do both. */
static int list_targets(gp_tiff_directories *all, const gp_ifd_entry *entry, gp_error *err) {
    const gp_tiff_role role = entry->tag == TIFFTAG_SUBIFD ? GP_TIFF_SUBIFD : GP_TIFF_TAGS;
    bool whole = entry->values;
    for (int64_t i = 0; i < entry->count; i++) {
        uint64_t offset = gp_ifd_integer(entry, i);
        while (offset && !is_listed(all, offset)) {
            const gp_ifd ifd = gp_ifd_at(all->file, offset);
            const int rc = append(all, ifd, role, err);
            if (rc < 0)
                return rc;
            whole = whole && rc;
            if (!rc || role == GP_TIFF_TAGS)
                break;
            offset = ifd.next;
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
            const gp_ifd_entry entry = gp_ifd_find(&all->list[i].ifd, tags[t]);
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

bool gp_tiff_pages_share(const gp_tiff_directories *all, uint16_t tag) {
    gp_ifd_entry first = {0};
    for (int64_t i = 0, pages = 0; i < all->chained; i++) {
        if (all->list[i].role != GP_TIFF_PAGE)
            continue;
        const gp_ifd_entry entry = gp_ifd_find(&all->list[i].ifd, tag);
        if (pages++ == 0)
            first = entry;
        if (!gp_ifd_same_values(&first, &entry))
            return false;
    }
    return true;
}

static void reach(gp_span file, uint64_t offset, uint64_t bytes, uint64_t *end) {
    const uint64_t reached =
        offset <= file.size && bytes <= file.size - offset ? offset + bytes : file.size;
    *end = reached > *end ? reached : *end;
}

/* tifffile follows each directory with its long values, even where it points to an earlier copy. */
static void reach_tags(const gp_ifd *ifd, uint64_t *end) {
    const gp_span file = ifd->file;
    uint64_t copy = ifd->end;
    for (int64_t i = 0; i < ifd->entries; i++) {
        const gp_ifd_entry entry = gp_ifd_entry_at(ifd, i);
        if (!entry.values || entry.values == entry.field)
            continue;
        reach(file, entry.values - file.at, entry.bytes, end);
        const uint64_t even = copy + copy % 2;
        if (even + entry.bytes <= file.size && !memcmp(file.at + even, entry.values, entry.bytes))
            copy = even + entry.bytes;
    }
    reach(file, copy, 0, end);
}

uint64_t gp_tiff_find_end(const gp_tiff_directories *all, uint64_t known_end) {
    uint64_t end = known_end;
    for (const gp_tiff_directory *at = all->list; at < all->list + all->count; at++) {
        reach_tags(&at->ifd, &end);
        const gp_tiff_extents blocks = gp_tiff_find_extents(&at->ifd);
        for (int64_t i = 0; i < blocks.offsets.count; i++)
            reach(all->file, gp_ifd_integer(&blocks.offsets, i),
                  blocks.sizes.count ? gp_ifd_integer(&blocks.sizes, i) : UINT64_MAX, &end);
    }
    /* A cloud-optimised GeoTIFF repeats the last four bytes of each tile. */
    const uint8_t *rest = all->file.at + end;
    return all->file.size - end == 4 && memcmp(rest - 4, rest, 4) == 0 ? all->file.size : end;
}
