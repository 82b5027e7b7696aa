/* Writing TIFF: in strips, with a page for each slice or member of a batch. */
#include "src/formats/tiff/internal.h"

#include "kernels/base/size.h"

#include <stdlib.h>

#define CLASSIC_BYTES 4000000000 /* leaving room for directories below 2^32 */

enum { STRIP_BYTES = 256 << 10, PAGE_OVERHEAD = 512 };

static bool set_samples(TIFF *file, const gp_desc *desc) {
    static uint16_t unspecified[UINT16_MAX]; /* zeros */
    static const uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    const int channels = (int)gp_desc_length(desc, 'c');
    const int colours = desc->meaning.model == GP_MODEL_CMYK ? 4
                        : channels == 3 || channels == 4 || (channels > 4 && desc->meaning.image)
                            ? 3
                            : 1;
    const char kind = gp_dtype_kind(desc->dtype);
    return TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, channels) &&
           TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 8 * gp_dtype_size(desc->dtype)) &&
           TIFFSetField(file, TIFFTAG_SAMPLEFORMAT,
                        kind == 'u'   ? SAMPLEFORMAT_UINT
                        : kind == 'i' ? SAMPLEFORMAT_INT
                                      : SAMPLEFORMAT_IEEEFP) &&
           TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
           TIFFSetField(file, TIFFTAG_PHOTOMETRIC,
                        colours == 4   ? PHOTOMETRIC_SEPARATED
                        : colours == 3 ? PHOTOMETRIC_RGB
                                       : PHOTOMETRIC_MINISBLACK) &&
           (channels == colours || TIFFSetField(file, TIFFTAG_EXTRASAMPLES, channels - colours,
                                                desc->meaning.alpha ? &alpha : unspecified));
}

/* Not every reader knows the predictors for floats and for 64 bits. */
static bool set_compression(TIFF *file, gp_dtype dtype, int level) {
    return level == 0 || (TIFFSetField(file, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) &&
                          TIFFSetField(file, TIFFTAG_ZIPQUALITY, level) &&
                          (gp_dtype_kind(dtype) == 'f' || dtype == GP_I64 ||
                           TIFFSetField(file, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL)));
}

static bool write_page(TIFF *file, const gp_tensor *tensor, const char *samples, int level) {
    const gp_desc *desc = &tensor->desc;
    const int64_t width = gp_desc_length(desc, 'w');
    const int64_t height = gp_desc_length(desc, 'h');
    const int64_t pitch = width * gp_desc_length(desc, 'c') * gp_dtype_size(desc->dtype);
    const int64_t rows = gp_clamp(STRIP_BYTES / pitch, 1, height);
    bool fine =
        TIFFSetField(file, TIFFTAG_IMAGEWIDTH, (uint32_t)width) &&
        TIFFSetField(file, TIFFTAG_IMAGELENGTH, (uint32_t)height) &&
        TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, (uint32_t)rows) && set_samples(file, desc) &&
        set_compression(file, desc->dtype, level) &&
        (!tensor->metadata[GP_BLOB_ICC].data ||
         TIFFSetField(file, TIFFTAG_ICCPROFILE, (uint32_t)tensor->metadata[GP_BLOB_ICC].size,
                      tensor->metadata[GP_BLOB_ICC].data));
    for (int64_t y = 0; fine && y < height; y += rows)
        fine = TIFFWriteEncodedStrip(file, (uint32_t)(y / rows), (char *)samples + y * pitch,
                                     gp_min(rows, height - y) * pitch) >= 0;
    return fine && TIFFWriteDirectory(file);
}

/* By way of memory, since libtiff goes back over what it wrote, and a pipe cannot. */
int gp_tiff_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err) {
    const gp_desc *desc = &tensor->desc;
    if ((gp_desc_axis(desc, 'n') >= 0 && gp_desc_axis(desc, 'd') >= 0) ||
        gp_desc_length(desc, 'c') > UINT16_MAX)
        return GP_FAIL(err, GP_EDATA,
                       "a TIFF holds one run of pages of up to 65535 channels, not %s of shape %s; "
                       "write .npy",
                       desc->layout, gp_desc_shape_text(desc).text);
    const int64_t pages = gp_desc_length(desc, 'n') * gp_desc_length(desc, 'd');
    const int64_t bytes = gp_desc_bytes(desc);
    const double overhead =
        (double)pages * (double)(PAGE_OVERHEAD + tensor->metadata[GP_BLOB_ICC].size);
    gp_tiff tiff = {.err = err};
    bool fine = gp_tiff_open(&tiff, (double)bytes + overhead > CLASSIC_BYTES ? "w8" : "w");
    for (int64_t i = 0; fine && i < pages; i++)
        fine = write_page(tiff.file, tensor, (const char *)tensor->data + bytes / pages * i,
                          gp_compression(options, 0));
    if (tiff.file)
        TIFFClose(tiff.file);
    if (fine && !tiff.failure)
        fwrite(tiff.bytes, 1, tiff.size, file);
    free(tiff.bytes);
    return tiff.failure ? tiff.failure
           : fine       ? GP_OK
                        : GP_FAIL(err, GP_EDATA, "libtiff refused it");
}
