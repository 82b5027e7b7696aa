/* Between a TIFF's tags and a tensor's resolution, EXIF, XMP and IPTC. A TIFF's native blob is the
 * Photoshop resources that stay true. */
#include "src/formats/tiff/internal.h"

#include "src/formats/exif.h"
#include "src/formats/metadata/iptc.h"
#include "src/formats/tiff/tags.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    gp_blob_name name;
    uint16_t tag, type;
} blob_tags[] = {{GP_BLOB_XMP, TIFFTAG_XMLPACKET, TIFF_BYTE},
                 {GP_BLOB_IPTC, TIFFTAG_RICHTIFFIPTC, TIFF_UNDEFINED},
                 {GP_BLOB_NATIVE, TIFFTAG_PHOTOSHOP, TIFF_BYTE}};

/* Programs that know no better write one pixel to the inch, or in ITK to the millimetre. */
gp_resolution gp_tiff_resolution(const gp_ifd *ifd) {
    const gp_resolution said = gp_exif_resolution(ifd);
    const bool is_default =
        said.unit == GP_PER_INCH && said.x == said.y && (fabs(said.x - 25.4) < 1e-5 || said.x == 1);
    return is_default ? (gp_resolution){0} : said;
}

static gp_span find_bytes(const gp_ifd *ifd, uint16_t tag) {
    const gp_ifd_entry entry = gp_ifd_find(ifd, tag);
    return (gp_span){entry.values, (size_t)entry.bytes};
}

static gp_span without_zeros_at_end(gp_span bytes) {
    while (bytes.size && !bytes.at[bytes.size - 1])
        bytes.size--;
    return bytes;
}

static int keep_resources(const gp_source *source, gp_span rest, gp_tensor *tensor, gp_error *err) {
    const gp_blob *iptc = &tensor->metadata[GP_BLOB_IPTC];
    int rc = GP_OK;
    for (gp_record resource; rc == GP_OK && gp_resource_next(&rest, &resource);) {
        const gp_span data = resource.data;
        const char *loss = NULL;
        if (resource.id == GP_RESOURCE_IPTC && !iptc->data) {
            rc = gp_blob_append(source->blobs, GP_BLOB_IPTC, data.at, data.size, tensor, err);
        } else if (resource.id == GP_RESOURCE_IPTC) {
            const size_t size = without_zeros_at_end(data).size;
            if (size > iptc->size || memcmp(data.at, iptc->data, size) != 0)
                loss = "its second IPTC";
        } else if (gp_resource_lasts(&resource, &loss)) {
            rc = gp_blob_append(source->blobs, GP_BLOB_NATIVE, resource.whole.at,
                                resource.whole.size, tensor, err);
        }
        if (loss)
            gp_omit(source->omissions, GP_OMITS_METADATA, "%s", loss);
    }
    if (!gp_is_padding(rest.at, rest.size))
        gp_omit(source->omissions, GP_OMITS_METADATA, "its damaged Photoshop resources");
    return rc;
}

/* The name of the program that wrote the file is not worth a block by itself. */
static bool says_something(const gp_tiff_table *table) {
    return table->count > (table->tags[0].id == TIFFTAG_SOFTWARE);
}

static int keep_exif(const gp_source *source, const gp_ifd *ifd, gp_tensor *tensor, gp_error *err) {
    gp_tiff_tail block = {0, *ifd->file.at == 'M', 4, .lost = source->omissions};
    int rc = gp_tiff_tail_open(&block, err);
    if (rc < 0)
        return rc;
    const char *header = block.big_endian ? "MM\0*\0\0\0" : "II*\0\0\0\0";
    gp_tiff_tail_put(&block, 0, (gp_span){(const uint8_t *)header, 8});
    const gp_span note = gp_tiff_fixed_note(ifd);
    if (note.size)
        gp_tiff_tail_put(&block, (uint64_t)(note.at - ifd->file.at), note);
    gp_tiff_table table = {0};
    gp_tiff_copy_tags(&block, ifd, &table);
    const uint64_t first = gp_tiff_put_table(&block, &table, 0);
    if ((rc = gp_tiff_tail_close(&block, err)) == GP_OK && says_something(&table)) {
        gp_put_number((uint8_t *)block.bytes + 4, first, 4, block.big_endian);
        rc = gp_exif_keep(source, (const uint8_t *)block.bytes, block.size, tensor, err);
    }
    free(block.bytes);
    return rc;
}

