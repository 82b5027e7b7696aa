/* Writing TIFF: in strips, with a page for each slice or member of a batch. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"
#include "src/formats/frame_writing.h"
#include "src/formats/packer.h"
#include "src/formats/tiff/encoding.h"

#include <stdlib.h>

#define CLASSIC_BYTES 4000000000 /* leaving room for directories below 2^32 */

enum { STRIP_BYTES = 256 << 10, PAGE_OVERHEAD = 512, JPEG_ROWS = 16 };

/* Programs that put a Group 4 page into a PDF as it is need it in one strip. */
static int64_t strip_rows(const gp_tiff_encoding *encoding, int64_t height) {
    const int64_t rows = gp_max(STRIP_BYTES / gp_tiff_pitch(encoding), 1);
    if (encoding->compression == COMPRESSION_CCITTFAX4)
        return height;
    return gp_min(encoding->compression == COMPRESSION_JPEG ? gp_round_up(rows, JPEG_ROWS) : rows,
                  height);
}

static bool set_resolution(TIFF *file, gp_resolution resolution) {
    static const int units[] = {[GP_PER_NOTHING] = RESUNIT_NONE,
                                [GP_PER_INCH] = RESUNIT_INCH,
                                [GP_PER_CM] = RESUNIT_CENTIMETER};
    return resolution.x <= 0 ||
           (TIFFSetField(file, TIFFTAG_XRESOLUTION, resolution.x) &&
            TIFFSetField(file, TIFFTAG_YRESOLUTION, resolution.y) &&
            TIFFSetField(file, TIFFTAG_RESOLUTIONUNIT, units[resolution.unit]));
}

typedef struct deflated_page {
    gp_tiff *tiff;
    const gp_tiff_encoding *encoding;
    int64_t first_row;
    bool swapped;
    uint32_t strips; /* that have been written */
} deflated_page;

static void prepare_strip(const void *context, const gp_band_rows *band, uint8_t *out) {
    const deflated_page *page = context;
    const gp_range rows = {page->first_row + band->rows.begin, page->first_row + band->rows.end};
    gp_tiff_prepare_rows(page->encoding, page->swapped, rows, out);
}

static int put_strip(void *context, gp_span bytes, gp_error *err) {
    deflated_page *page = context;
    gp_tiff *tiff = page->tiff;
    if (TIFFWriteRawStrip(tiff->file, page->strips++, (void *)bytes.at, (tmsize_t)bytes.size) >= 0)
        return GP_OK;
    return tiff->failure ? tiff->failure : GP_FAIL(err, GP_EDATA, "libtiff refused it");
}

static bool deflate_strips(gp_tiff *tiff, const gp_tiff_encoding *encoding, int64_t page,
                           const gp_write_options *options) {
    const gp_tensor *tensor = encoding->tensor;
    const int64_t height = gp_desc_length(&tensor->desc, 'h');
    deflated_page context = {tiff, encoding, page * height,
                             .swapped = TIFFIsByteSwapped(tiff->file)};
    const gp_packing packing = {.level = encoding->level,
                                .rows = height,
                                .row_bytes = gp_tiff_pitch(encoding),
                                .strip_rows = strip_rows(encoding, height),
                                .left = gp_ceil_div((int64_t)encoding->samples * encoding->bits, 8),
                                .up = gp_tiff_pitch(encoding),
                                .predicted = gp_tiff_predicts(encoding),
                                .prepare = prepare_strip,
                                .emit = put_strip,
                                .context = &context};
    const int rc = gp_pack(&packing, tensor->data, options, tiff->err);
    tiff->failure = rc < 0 ? rc : tiff->failure;
    return rc == GP_OK;
}

