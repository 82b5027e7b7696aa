/* Reading TIFF, through libtiff. Pages that are all alike are a stack, unless one is picked. */
#include "src/formats/tiff/selection.h"

#include "kernels/base/size.h"

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "II*\0") || GP_STARTS_WITH(bytes, size, "MM\0*") ||
           GP_STARTS_WITH(bytes, size, "II+\0") || GP_STARTS_WITH(bytes, size, "MM\0+");
}

typedef struct reader {
    gp_members members;
    gp_tiff tiff;
    int64_t next;                   /* the first directory that may still be a member */
    const gp_ome_image *next_image; /* or NULL, unless the members are whole OME images */
} reader;

/* GDAL, ImageJ and OME take no notice of an orientation, and measure the pixels as they are stored.
 */
static int keep_header(const gp_source *source, const gp_tiff_selection *pages, int orientation,
                       gp_tensor *tensor, gp_error *err) {
    gp_source as_stored = *source;
    as_stored.picture.unturned |= tensor->desc.geometry.raster;
    gp_source_orient(&as_stored, tensor, orientation);
    gp_tiff_axes_describe(&pages->header.axes, tensor);
    tensor->named_axes |= pages->header.image == GP_TIFF_ALL_IMAGES;
    return gp_blob_append(source->blobs, GP_BLOB_TIFF, &pages->header, sizeof pages->header, tensor,
                          err);
}

static int start_tensor(gp_tiff *tiff, const gp_source *source, gp_tiff_selection *pages,
                        const gp_tiff_page *first, gp_tensor *tensor) {
    gp_tiff_pages found = gp_tiff_pages_of(tiff, pages, first);
    const gp_desc desc = gp_tiff_read_header(&found, &pages->header, pages->geometry);
    pages->header.inverted = first->inverted;
    if (!tensor->warning && !source->picture.one_frame)
        tensor->warning = found.warning;
    int rc = gp_source_check_limits(source, &desc, pages->least_bytes, tiff->err);
    if (rc < 0 || (rc = gp_source_allocate(source, &desc, tensor, tiff->err)) < 0)
        return rc;
    tensor->tiff_compression = pages->compression;
    tensor->lossy = gp_tiff_is_jpeg(pages->compression);
    tensor->two_level = gp_tiff_is_two_level(first);
    tensor->white_is_zero = tensor->two_level && first->photometric == PHOTOMETRIC_MINISWHITE;
    if ((desc.meaning.labels && (rc = gp_tiff_keep_palette(tiff, first, source, tensor)) < 0) ||
        (rc = gp_tiff_keep_metadata(tiff, (gp_range){pages->first, pages->end}, source, tensor)) <
            0 ||
        (rc = keep_header(source, pages, first->orientation, tensor, tiff->err)) < 0)
        return rc;
    uint32_t size = 0;
    const void *icc = NULL;
    TIFFGetField(tiff->file, TIFFTAG_ICCPROFILE, &size, &icc);
    return gp_source_keep_profile(source, icc, size, tensor, tiff->err);
}

static int read_pages(gp_tiff *tiff, const gp_source *source, gp_tiff_selection *pages,
                      gp_tensor *tensor) {
    int64_t done = 0;
    for (int64_t i = pages->first; i < pages->end; i++) {
        const gp_tiff_directory *directory = &tiff->directories.list[i];
        if (!gp_tiff_is_selected(tiff, pages, i))
            continue;
        gp_tiff_page page;
        int rc = gp_tiff_open_page(tiff, i, &page);
        if (rc < 0 ||
            (i == pages->first && (rc = start_tensor(tiff, source, pages, &page, tensor)) < 0))
            return rc;
        gp_tiff_omit_page(tiff, &page, tensor, source->omissions);
        if (page.kept < page.samples && !tensor->warning)
            tensor->warning = "it has extra channels, and only its colours and alpha are used";
        const int64_t end =
            source->header_only ? 0 : gp_min(directory->planes, pages->skipped + pages->planes);
        for (int64_t plane = pages->skipped; plane < end; plane++, done++) {
            const int64_t slot = gp_tiff_axes_slot(
                &pages->header.axes,
                gp_length(pages->listed) ? tiff->ome.plane_of[i] - pages->listed.begin : done);
            char *out = (char *)source->samples->data + slot * gp_desc_bytes(&page.desc);
            if ((rc = gp_tiff_decode(tiff, &page, plane, out)) < 0)
                return rc;
        }
    }
    return GP_OK;
}

static bool find_member(reader *from) {
    const gp_tiff_directories *all = &from->tiff.directories;
    if (from->next_image)
        return from->next_image < from->tiff.ome.list + from->tiff.ome.count;
    while (from->next < all->count &&
           (all->list[from->next].in_tensor || all->list[from->next].role == GP_TIFF_TAGS ||
            (from->tiff.picture.all_pages && all->list[from->next].role != GP_TIFF_PAGE)))
        from->next++;
    return from->next < all->count;
}

