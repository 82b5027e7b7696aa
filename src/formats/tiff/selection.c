#include "src/formats/tiff/selection.h"

#include "kernels/base/size.h"

bool gp_tiff_is_selected(const gp_tiff *tiff, const gp_tiff_selection *pages, int64_t index) {
    if (!gp_length(pages->listed))
        return index == pages->first || tiff->directories.list[index].role == GP_TIFF_PAGE;
    const int64_t plane = tiff->ome.plane_of[index];
    return plane >= pages->listed.begin && plane < pages->listed.end;
}

gp_tiff_pages gp_tiff_pages_of(const gp_tiff *tiff, const gp_tiff_selection *pages,
                               const gp_tiff_page *first) {
    return (gp_tiff_pages){&tiff->directories.list[gp_length(pages->listed) ? 0 : pages->first].ifd,
                           &first->desc, first->samples,
                           first->photometric <= PHOTOMETRIC_MINISBLACK && first->bits > 1,
                           .planes = pages->planes};
}

/* Pages that are compressed in different ways must not all become lossy. */
static void select_page(gp_tiff_selection *pages, int64_t index, const gp_tiff_page *page,
                        int64_t planes) {
    const bool same = !pages->planes || pages->compression == page->compression;
    pages->compression = same ? page->compression : COMPRESSION_ADOBE_DEFLATE;
    pages->end = index + 1;
    pages->planes += planes;
    pages->least_bytes += page->least_bytes * (double)planes;
}