/* The strips go at `*strips_end`, or at the end of the file if that is 0. */
static bool encode_strips(gp_tiff *tiff, const gp_tiff_encoding *encoding, int64_t page,
                          size_t *strips_end) {
    TIFF *file = tiff->file;
    const int64_t height = gp_desc_length(&encoding->tensor->desc, 'h');
    const int64_t rows = strip_rows(encoding, height);
    bool fine = true;
    gp_buffer scratch = {0};
    tiff->strips_end = *strips_end;
    for (int64_t y = 0; fine && y < height; y += rows) {
        const gp_range strip = {page * height + y, page * height + gp_min(y + rows, height)};
        const void *packed;
        const int rc = gp_tiff_pack_rows(file, encoding, strip, &scratch, &packed, tiff->err);
        tiff->failure = rc < 0 ? rc : tiff->failure;
        fine =
            rc == GP_OK && TIFFWriteEncodedStrip(file, (uint32_t)(y / rows), (void *)packed,
                                                 gp_length(strip) * gp_tiff_pitch(encoding)) >= 0;
        tiff->strips_end = *strips_end = *strips_end ? tiff->position : 0;
    }
    tiff->strips_end = 0;
    gp_buffer_free(&scratch);
    return fine;
}

static bool write_page(gp_tiff *tiff, const gp_tiff_encoding *encoding, int64_t page,
                       const gp_write_options *options, size_t *strips_end) {
    TIFF *file = tiff->file;
    const gp_desc *desc = &encoding->tensor->desc;
    const gp_blob *profile = &encoding->tensor->metadata[GP_BLOB_ICC];
    const int64_t height = gp_desc_length(desc, 'h');
    const int orientation = encoding->tensor->orientation;
    const int64_t rows = strip_rows(encoding, height);
    bool fine = TIFFSetField(file, TIFFTAG_IMAGEWIDTH, (uint32_t)gp_desc_length(desc, 'w')) &&
                TIFFSetField(file, TIFFTAG_IMAGELENGTH, (uint32_t)height) &&
                TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, (uint32_t)rows) &&
                gp_tiff_set_encoding(file, encoding) && set_resolution(file, desc->resolution) &&
                (!orientation || TIFFSetField(file, TIFFTAG_ORIENTATION, orientation)) &&
                (!profile->data ||
                 TIFFSetField(file, TIFFTAG_ICCPROFILE, (uint32_t)profile->size, profile->data));
    if (fine)
        fine = encoding->compression == COMPRESSION_ADOBE_DEFLATE
                   ? deflate_strips(tiff, encoding, page, options)
                   : encode_strips(tiff, encoding, page, strips_end);
    return fine && TIFFWriteDirectory(file);
}

/* How many times larger noise can become. */
static double most_growth(uint16_t compression) {
    switch (compression) {
    case COMPRESSION_NONE:
    case COMPRESSION_ADOBE_DEFLATE:
        return 1;
    case COMPRESSION_CCITTFAX4:
        return 8;
    default:
        return 1.5;
    }
}

static bool needs_bigtiff(const gp_tiff_encoding *encoding, int64_t pages) {
    const gp_tensor *tensor = encoding->tensor;
    double page = (double)(gp_tiff_pitch(encoding) * gp_desc_length(&tensor->desc, 'h')) *
                  most_growth(encoding->compression);
    page += (double)(PAGE_OVERHEAD + tensor->metadata[GP_BLOB_ICC].size);
    if (encoding->photometric == PHOTOMETRIC_PALETTE)
        page += (double)(3 * sizeof(uint16_t) << encoding->bits);
    double metadata = 0;
    for (int name = GP_BLOB_EXIF; name < GP_BLOB_NAMES; name++)
        metadata += (double)tensor->metadata[name].size;
    if (metadata > 0 && tensor->tags_on_every_page)
        page += 4 * PAGE_OVERHEAD;
    return page * (double)pages + metadata > CLASSIC_BYTES;
}

/* ImageJ reads only the first directory of an uncompressed stack, and takes the other planes to
 * follow the first. So this leaves room for them all, and says where it starts. */
static bool make_room(gp_tiff *tiff, const gp_tiff_encoding *encoding, int64_t pages,
                      size_t *start) {
    const int64_t rows = pages * gp_desc_length(&encoding->tensor->desc, 'h');
    *start = tiff->size;
    tiff->position = *start + (size_t)(rows * gp_tiff_pitch(encoding)) - 1;
    return TIFFGetWriteProc(tiff->file)(tiff, "", 1) >= 0;
}

