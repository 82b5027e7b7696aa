/* Reading TIFF, through libtiff. Pages that are all alike are a stack. */
#include "src/formats/tiff.h"

#include "src/formats/exif.h"
#include "src/formats/refused.h"

#include <stdlib.h>

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "II*\0") || GP_STARTS_WITH(bytes, size, "MM\0*") ||
           GP_STARTS_WITH(bytes, size, "II+\0") || GP_STARTS_WITH(bytes, size, "MM\0+");
}

/* Thumbnails, the levels of a pyramid and masks are not pages. */
static bool is_page(const gp_tiff *tiff) {
    uint32_t kind = 0;
    TIFFGetField(tiff->file, TIFFTAG_SUBFILETYPE, &kind);
    return !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

/* Returns whether there is one, or a failure. What libtiff says of tags that it passes over is no
 * failure. */
static int next_page(gp_tiff *tiff) {
    while (!TIFFLastDirectory(tiff->file)) {
        if (!TIFFReadDirectory(tiff->file))
            return gp_tiff_fail(tiff);
        tiff->failed = false;
        if (is_page(tiff))
            return true;
    }
    return false;
}

/* A file that has only thumbnails gives the last. */
static int first_page(gp_tiff *tiff, gp_tiff_page *page) {
    if (!TIFFSetDirectory(tiff->file, 0))
        return gp_tiff_fail(tiff);
    tiff->failed = false;
    const int rc = is_page(tiff) ? GP_OK : next_page(tiff);
    return rc < 0 ? rc : gp_tiff_describe(tiff, page);
}

/* Returns how many pages make the tensor. */
static int64_t count_pages(gp_tiff *tiff, const gp_tiff_page *first, double *least_bytes,
                           gp_tensor *tensor) {
    int64_t count = 1;
    int more;
    for (gp_tiff_page page; (more = next_page(tiff)) > 0; count++) {
        if (gp_tiff_describe(tiff, &page) < 0 || !gp_desc_equal(&page.desc, &first->desc) ||
            page.orientation != first->orientation) {
            tensor->warning = "its pages differ in size or kind, and only the first is used";
            *least_bytes = first->least_bytes;
            return 1;
        }
        *least_bytes += page.least_bytes;
    }
    return more < 0 ? more : count;
}

/* Beyond 4 GB, ImageJ describes only the first image of a stack. */
static bool hides_pages(const gp_tiff *tiff, int64_t pages) {
    const char *text = NULL;
    TIFFGetField(tiff->file, TIFFTAG_IMAGEDESCRIPTION, &text);
    const char *images = text && strstr(text, "ImageJ=") ? strstr(text, "\nimages=") : NULL;
    return images && strtoll(images + strlen("\nimages="), NULL, 10) > pages;
}

static gp_desc stack_of(const gp_desc *page, int64_t count) {
    gp_desc desc = *page;
    desc.rank = 0;
    if (count > 1)
        gp_desc_append(&desc, 'n', count);
    for (int axis = 0; axis < page->rank; axis++)
        gp_desc_append(&desc, page->layout[axis], page->shape[axis]);
    return desc;
}

static int read_metadata(gp_tiff *tiff, const gp_source *source, const gp_tiff_page *page,
                         gp_tensor *tensor) {
    gp_turn_upright(tensor, page->orientation);
    if (!tensor->warning && hides_pages(tiff, gp_desc_length(&tensor->desc, 'n')))
        tensor->warning =
            "ImageJ saved it without a page for each image, and only its pages are used";
    uint32_t size = 0;
    const void *icc = NULL;
    TIFFGetField(tiff->file, TIFFTAG_ICCPROFILE, &size, &icc);
    return gp_source_keep_profile(source, icc, size, tensor, tiff->err);
}

static int read_pages(gp_tiff *tiff, const gp_source *source, gp_tensor *tensor) {
    gp_tiff_page page = {0};
    int rc = first_page(tiff, &page);
    if (rc < 0)
        return rc;
    double least_bytes = page.least_bytes;
    const int64_t count = count_pages(tiff, &page, &least_bytes, tensor);
    if (count < 0)
        return (int)count;
    const gp_desc desc = stack_of(&page.desc, count);
    if ((rc = gp_source_admit(source, &desc, least_bytes, tiff->err)) < 0 ||
        (rc = gp_source_allocate(source, &desc, tensor, tiff->err)) < 0 ||
        (rc = first_page(tiff, &page)) < 0 || (rc = read_metadata(tiff, source, &page, tensor)) < 0)
        return rc;
    for (int64_t i = 0; i < count && !source->header_only && rc == GP_OK; i++) {
        if (i > 0 && (next_page(tiff) <= 0 || gp_tiff_describe(tiff, &page) < 0))
            return GP_FAIL(tiff->err, GP_EDATA, "its pages are damaged");
        rc = gp_tiff_decode(tiff, &page,
                            (char *)source->samples->data + i * gp_desc_bytes(&page.desc));
    }
    return rc;
}

static int read_tiff(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    if (gp_format_camera_raw.sniff(source->bytes, source->size)) /* now that all is in sight */
        return GP_FAIL(err, GP_EDATA, "%s", gp_format_camera_raw.refusal);
    gp_tiff tiff = {.bytes = (uint8_t *)source->bytes, .size = source->size, .err = err};
    if (!gp_tiff_open(&tiff, "r"))
        return gp_tiff_fail(&tiff);
    const int rc = read_pages(&tiff, source, tensor);
    tiff.failed = true; /* so that the message stands */
    TIFFClose(tiff.file);
    return rc;
}

static void arrange(const gp_desc *desc, char *layout) {
    const char *pages = gp_desc_length(desc, 'd') > 1 ? "d" : "";
    snprintf(layout, GP_MAX_RANK + 1, "%s%shw%s", gp_desc_length(desc, 'n') > 1 ? "n" : "", pages,
             gp_desc_length(desc, 'c') > 1 ? "c" : "");
}

const gp_format gp_format_tiff = {.name = "tiff",
                                  .extensions = "tif tiff",
                                  .sniff = sniff,
                                  .read = read_tiff,
                                  .write = gp_tiff_write,
                                  .max_side = UINT32_MAX,
                                  .arrange = arrange,
                                  .has_pages = true};