/* One page of a stack has the stack's calibration. */
static void calibrate_frame(const gp_tiff *tiff, gp_tiff_selection *pages,
                            const gp_tiff_page *page) {
    const gp_ome_image *image = gp_ome_image_of(&tiff->ome, pages->first);
    gp_tiff_selection whole = {0};
    gp_tiff_pages found = gp_tiff_pages_of(tiff, &whole, page);
    if (image)
        pages->geometry = image->geometry;
    else if (tiff->dialect == GP_TIFF_IMAGEJ)
        pages->geometry = gp_tiff_read_header(&found, &whole.header, whole.geometry).geometry;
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
static int select_frame(gp_tiff *tiff, const gp_source *source, gp_tiff_selection *pages) {
    gp_tiff_directories *all = &tiff->directories;
    int64_t first;
    const int64_t count = count_pages(all, &first);
    int64_t passed = 0;
    for (int64_t i = first; i < all->chained; i++) {
        if (i > first && all->list[i].role != GP_TIFF_PAGE)
            continue;
        gp_tiff_page page;
        int rc = gp_tiff_open_page(tiff, i, &page);
        if (rc == GP_EDATA && passed < source->picture.frame) {
            passed++;
            continue;
        }
        const char *about_others;
        if (rc < 0 || (rc = gp_tiff_count_planes(tiff, i, &page, i == first ? count : INT64_MAX,
                                                 &about_others)) < 0)
            return rc;
        if (source->picture.frame - passed < all->list[i].planes) {
            *pages = (gp_tiff_selection){i, .skipped = source->picture.frame - passed};
            select_page(pages, i, &page, 1);
            calibrate_frame(tiff, pages, &page);
            return GP_OK;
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

/* Adds the selection's directories up to `end`, unless they turn out not to be `*alike`. It then
 * has only the first. The file has `count` pages. */
static int gather(gp_tiff *tiff, gp_tiff_selection *pages, int64_t end, int64_t count, bool *alike,
                  const char **warning) {
    gp_tiff_directories *all = &tiff->directories;
    gp_tiff_page first;
    int rc = gp_tiff_open_page(tiff, pages->first, &first);
    if (rc < 0 || (rc = gp_tiff_count_planes(tiff, pages->first, &first, count, warning)) < 0)
        return rc;
    select_page(pages, pages->first, &first, all->list[pages->first].planes);
    const gp_tiff_selection alone = *pages;
    *alike = true;
    for (int64_t i = alone.end; i < end; i++) {
        const bool selected = gp_tiff_is_selected(tiff, pages, i);
        /* A damaged page may look like a thumbnail, unless OME has said what it is. */
        if ((selected || !gp_length(pages->listed)) && (rc = gp_tiff_enter(tiff, i)) < 0)
            return rc;
        if (!selected)
            continue;
        gp_tiff_page page;
        if ((rc = gp_tiff_describe(tiff, &all->list[i].ifd, &page)) < 0 ||
            (rc = gp_tiff_count_planes(tiff, i, &page, INT64_MAX, warning)) < 0)
            return rc;
        *alike &= gp_desc_equal(&page.desc, &first.desc) && page.orientation == first.orientation;
        select_page(pages, i, &page, all->list[i].planes);
    }
    if (!*alike)
        *pages = alone;
    return GP_OK;
}

/* Several images make one more axis, before the others. */
static int gather_images(gp_tiff *tiff, const gp_ome_image *images, int64_t count,
                         gp_tiff_selection *pages, bool *alike) {
    const gp_range directories =
        count > 1 ? (gp_range){0, tiff->directories.chained} : images->directories;
    *pages = (gp_tiff_selection){
        directories.begin, .listed = {images->planes.begin, images[count - 1].planes.end},
        .header = {GP_TIFF_OME, .image = count > 1 ? GP_TIFF_ALL_IMAGES : images->index},
        .geometry = images->geometry};
    if (count > 1)
        gp_tiff_axes_add(&pages->header.axes, GP_TIFF_UNNAMED, count);
    for (int i = 0; i < images->axes.count; i++)
        gp_tiff_axes_add(&pages->header.axes, images->axes.of[i].name, images->axes.of[i].length);
    return gather(tiff, pages, directories.end, INT64_MAX, alike, &(const char *){NULL});
}

int gp_tiff_select_image(gp_tiff *tiff, const gp_ome_image *image, gp_tiff_selection *pages) {
    bool alike;
    const int rc = gather_images(tiff, image, 1, pages, &alike);
    pages->header.in_turn = tiff->ome.count > 1 && tiff->picture.all_pages;
    if (rc == GP_OK && !alike)
        return GP_FAIL(tiff->err, GP_EDATA,
                       "the pages of an OME image differ in size or kind; --frame picks any page");
    return rc;
}

static int select_images(gp_tiff *tiff, gp_tiff_selection *pages, const char **warning) {
    const gp_ome_images *ome = &tiff->ome;
    bool alike = false;
    int rc = ome->alike ? gather_images(tiff, ome->list, ome->count, pages, &alike) : GP_OK;
    if (rc < 0 || alike || (rc = gp_tiff_select_image(tiff, ome->list, pages)) < 0)
        return rc;
    if (pages->header.in_turn)
        pages->later = ome->count - 1;
    else if (ome->count > 1)
        *warning = "its OME images differ in size, kind or calibration, and only the first is "
                   "used; a TIFF can hold them all";
    return GP_OK;
}

static int select_pages(gp_tiff *tiff, gp_tiff_selection *pages, const char **warning) {
    const gp_tiff_directories *all = &tiff->directories;
    const int64_t count = count_pages(all, &pages->first);
    const bool in_turn = tiff->picture.all_pages && !tiff->picture.as_slices && !tiff->measured;
    const bool differ = in_turn && tiff->dialect == GP_TIFF_PLAIN && !pages_share_tags(all);
    bool alike;
    const int rc =
        gather(tiff, pages, differ ? pages->first : all->chained, count, &alike, warning);
    if (rc == GP_OK && in_turn && (differ || !alike))
        pages->later = count - 1;
    else if (rc == GP_OK && !alike)
        *warning = "its pages differ in size or kind, and only the first is used";
    return rc;
}

static const gp_ifd *directory_at(const void *context, int64_t index) {
    return &((const gp_tiff_directories *)context)->list[index].ifd;
}

/* A tensor has one palette and one colour model, so pages that differ in those are read as RGB. */
int gp_tiff_select(gp_tiff *tiff, const gp_source *source, gp_tiff_selection *pages,
                   const char **warning) {
    gp_tiff_directories *all = &tiff->directories;
    int rc =
        tiff->dialect == GP_TIFF_OME
            ? gp_ome_read((gp_ome_chain){all->chained, directory_at, all}, &tiff->ome, tiff->err)
            : GP_OK;
    if (rc == GP_OK && source->picture.one_frame) {
        rc = select_frame(tiff, source, pages);
    } else if (rc == GP_OK) {
        tiff->picture.indices &= gp_tiff_pages_share(all, TIFFTAG_COLORMAP);
        tiff->picture.stored_model &= gp_tiff_pages_share(all, TIFFTAG_PHOTOMETRIC);
        *warning = tiff->ome.warning;
        rc = (tiff->ome.count ? select_images : select_pages)(tiff, pages, warning);
    }
    for (int64_t i = pages->first; rc == GP_OK && i < pages->end; i++)
        all->list[i].in_tensor = gp_tiff_is_selected(tiff, pages, i);
    return rc;
}

int gp_tiff_select_directory(gp_tiff *tiff, int64_t index, gp_tiff_selection *pages) {
    gp_tiff_page page;
    const int rc = gp_tiff_open_page(tiff, index, &page);
    pages->first = index;
    if (rc == GP_OK)
        select_page(pages, index, &page, tiff->directories.list[index].planes);
    return rc;
}