/* The file is made in memory, since libtiff goes back over what it wrote, and a pipe cannot. */
typedef struct page_writer {
    gp_frame_writer base;
    FILE *file;
    const gp_write_options *options;
    gp_tiff tiff;
    gp_tensor first; /* It has the file's metadata. */
    gp_blob_buffers blobs;
} page_writer;

static int status_of(const gp_tiff *tiff, bool fine) {
    return tiff->failure ? tiff->failure
           : fine        ? GP_OK
                         : GP_FAIL(tiff->err, GP_EDATA, "libtiff refused it");
}

static bool has_several_images(const gp_tensor *first) {
    return first->later_pages && first->metadata[GP_BLOB_OME].data;
}

static int add_pages(gp_frame_writer *writer, const gp_tensor *tensor, gp_error *err) {
    page_writer *w = (page_writer *)writer;
    gp_tiff *tiff = &w->tiff;
    tiff->err = err;
    const gp_desc *desc = &tensor->desc;
    const gp_tiff_header header = gp_tiff_header_of(tensor);
    if (gp_tiff_samples(desc) > UINT16_MAX)
        return GP_FAIL(err, GP_EDATA,
                       "a TIFF's page holds up to 65535 channels, not %s of shape %s; write .npy",
                       desc->layout, gp_desc_shape_text(desc).text);
    int64_t pages = 1;
    for (int axis = 0; axis < gp_desc_axis(desc, 'h'); axis++)
        pages *= desc->shape[axis];
    const gp_tiff_encoding encoding = gp_tiff_choose_encoding(tensor, w->options);
    const gp_blob *ome = &tensor->metadata[GP_BLOB_OME];
    if (tiff->file) {
        const int rc = gp_blob_append(&w->blobs, GP_BLOB_OME, ome->data, ome->size, &w->first, err);
        if (rc < 0)
            return rc;
    }
    /* The first of several OME images may be a mere label, which says nothing of the others' size.
     */
    bool fine =
        tiff->file || gp_tiff_create(tiff, tensor,
                                     has_several_images(tensor) ||
                                         needs_bigtiff(&encoding, pages + tensor->later_pages));
    size_t strips_end = 0;
    if (fine && header.dialect != GP_TIFF_PLAIN && encoding.compression == COMPRESSION_NONE)
        fine = make_room(tiff, &encoding, pages, &strips_end);
    for (int64_t i = 0; fine && i < pages; i++)
        fine = write_page(tiff, &encoding, gp_tiff_axes_slot(&header.axes, i), w->options,
                          &strips_end);
    return status_of(tiff, fine);
}

static int finish(gp_frame_writer *writer, gp_error *err) {
    page_writer *w = (page_writer *)writer;
    w->tiff.err = err;
    TIFFClose(w->tiff.file);
    w->tiff.file = NULL;
    int rc = w->tiff.failure;
    if (rc == GP_OK && has_several_images(&w->first))
        rc = gp_ome_describe_all(&w->blobs, &w->first, err);
    return rc < 0 ? rc : gp_tiff_put_with_metadata(&w->tiff, &w->first, w->file);
}

static void destroy(gp_frame_writer *writer) {
    page_writer *w = (page_writer *)writer;
    w->tiff.err = &(gp_error){0};
    gp_tiff_close(&w->tiff);
    free(w->tiff.bytes);
    gp_blob_buffers_free(&w->blobs);
    free(w);
}

int gp_tiff_write_pages(FILE *file, const gp_tensor *first, const gp_write_options *options,
                        gp_frame_writer **writer, gp_error *err) {
    page_writer *w = malloc(sizeof *w);
    if (!w)
        return GP_FAIL_MEMORY(err);
    *w = (page_writer){{add_pages, finish, destroy}, file, options, .first = *first};
    *writer = &w->base;
    int rc = GP_OK;
    for (gp_blob_name name = 0; first->later_pages && name < GP_BLOB_NAMES && rc == GP_OK; name++) {
        w->first.metadata[name] = (gp_blob){0};
        rc = gp_blob_append(&w->blobs, name, first->metadata[name].data, first->metadata[name].size,
                            &w->first, err);
    }
    return rc;
}

int gp_tiff_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    return gp_write_as_one_frame(gp_tiff_write_pages, file, tensor, options, err);
}
