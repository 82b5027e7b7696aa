/* Reading TIFF, through libtiff. Pages that are all alike are a stack, unless one is picked. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"

#include <stdlib.h>

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "II*\0") || GP_STARTS_WITH(bytes, size, "MM\0*") ||
           GP_STARTS_WITH(bytes, size, "II+\0") || GP_STARTS_WITH(bytes, size, "MM\0+");
}

typedef struct reader {
    gp_members members;
    gp_tiff tiff;
    int64_t next; /* the first directory that may still be a member */
} reader;

static void close_file(gp_tiff *tiff) {
    tiff->failure = GP_EDATA; /* so that closing leaves `err` alone */
    if (tiff->file)
        TIFFClose(tiff->file);
    tiff->file = NULL;
    tiff->failure = GP_OK;
}

/* What libtiff says of tags that it passes over is no failure. To go to a SubIFD it would walk the
 * whole main chain each time, so it is opened anew there. `c` leaves strips as the file has them.
 */
static int enter(gp_tiff *tiff, int64_t index) {
    const uint64_t offset = tiff->directories.list[index].ifd.offset;
    tiff->failure = GP_OK;
    tiff->start = index >= tiff->directories.chained ? offset : 0;
    if (tiff->start)
        close_file(tiff);
    if ((!tiff->file && !gp_tiff_open(tiff, "rc")) ||
        (TIFFCurrentDirOffset(tiff->file) != offset && !TIFFSetSubDirectory(tiff->file, offset)))
        return gp_tiff_fail(tiff);
    tiff->failure = GP_OK;
    return GP_OK;
}

static int open_page(gp_tiff *tiff, int64_t index, gp_tiff_page *page) {
    const int rc = enter(tiff, index);
    return rc < 0 ? rc : gp_tiff_describe(tiff, &tiff->directories.list[index].ifd, page);
}

/* The directories that make one tensor: `first`, and those up to `end` that are `in_tensor`. */
typedef struct selection {
    int64_t first, end, planes;
    int64_t skipped; /* planes of the first directory */
    int64_t later;   /* the pages that will be read after it, one at a time */
    double least_bytes;
    int compression;
    gp_tiff_header header;
    gp_geometry geometry; /* as far as it is known before the header is read */
    int64_t *plane_of;    /* OME's; see gp_tiff_pages */
} selection;

static gp_tiff_pages describe_pages(const gp_tiff *tiff, const selection *pages,
                                    const gp_tiff_page *first) {
    return (gp_tiff_pages){&tiff->directories.list[pages->first].ifd,
                           &first->desc,
                           first->samples,
                           first->photometric <= PHOTOMETRIC_MINISBLACK && first->bits > 1,
                           pages->planes,
                           .directories = tiff->directories.chained};
}

/* An OME image has its own list of pages. */
static int find_ome_pages(gp_tiff *tiff, selection *pages, const gp_tiff_page *first,
                          const char **warning) {
    if (tiff->dialect != GP_TIFF_OME || pages->first > 0)
        return GP_OK;
    gp_tiff_pages found = describe_pages(tiff, pages, first);
    const int rc = gp_tiff_read_ome(&found, &pages->header, &pages->geometry, tiff->err);
    pages->plane_of = found.plane_of;
    *warning = found.warning;
    return rc;
}

static bool is_wanted(const gp_tiff *tiff, const selection *pages, int64_t index) {
    return tiff->directories.list[index].role == GP_TIFF_PAGE &&
           (!pages->plane_of || pages->plane_of[index] >= 0);
}

/* Pages that are compressed in different ways must not all become lossy. */
static void select_page(selection *pages, int64_t index, const gp_tiff_page *page, int64_t planes) {
    const bool same = !pages->planes || pages->compression == page->compression;
    pages->compression = same ? page->compression : COMPRESSION_ADOBE_DEFLATE;
    pages->end = index + 1;
    pages->planes += planes;
    pages->least_bytes += page->least_bytes * (double)planes;
}

/* One page of a stack has the stack's calibration. */
static int calibrate_frame(gp_tiff *tiff, selection *pages, const gp_tiff_page *page) {
    selection whole = {0};
    const char *about_others;
    const int rc = find_ome_pages(tiff, &whole, page, &about_others);
    gp_tiff_pages found = describe_pages(tiff, &whole, page);
    if (tiff->dialect == GP_TIFF_IMAGEJ || (whole.plane_of && whole.plane_of[pages->first] >= 0))
        pages->geometry = gp_tiff_read_header(&found, &whole.header, whole.geometry).geometry;
    free(whole.plane_of);
    return rc;
}

