/* Reading the images of a FITS file, through cfitsio. */
#include "src/core/library.h"
#include "src/formats/arrays.h"
#include "src/formats/fits/cards.h"
#include "src/formats/fits/write.h"
#include "src/formats/raw.h"

#include <fitsio.h>
#include <math.h>
#include <stdlib.h>

/* clang-format off */
#define CALLS(X) \
    X(fits_open_memfile) X(fits_close_file) X(fits_get_errstatus) X(fits_movabs_hdu) \
    X(fits_get_hduaddrll) X(fits_get_img_paramll) X(fits_is_compressed_image) X(fits_read_key) \
    X(fits_convert_hdr2str) X(fits_free_memory) X(fits_read_img)
/* clang-format on */

/* The cards that say how the array is stored, or that any change makes false. */
#define STRUCTURAL                                                                                 \
    "SIMPLE XTENSION BITPIX NAXIS NAXIS[0-9]* EXTEND NEXTEND PCOUNT GCOUNT INHERIT BSCALE BZERO "  \
    "BLANK CHECKSUM DATASUM ZHECKSUM ZDATASUM END"

enum { BEST_RATIO = 1 << 16 }; /* more than any of its codings reaches, with a tile in each row */

static struct { CALLS(GP_CALL_POINTER) } cfitsio;

/* The library keeps the addresses of the first two. */
typedef struct opened {
    void *bytes;
    size_t size;
    fitsfile *fits;
} opened;

static bool sniff(const uint8_t *bytes, size_t size) {
    return GP_STARTS_WITH(bytes, size, "SIMPLE  =");
}

static int fail(int status, gp_error *err) {
    char reason[FLEN_STATUS];
    cfitsio.fits_get_errstatus(status, reason);
    if (status == END_OF_FILE || status == READ_ERROR)
        return GP_FAIL_CUT_SHORT(err);
    return GP_FAIL(err, GP_EDATA, "the FITS file is damaged: %s", reason);
}

static void close_file(void *opaque) {
    opened *file = opaque;
    if (file->fits)
        cfitsio.fits_close_file(file->fits, &(int){0});
    free(file);
}

static double number_or(fitsfile *fits, const char *keyword, double otherwise) {
    double value;
    return cfitsio.fits_read_key(fits, TDOUBLE, keyword, &value, NULL, &(int){0}) ? otherwise
                                                                                  : value;
}

/* How an image is stored. */
typedef struct image {
    gp_desc desc;
    gp_range bytes; /* with their padding */
    bool compressed;
    bool offset; /* by the BZERO that gives the other signedness */
    bool scaled;
} image;

static void find_dtype(fitsfile *fits, int bits, image *found) {
    const double scale = number_or(fits, "BSCALE", 1);
    const double zero = number_or(fits, "BZERO", 0);
    const double blank = bits > 0 ? number_or(fits, "BLANK", NAN) : NAN;
    gp_dtype *dtype = &found->desc.dtype;
    gp_dtype other = GP_I64;
    gp_dtype_find((char)(bits < 0 ? 'f' : bits == 8 ? 'u' : 'i'), abs(bits) / 8, dtype);
    gp_dtype_find(bits == 8 ? 'i' : 'u', bits / 8, &other);
    found->offset = bits > 0 && scale == 1 && zero == (bits == 64 ? 0x1p63 : gp_fits_zero(other));
    found->scaled = !found->offset && (scale != 1 || zero != 0);
    *dtype = found->offset ? other : found->scaled ? gp_dtype_arithmetic(*dtype) : *dtype;
    found->desc.meaning = (gp_meaning){.scale = *dtype};
    if (!found->scaled && !isnan(blank))
        found->desc.meaning =
            (gp_meaning){.scale = *dtype, .has_missing = true, .missing = blank + zero};
}

static int describe(fitsfile *fits, image *found, gp_error *err) {
    LONGLONG lengths[GP_MAX_RANK];
    LONGLONG start = 0;
    LONGLONG end = 0;
    int bits = 0;
    int status = 0;
    gp_desc *desc = &found->desc;
    cfitsio.fits_get_img_paramll(fits, GP_MAX_RANK, &bits, &desc->rank, lengths, &status);
    cfitsio.fits_get_hduaddrll(fits, &(LONGLONG){0}, &start, &end, &status);
    found->compressed = cfitsio.fits_is_compressed_image(fits, &status);
    if (status)
        return fail(status, err);
    if (desc->rank > GP_MAX_RANK)
        return GP_FAIL(err, GP_EDATA, "the image has more than %d axes", GP_MAX_RANK);
    for (int axis = 0; axis < desc->rank; axis++)
        desc->shape[axis] = lengths[desc->rank - 1 - axis];
    found->bytes = (gp_range){start, end};
    find_dtype(fits, bits, found);
    return gp_desc_check(desc, err);
}

