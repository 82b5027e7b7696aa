/* Stacks with one directory. ImageJ beyond 4 GB, tifffile, MetaMorph and NIH Image describe only
 * the first plane, store the others straight after it, and say elsewhere how many there are. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"

#include <ctype.h>

enum { TAG_STK_PLANES = 33629, TAG_NIH_HEADER = 43314, NIH_SLICES = 260 };

static gp_span text_of(const gp_ifd_entry *entry) {
    return (gp_span){entry->values, (size_t)entry->bytes};
}

/* These two move the span past the word, if it starts with that or has it. */
static bool skip(gp_span *text, const char *word) {
    const size_t length = strlen(word);
    return text->at && text->size >= length && !memcmp(text->at, word, length) &&
           gp_take(text, length).size;
}

static bool skip_to(gp_span *text, const char *word) {
    const uint8_t *found = gp_span_find(*text, word);
    return found && gp_take(text, (size_t)(found - text->at) + strlen(word)).size;
}

static int64_t take_number(gp_span *text) {
    int64_t number = 0;
    while (text->size && isdigit(*text->at) && number < INT64_MAX / 16)
        number = number * 10 + (gp_take_big(text, 1) - '0');
    return number;
}

/* Multiplies numbers between commas. Returns 0 if it overflows. */
static int64_t take_product(gp_span *text) {
    int64_t product = 1;
    do {
        skip(text, " ");
        if (!gp_size_mul(product, take_number(text), &product))
            return 0;
    } while (skip(text, ","));
    return product;
}

bool gp_tiff_is_only_shape(const gp_ifd_entry *description, const gp_desc *desc) {
    gp_span text = text_of(description);
    bool same = skip(&text, "{\"shape\": [");
    for (int axis = 0; same && axis < desc->rank; axis++)
        same = take_number(&text) == desc->shape[axis] &&
               skip(&text, axis + 1 < desc->rank ? ", " : "]");
    skip(&text, ", \"truncated\": true");
    return same && skip(&text, "}") && gp_is_padding(text.at, text.size);
}

typedef struct promise {
    int64_t planes;
    bool one_directory; /* if not, each plane may have its own */
} promise;

static promise read_description(gp_span text, const gp_tiff_page *page) {
    gp_span rest = text;
    if (skip_to(&rest, "ImageJ=") || skip(&rest, "SCIFIO="))
        return (promise){.planes = skip_to(&rest, "\nimages=") ? take_number(&rest) : 0};
    bool shaped = skip(&rest, "shape=(");
    if (skip(&rest, "{")) {
        /* tifffile puts its shape after the user's own entries, which may hold others. */
        while (skip_to(&rest, "\"shape\": ["))
            shaped = true;
    }
    if (!shaped)
        return (promise){0};
    return (promise){take_product(&rest) / page->desc.shape[0] / page->desc.shape[1] /
                         page->samples,
                     skip_to(&text, "\"truncated\": true")};
}

static promise find_promise(const gp_ifd *ifd, const gp_tiff_page *page) {
    promise most = {0};
    for (int64_t i = 0; i < ifd->entries; i++) {
        const gp_ifd_entry entry = gp_ifd_entry_at(ifd, i);
        promise found = {0};
        if (entry.tag == TIFFTAG_IMAGEDESCRIPTION) /* there may be two */
            found = read_description(text_of(&entry), page);
        else if (entry.tag == TAG_STK_PLANES) /* with its values cut off, no count can be right */
            found = (promise){entry.values ? entry.count : INT64_MAX, true};
        else if (entry.tag == TAG_NIH_HEADER && entry.values &&
                 ifd->file.at + ifd->file.size - entry.values >= NIH_SLICES + 2)
            found.planes = (int64_t)gp_number_at(entry.values + NIH_SLICES, 2, entry.big_endian);
        most = found.planes > most.planes ? found : most;
    }
    return most;
}

/* Returns where so many planes would end, or 0 if they would not fit: a directory is in their way,
 * or the end of the file. */
static uint64_t end_of_planes(const gp_tiff *tiff, const gp_tiff_directory *directory,
                              const gp_tiff_page *page, int64_t planes) {
    const gp_tiff_directories *all = &tiff->directories;
    const uint64_t start = gp_ifd_integer(&page->extents.offsets, 0);
    uint64_t limit = all->file.size;
    for (const gp_tiff_directory *at = directory;
         at <= directory + 1 && at < all->list + all->chained; at++)
        limit = at->ifd.offset >= start && at->ifd.offset < limit ? at->ifd.offset : limit;
    const uint64_t bytes = gp_tiff_plain_bytes(tiff, page);
    return bytes && start < limit && (uint64_t)planes <= (limit - start) / bytes
               ? start + planes * bytes
               : 0;
}

int gp_tiff_count_planes(gp_tiff *tiff, int64_t index, const gp_tiff_page *page, int64_t pages,
                         const char **warning) {
    gp_tiff_directories *all = &tiff->directories;
    gp_tiff_directory *directory = &all->list[index];
    /* MetaMorph's tags point to tables that only it knows the sizes of. */
    if (gp_ifd_find(&directory->ifd, TAG_STK_PLANES).tag)
        tiff->planes_end = all->file.size;
    if (tiff->dialect == GP_TIFF_OME) /* Each of its planes has a directory. */
        return GP_OK;
    const promise said = find_promise(&directory->ifd, page);
    if (said.planes <= (said.one_directory ? 1 : pages))
        return GP_OK;
    const uint64_t end = end_of_planes(tiff, directory, page, said.planes);
    if (end && (said.one_directory || pages == 1)) {
        directory->planes = said.planes;
        tiff->planes_end = end > tiff->planes_end ? end : tiff->planes_end;
        return GP_OK;
    }
    /* Programs that copy some of a stack's pages also copy its description. Their files have no
     * bytes to spare, where a stack that was cut short has. */
    const uint64_t room_for_more = end_of_planes(tiff, directory, page, pages + 1);
    const int rc = gp_tiff_list_children(all, tiff->err);
    if (rc < 0)
        return rc;
    const uint64_t used = gp_tiff_find_end(all, 0);
    if (said.one_directory || room_for_more ||
        !gp_is_padding(tiff->bytes + used, tiff->size - used))
        return GP_FAIL(tiff->err, GP_EDATA,
                       "the TIFF is a stack whose later planes are cut short, compressed or "
                       "without their directories");
    *warning = "its description tells of more images than it has pages";
    return GP_OK;
}