/* A file that has only thumbnails has the last of them as its page. */
static int64_t count_pages(const gp_tiff_directories *all, int64_t *first) {
    int64_t count = 0;
    *first = all->chained - 1;
    for (int64_t i = all->chained - 1; i >= 0; i--) {
        if (all->list[i].role == GP_TIFF_PAGE) {
            *first = i;
            count++;
        }
    }
    return gp_max(count, 1);
}

/* A page that cannot be read is no obstacle to those after it. */
static int select_frame(gp_tiff *tiff, const gp_source *source, selection *pages) {
    gp_tiff_directories *all = &tiff->directories;
    int64_t first;
    const int64_t count = count_pages(all, &first);
    int64_t passed = 0;
    for (int64_t i = first; i < all->chained; i++) {
        if (i > first && all->list[i].role != GP_TIFF_PAGE)
            continue;
        gp_tiff_page page;
        int rc = open_page(tiff, i, &page);
        if (rc == GP_EDATA && passed < source->picture.frame) {
            passed++;
            continue;
        }
        const char *about_others;
        if (rc < 0 || (rc = gp_tiff_count_planes(tiff, i, &page, i == first ? count : INT64_MAX,
                                                 &about_others)) < 0)
            return rc;
        if (source->picture.frame - passed < all->list[i].planes) {
            *pages = (selection){i, .skipped = source->picture.frame - passed};
            select_page(pages, i, &page, 1);
            all->list[i].in_tensor = true;
            return calibrate_frame(tiff, pages, &page);
        }
        passed += all->list[i].planes;
    }
    return gp_source_check_frame(source, passed, tiff->err);
}

/* A stack has only its first page's values of these. */
static bool pages_share_tags(const gp_tiff_directories *all) {
    return gp_tiff_pages_share(all, TIFFTAG_XRESOLUTION) &&
           gp_tiff_pages_share(all, TIFFTAG_YRESOLUTION) &&
           gp_tiff_pages_share(all, TIFFTAG_ICCPROFILE);
}

/* Selects all pages if they are alike, and otherwise the first. A tensor has one palette and one
 * colour model, so pages that differ in those are all read as RGB. */
static int select_pages(gp_tiff *tiff, selection *pages, const char **warning) {
    gp_tiff_directories *all = &tiff->directories;
    const int64_t count = count_pages(all, &pages->first);
    const bool in_turn = tiff->picture.all_pages && !tiff->measured;
    tiff->picture.indices = tiff->picture.indices && gp_tiff_pages_share(all, TIFFTAG_COLORMAP);
    tiff->picture.stored_model &= gp_tiff_pages_share(all, TIFFTAG_PHOTOMETRIC);
    gp_tiff_page first;
    int rc = open_page(tiff, pages->first, &first);
    if (rc < 0 || (rc = find_ome_pages(tiff, pages, &first, warning)) < 0 ||
        (rc = gp_tiff_count_planes(tiff, pages->first, &first, count, warning)) < 0)
        return rc;
    select_page(pages, pages->first, &first, all->list[pages->first].planes);
    const selection alone = *pages;
    bool alike = true;
    for (int64_t i = alone.end; i < all->chained; i++) {
        gp_tiff_page page;
        if ((rc = enter(tiff, i)) < 0) /* a damaged page may look like a thumbnail */
            return rc;
        if (!is_wanted(tiff, pages, i))
            continue;
        if ((rc = gp_tiff_describe(tiff, &all->list[i].ifd, &page)) < 0 ||
            (rc = gp_tiff_count_planes(tiff, i, &page, INT64_MAX, warning)) < 0)
            return rc;
        alike &= gp_desc_equal(&page.desc, &first.desc) && page.orientation == first.orientation;
        select_page(pages, i, &page, all->list[i].planes);
    }
    if (in_turn && (!alike || (tiff->dialect == GP_TIFF_PLAIN && !pages_share_tags(all)))) {
        *pages = alone;
        pages->later = count - 1;
    } else if (!alike) {
        *warning = "its pages differ in size or kind, and only the first is used";
        *pages = alone;
    }
    for (int64_t i = pages->first; i < pages->end; i++)
        all->list[i].in_tensor = i == pages->first || is_wanted(tiff, pages, i);
    return GP_OK;
}