static int read_plain(const image *found, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    const gp_desc *desc = &found->desc;
    const int rc = gp_raw_read_from(source, (size_t)found->bytes.begin, desc, true, tensor, err);
    if (rc == GP_OK && found->offset && !source->header_only)
        gp_fits_flip_top_bits(source->samples->data, gp_desc_count(desc),
                              gp_dtype_size(desc->dtype));
    return rc == GP_OK && found->offset && desc->dtype == GP_I64
               ? gp_raw_take_unsigned(source, tensor, err)
               : rc;
}

static int read_coded(fitsfile *fits, const image *found, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    static const int types[GP_DTYPE_COUNT] = {TBYTE, TSBYTE,    TUSHORT, TSHORT, TUINT,
                                              TINT,  TLONGLONG, 0,       TFLOAT, TDOUBLE};
    const gp_desc *desc = &found->desc;
    if (found->bytes.end > (int64_t)source->size)
        return GP_FAIL_CUT_SHORT(err);
    if (found->scaled)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its BSCALE and BZERO");
    if (found->compressed)
        gp_omit(source->omissions, GP_OMITS_ENCODING, "its tile compression");
    int rc =
        found->compressed
            ? gp_source_check_limits(source, desc, (double)gp_desc_bytes(desc) / BEST_RATIO, err)
            : GP_OK;
    if (rc < 0 || (rc = gp_source_allocate(source, desc, tensor, err)) < 0 || source->header_only)
        return rc;
    void *blank = desc->dtype == GP_F32 ? (void *)&(float){NAN} : &(double){NAN};
    int status = 0;
    cfitsio.fits_read_img(fits, types[desc->dtype], 1, gp_desc_count(desc),
                          gp_dtype_kind(desc->dtype) == 'f' ? blank : NULL, source->samples->data,
                          &(int){0}, &status);
    return status ? fail(status, err) : GP_OK;
}

/* Adds the current header's cards, but for those that the first `own` bytes of the blob overrule.
 */
static int keep_cards(fitsfile *fits, size_t own, const gp_source *source, gp_tensor *tensor,
                      gp_error *err) {
    char *text = NULL;
    int count = 0;
    int status = 0;
    if (cfitsio.fits_convert_hdr2str(fits, 0, NULL, 0, &text, &count, &status))
        return fail(status, err);
    gp_span rest = {(const uint8_t *)text, strlen(text)};
    int rc = GP_OK;
    bool kept = false;
    for (gp_card card, other; rc == GP_OK && gp_card_next(&rest, &card);) {
        const gp_span before = {tensor->metadata[GP_BLOB_FITS].data, own};
        if (strcmp(card.keyword, "CONTINUE") != 0)
            kept = !gp_card_matches(&card, STRUCTURAL) &&
                   (gp_card_matches(&card, "COMMENT HISTORY HIERARCH") ||
                    !gp_card_find(before, card.keyword, &other));
        if (kept)
            rc = gp_blob_append(source->blobs, GP_BLOB_FITS, card.text, GP_CARD, tensor, err);
    }
    cfitsio.fits_free_memory(text, &status);
    return rc;
}

/* An extension also gets what an empty primary header says of the whole observation. */
static int keep_header(fitsfile *fits, int64_t unit, const gp_source *source, gp_tensor *tensor,
                       gp_error *err) {
    const int rc = keep_cards(fits, 0, source, tensor, err);
    if (rc < 0 || unit == 1 || cfitsio.fits_movabs_hdu(fits, 1, NULL, &(int){0}) ||
        number_or(fits, "NAXIS", 0) != 0)
        return rc;
    gp_omit(source->omissions, GP_OMITS_ENCODING, "its division into a header and extensions");
    return keep_cards(fits, tensor->metadata[GP_BLOB_FITS].size, source, tensor, err);
}

/* Viewers show the first row at the bottom, and three planes as colours. */
static void show_as_picture(gp_tensor *tensor) {
    gp_desc *desc = &tensor->desc;
    const gp_desc stored = *desc;
    const int rows = stored.rank - 2;
    const int64_t width = stored.shape[rows + 1];
    const int64_t down = gp_cards_say_top_down(gp_blob_span(tensor, GP_BLOB_FITS)) ? width : -width;
    const int64_t planes = gp_desc_count(&stored) / (stored.shape[rows] * width);
    tensor->view.stride[rows] = down;
    if (planes != 1 && (planes != 3 || stored.rank != 3))
        return;
    *desc = gp_desc_image(stored.dtype, stored.shape[rows], width, (int)planes);
    desc->meaning.has_missing = stored.meaning.has_missing;
    desc->meaning.missing = stored.meaning.missing;
    tensor->view = (gp_view){{down, 1, stored.shape[rows] * width}};
}