static bool is_blob_tag(uint16_t tag) {
    bool found = false;
    for (int i = 0; i < GP_COUNT(blob_tags); i++)
        found |= tag == blob_tags[i].tag;
    return found;
}

bool gp_tiff_keeps_tag(const gp_ifd *ifd, const gp_ifd_entry *entry, const gp_tensor *tensor) {
    if (!entry->values)
        return false;
    if (is_blob_tag(entry->tag) || entry->tag == TIFFTAG_EXIFIFD || entry->tag == TIFFTAG_GPSIFD) {
        const gp_ifd_entry taken = gp_ifd_find(ifd, entry->tag);
        return gp_ifd_same_values(entry, &taken);
    }
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    const gp_ifd block = gp_exif_directory(exif->data, exif->size);
    const gp_ifd_entry copy = gp_ifd_find(&block, entry->tag);
    return gp_ifd_same_values(entry, &copy);
}

static bool all_pages_have(const gp_tiff_directories *all, gp_range pages, gp_ifd_entry entry) {
    for (int64_t i = pages.begin + 1; entry.values && i < pages.end; i++) {
        const gp_ifd_entry own = gp_ifd_find(&all->list[i].ifd, entry.tag);
        if (all->list[i].in_tensor && !gp_ifd_same_values(&entry, &own))
            return false;
    }
    return true;
}

static bool pages_share_tags(const gp_tiff_directories *all, gp_range pages,
                             const gp_tensor *tensor) {
    const gp_ifd *first = &all->list[pages.begin].ifd;
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    const gp_ifd block = gp_exif_directory(exif->data, exif->size);
    bool shared = gp_length(pages) > 1;
    for (int i = 0; shared && i < GP_COUNT(blob_tags); i++)
        shared = all_pages_have(all, pages, gp_ifd_find(first, blob_tags[i].tag));
    for (int64_t i = 0; shared && i < block.entries; i++) {
        const uint16_t tag = gp_ifd_entry_at(&block, i).tag;
        shared = tag == TIFFTAG_SOFTWARE || all_pages_have(all, pages, gp_ifd_find(first, tag));
    }
    return shared;
}

int gp_tiff_keep_metadata(const gp_tiff *tiff, gp_range pages, const gp_source *source,
                          gp_tensor *tensor) {
    const gp_ifd *ifd = &tiff->directories.list[pages.begin].ifd;
    gp_error *err = tiff->err;
    /* A microscope's resolution measures the specimen, and resampling would make it false. */
    if (tiff->dialect != GP_TIFF_IMAGEJ && tiff->dialect != GP_TIFF_OME)
        tensor->desc.resolution = gp_tiff_resolution(ifd);
    const gp_span xmp = without_zeros_at_end(find_bytes(ifd, TIFFTAG_XMLPACKET));
    const gp_span iptc = find_bytes(ifd, TIFFTAG_RICHTIFFIPTC);
    int rc = gp_blob_append(source->blobs, GP_BLOB_XMP, xmp.at, xmp.size, tensor, err);
    if (rc == GP_OK && !gp_is_padding(iptc.at, iptc.size))
        rc = gp_blob_append(source->blobs, GP_BLOB_IPTC, iptc.at, iptc.size, tensor, err);
    if (rc < 0 ||
        (rc = keep_resources(source, find_bytes(ifd, TIFFTAG_PHOTOSHOP), tensor, err)) < 0 ||
        (rc = keep_exif(source, ifd, tensor, err)) < 0)
        return rc;
    tensor->tags_on_every_page = pages_share_tags(&tiff->directories, pages, tensor);
    return GP_OK;
}

static gp_ifd exif_of(const gp_tensor *tensor) {
    const gp_blob *exif = &tensor->metadata[GP_BLOB_EXIF];
    return gp_exif_directory(exif->data, exif->size);
}