/* GDAL, ImageJ and OME take no notice of an orientation, and measure the pixels as they are stored.
 */
static int keep_header(const gp_source *source, const selection *pages, int orientation,
                       gp_tensor *tensor, gp_error *err) {
    gp_source as_stored = *source;
    as_stored.picture.unturned |= tensor->desc.geometry.raster;
    gp_source_orient(&as_stored, tensor, orientation);
    gp_tiff_axes_describe(&pages->header.axes, tensor);
    tensor->named_axes |= pages->header.image == GP_TIFF_ALL_IMAGES;
    return gp_blob_append(source->blobs, GP_BLOB_TIFF, &pages->header, sizeof pages->header, tensor,
                          err);
}

static int start_tensor(gp_tiff *tiff, const gp_source *source, selection *pages,
                        const gp_tiff_page *first, gp_tensor *tensor) {
    gp_tiff_pages found = describe_pages(tiff, pages, first);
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

static int read_pages(gp_tiff *tiff, const gp_source *source, selection *pages, gp_tensor *tensor) {
    int64_t done = 0;
    for (int64_t i = pages->first; i < pages->end; i++) {
        const gp_tiff_directory *directory = &tiff->directories.list[i];
        if (i > pages->first && !directory->in_tensor)
            continue;
        gp_tiff_page page;
        int rc = open_page(tiff, i, &page);
        if (rc < 0 ||
            (i == pages->first && (rc = start_tensor(tiff, source, pages, &page, tensor)) < 0))
            return rc;
        gp_tiff_omit_page(tiff, &page, tensor, source->omissions);
        if (page.kept < page.samples && !tensor->warning)
            tensor->warning = "it has extra channels, and only its colours and alpha are used";
        const int64_t end =
            source->header_only ? 0 : gp_min(directory->planes, pages->skipped + pages->planes);
        for (int64_t plane = pages->skipped; plane < end; plane++, done++) {
            const bool listed = pages->plane_of && pages->header.dialect == GP_TIFF_OME;
            const int64_t slot =
                gp_tiff_axes_slot(&pages->header.axes, listed ? pages->plane_of[i] : done);
            char *out = (char *)source->samples->data + slot * gp_desc_bytes(&page.desc);
            if ((rc = gp_tiff_decode(tiff, &page, plane, out)) < 0)
                return rc;
        }
    }
    return GP_OK;
}

static bool find_member(reader *from) {
    const gp_tiff_directories *all = &from->tiff.directories;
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
    selection one = {.first = from->next++};
    gp_tiff_page page;
    const int rc = open_page(&from->tiff, one.first, &page);
    if (rc < 0)
        return rc;
    select_page(&one, one.first, &page, from->tiff.directories.list[one.first].planes);
    return read_pages(&from->tiff, source, &one, tensor);
}

static void release(gp_members *members) {
    gp_tiff *tiff = &((reader *)members)->tiff;
    close_file(tiff);
    gp_tiff_directories_free(&tiff->directories);
}

static int read_first(gp_tiff *tiff, const gp_source *source, selection *pages, gp_tensor *tensor) {
    int rc = gp_tiff_list_chain(&tiff->directories, tiff->err);
    if (rc < 0)
        return rc;
    const gp_ifd *first = &tiff->directories.list[0].ifd;
    tiff->dialect = gp_tiff_dialect_of(gp_tiff_find_description(first));
    tiff->measured =
        tiff->dialect == GP_TIFF_IMAGEJ || tiff->dialect == GP_TIFF_OME || gp_tiff_is_geo(first);
    tiff->picture.indices |= tiff->picture.map_indices && gp_tiff_is_geo(first);
    rc = source->picture.one_frame ? select_frame(tiff, source, pages)
                                   : select_pages(tiff, pages, &tensor->warning);
    if (rc < 0)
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
    selection pages = {0};
    const int rc = read_first(&from.tiff, source, &pages, tensor);
    free(pages.plane_of);
    close_file(&from.tiff); /* libtiff holds the address of the struct, which may now move. */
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