static int read_image(void *opaque, const gp_array *array, const gp_source *source,
                      gp_tensor *tensor, gp_error *err) {
    fitsfile *fits = ((opened *)opaque)->fits;
    image found = {0};
    int status = 0;
    int rc = cfitsio.fits_movabs_hdu(fits, (int)array->index, NULL, &status)
                 ? fail(status, err)
                 : describe(fits, &found, err);
    const bool shown = source->picture.for_display && found.desc.rank >= 2;
    const bool coded = found.compressed || found.scaled;
    gp_source own = *source;
    own.left = shown || coded || found.offset ? NULL : source->left;
    if (rc == GP_OK)
        rc = coded ? read_coded(fits, &found, &own, tensor, err)
                   : read_plain(&found, &own, tensor, err);
    if (rc < 0 || (rc = keep_header(fits, array->index, source, tensor, err)) < 0)
        return rc;
    gp_raw_declare_nan(&own, tensor);
    if (shown) {
        show_as_picture(tensor);
    } else {
        tensor->desc.geometry = gp_geometry_or_unit(&tensor->desc.geometry);
        tensor->desc.geometry.raster = true;
    }
    return GP_OK;
}

/* As in Astropy, a unit goes by its EXTNAME and its EXTVER. Without them it goes by its place. */
static int add_image(fitsfile *fits, int unit, gp_arrays *arrays, gp_error *err) {
    char name[FLEN_VALUE + 32] = "";
    const double version = number_or(fits, "EXTVER", 1);
    if (cfitsio.fits_read_key(fits, TSTRING, "EXTNAME", name, NULL, &(int){0}) || !*name)
        snprintf(name, sizeof name, unit == 1 ? "PRIMARY" : "%d", unit - 1);
    else if (version != 1)
        snprintf(name + strlen(name), sizeof name - strlen(name), ",%g", version);
    if (!arrays->count)
        arrays->main = unit;
    return gp_arrays_add(arrays, name, SIZE_MAX, unit, err);
}

static int list_units(fitsfile *fits, const gp_source *source, gp_arrays *arrays, gp_error *err) {
    int64_t end = 0;
    int rc = GP_OK;
    for (int unit = 1, kind, status = 0; rc == GP_OK && end < (int64_t)source->size; unit++) {
        image found = {0};
        LONGLONG next = 0;
        if (cfitsio.fits_movabs_hdu(fits, unit, &kind, &status)) {
            gp_span rest = {source->bytes + end, source->size - (size_t)end};
            if (unit == 1 || GP_STARTS_WITH(rest.at, rest.size, "XTENSION"))
                return fail(status, err);
            break;
        }
        cfitsio.fits_get_hduaddrll(fits, &(LONGLONG){0}, &(LONGLONG){0}, &next, &status);
        if (next <= end)
            return GP_FAIL(err, GP_EDATA, "the FITS file is damaged: a unit has no length");
        end = next;
        if (kind != IMAGE_HDU)
            gp_omit(source->omissions, source->array ? GP_OMITS_UNNAMED : GP_OMITS_DATA,
                    "its tables");
        else if ((rc = describe(fits, &found, err)) == GP_OK && found.desc.rank &&
                 gp_desc_count(&found.desc))
            rc = add_image(fits, unit, arrays, err);
    }
    gp_omit_trailing(source, end);
    return rc;
}

static int open_and_list(const gp_source *source, gp_arrays *arrays, gp_error *err) {
    static gp_library library = {"FITS files",   GP_CFITSIO_SONAME,     GP_CFITSIO_PACKAGE,
                                 "GPUPROC_FITS", CALLS(GP_CALL_SYMBOL), .addresses = &cfitsio};
    const int rc = gp_library_load(&library, err);
    if (rc < 0)
        return rc;
    opened *file = arrays->file = malloc(sizeof *file);
    if (!file)
        return GP_FAIL_MEMORY(err);
    *file = (opened){(void *)source->bytes, source->size, NULL};
    int status = 0;
    cfitsio.fits_open_memfile(&file->fits, "input", READONLY, &file->bytes, &file->size, 0, NULL,
                              &status);
    return status ? fail(status, err) : list_units(file->fits, source, arrays, err);
}

static int read_fits(const gp_source *source, gp_tensor *tensor, gp_error *err) {
    gp_arrays arrays = {.noun = "image", .read = read_image, .close = close_file, .has_main = true};
    return gp_arrays_read(&arrays, open_and_list(source, &arrays, err), source, tensor, err);
}

const gp_format gp_format_fits = {
    .name = "fits",
    .extensions = "fits fit fts",
    .sniff = sniff,
    .read = read_fits,
    .write = gp_fits_write,
    .write_rows = gp_fits_write_rows,
    .needs_whole = gp_fits_needs_whole,
    .holds = {.lacks_f16 = true, .blobs = GP_BLOB_BIT(GP_BLOB_FITS), .arrange = gp_fits_arrange},
    .has_arrays = true,
    .has_planes = true,
    .leaves_samples = true};