static int next_member(gp_members *members, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    reader *from = (reader *)members;
    if (!find_member(from))
        return GP_NO_MORE_MEMBERS;
    from->tiff.err = err;
    gp_tiff_selection pages = {0};
    const int rc = from->next_image ? gp_tiff_select_image(&from->tiff, from->next_image++, &pages)
                                    : gp_tiff_select_directory(&from->tiff, from->next++, &pages);
    return rc < 0 ? rc : read_pages(&from->tiff, source, &pages, tensor);
}

static void release(gp_members *members) {
    gp_tiff *tiff = &((reader *)members)->tiff;
    gp_tiff_close(tiff);
    gp_tiff_directories_free(&tiff->directories);
    gp_ome_images_free(&tiff->ome);
}

static int read_first(gp_tiff *tiff, const gp_source *source, gp_tiff_selection *pages,
                      gp_tensor *tensor) {
    int rc = gp_tiff_list_chain(&tiff->directories, tiff->err);
    if (rc < 0)
        return rc;
    const gp_ifd *first = &tiff->directories.list[0].ifd;
    tiff->dialect = gp_tiff_dialect_of(gp_tiff_find_description(first));
    tiff->measured =
        tiff->dialect == GP_TIFF_IMAGEJ || tiff->dialect == GP_TIFF_OME || gp_tiff_is_geo(first);
    tiff->picture.indices |= tiff->picture.map_indices && gp_tiff_is_geo(first);
    if ((rc = gp_tiff_select(tiff, source, pages, &tensor->warning)) < 0)
        return rc;
    /* Some microscopes write on past 4 GB, and let the offsets wrap round. */
    if (!TIFFIsBigTIFF(tiff->file) && tiff->size > UINT32_MAX && tiff->directories.chained > 1)
        return GP_FAIL(tiff->err, GP_EDATA,
                       "a TIFF of over 4 GB that has several directories must be a BigTIFF");
    if ((rc = read_pages(tiff, source, pages, tensor)) == GP_OK &&
        (source->omissions || source->members))
        rc = gp_tiff_list_children(&tiff->directories, tiff->err);
    tensor->later_pages = pages->later;
    if (rc == GP_OK && source->omissions)
        gp_tiff_omit_file(tiff, source, tensor);
    return rc;
}

static int read_tiff(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    if (gp_format_camera_raw.sniff(source->bytes, source->size)) /* now that all is in sight */
        return GP_FAIL(err, GP_EDATA, "%s", gp_format_camera_raw.refusal);
    reader from = {.members = {next_member, release},
                   .tiff = {.bytes = (uint8_t *)source->bytes,
                            .size = source->size,
                            .err = err,
                            .picture = source->picture,
                            .directories.file = {source->bytes, source->size}}};
    gp_tiff_selection pages = {0};
    const int rc = read_first(&from.tiff, source, &pages, tensor);
    from.next_image = pages.header.in_turn ? from.tiff.ome.list + 1 : NULL;
    gp_tiff_close(&from.tiff); /* libtiff holds the address of the struct, which may now move. */
    if (rc == GP_OK && !source->picture.one_frame && find_member(&from))
        return gp_members_offer(source, &from.members, sizeof from, err);
    release(&from.members);
    return rc;
}

static void arrange(const gp_desc *desc, char *layout) {
    const char *page = strstr(desc->layout, "hw");
    if (desc->meaning.own_axes && page && (!page[2] || strcmp(page, "hwc") == 0)) {
        memcpy(layout, desc->layout, sizeof desc->layout);
        return;
    }
    const char *pages = gp_desc_length(desc, 'd') > 1 ? "d" : "";
    snprintf(layout, GP_MAX_RANK + 1, "%s%shw%s", gp_desc_length(desc, 'n') > 1 ? "n" : "", pages,
             gp_desc_length(desc, 'c') > 1 ? "c" : "");
}

const gp_format gp_format_tiff = {.name = "tiff",
                                  .extensions = "tif tiff",
                                  .takes = GP_TAKES_COMPRESSION,
                                  .holds.blobs =
                                      GP_BLOB_BIT(GP_BLOB_ICC) | GP_BLOB_BIT(GP_BLOB_PALETTE) |
                                      GP_BLOB_BIT(GP_BLOB_EXIF) | GP_BLOB_BIT(GP_BLOB_XMP) |
                                      GP_BLOB_BIT(GP_BLOB_IPTC) | GP_BLOB_BIT(GP_BLOB_NATIVE) |
                                      GP_BLOB_BIT(GP_BLOB_TIFF),
                                  .holds.resolution = true,
                                  .holds.cmyk = true,
                                  .sniff = sniff,
                                  .read = read_tiff,
                                  .write = gp_tiff_write,
                                  .write_pages = gp_tiff_write_pages,
                                  .holds.max_side = UINT32_MAX,
                                  .holds.arrange = arrange,
                                  .has_pages = true};