bool gp_tiff_create(gp_tiff *tiff, const gp_tensor *tensor, bool bigtiff) {
    const gp_ifd exif = exif_of(tensor);
    const char mode[] = {'w', exif.offset && *exif.file.at == 'M' ? 'b' : 'l', bigtiff ? '8' : 0,
                         0};
    const gp_span note = gp_tiff_fixed_note(&exif);
    if (!gp_tiff_open(tiff, mode))
        return false;
    if (!note.size)
        return true;
    tiff->position = (size_t)(note.at - exif.file.at);
    return TIFFGetWriteProc(tiff->file)(tiff, (void *)note.at, (tmsize_t)note.size) >= 0;
}

static void gather_tags(gp_tiff_tail *tail, const gp_tensor *tensor, gp_tiff_table *table) {
    const gp_ifd exif = exif_of(tensor);
    gp_tiff_copy_tags(tail, &exif, table);
    for (int i = 0; i < GP_COUNT(blob_tags); i++) {
        const gp_blob *blob = &tensor->metadata[blob_tags[i].name];
        const gp_ifd_entry entry = {blob_tags[i].tag, blob_tags[i].type, .values = blob->data,
                                    .count = (int64_t)blob->size, .bytes = (int64_t)blob->size};
        gp_tiff_add_tag(tail, table, &entry);
    }
}

/* Beside a user's description, ImageJ's or OME's must come first, and tifffile's second. */
static void add_header(gp_tiff_tail *tail, const gp_tensor *tensor, gp_tiff_table *table) {
    const int rank = gp_tiff_header_of(tensor).dialect == GP_TIFF_SHAPED ? 1 : -1;
    const int first = table->count;
    gp_span rest = {0};
    for (gp_ifd_entry entry; gp_tiff_header_next_tag(tensor, &rest, &entry);)
        gp_tiff_add_tag(tail, table, &entry);
    for (int i = first; i < table->count; i++)
        table->tags[i].rank = rank;
}

/* Returns the offset of a table that has a page's own tags and the others. */
static uint64_t extend_page(gp_tiff_tail *tail, const gp_ifd *page, gp_tiff_table table,
                            uint64_t next) {
    for (int64_t i = 0; i < page->entries; i++) {
        const gp_ifd_entry entry = gp_ifd_entry_at(page, i);
        struct gp_tiff_tag *tag = &table.tags[table.count++];
        *tag = (struct gp_tiff_tag){entry.tag, entry.type, .count = (uint64_t)entry.count};
        memcpy(tag->field, entry.field, (size_t)tail->word);
    }
    return gp_tiff_put_table(tail, &table, next);
}

/* libtiff would convert the tags that it knows and refuse the rest. So new directories are added
 * after its file, and take the place of its own. */
int gp_tiff_put_with_metadata(gp_tiff *tiff, const gp_tensor *tensor, FILE *file) {
    const gp_span made = {tiff->bytes, tiff->size};
    const bool big_endian = *made.at == 'M';
    const int word = made.at[2 + big_endian] == TIFF_VERSION_BIG ? 8 : 4;
    gp_tiff_tail tail = {made.size, big_endian, .word = word};
    int rc = gp_tiff_tail_open(&tail, tiff->err);
    if (rc < 0)
        return rc;
    gp_tiff_table added = {0};
    gather_tags(&tail, tensor, &added);
    const gp_ifd first = gp_ifd_first(made);
    gp_tiff_table with_header = added;
    add_header(&tail, tensor, &with_header);
    bool more = with_header.count > 0;
    for (gp_ifd page = first; more; page = gp_ifd_at(made, page.next)) {
        more = page.next && tensor->tags_on_every_page && added.count > 0;
        const uint64_t offset =
            extend_page(&tail, &page, page.offset == first.offset ? with_header : added,
                        more ? GP_TIFF_FOLLOWS : page.next);
        if (page.offset == first.offset)
            gp_put_number(tiff->bytes + word, offset, word, big_endian);
    }
    if ((rc = gp_tiff_tail_close(&tail, tiff->err)) == GP_OK) {
        fwrite(made.at, 1, made.size, file);
        fwrite(tail.bytes, 1, tail.size, file);
    }
    free(tail.bytes);
    return rc;
}
