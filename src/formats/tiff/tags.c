/* From a TIFF page's tags to its tensor's resolution and metadata. */
#include "src/formats/tiff/internal.h"

#include "src/formats/exif.h"

#include <math.h>

/* ITK writes one pixel to the millimetre when it knows no better. */
gp_resolution gp_tiff_resolution(const gp_ifd *ifd) {
    const gp_resolution said = gp_exif_resolution(ifd);
    const bool is_default =
        said.unit == GP_PER_INCH && said.x == said.y && (fabs(said.x - 25.4) < 1e-5 || said.x == 1);
    return is_default ? (gp_resolution){0} : said;
}

int gp_tiff_keep_metadata(const gp_tiff *tiff, const gp_ifd *ifd, const gp_source *source,
                          gp_tensor *tensor) {
    /* A microscope's resolution measures the specimen, and resampling would make it false. */
    if (tiff->dialect != GP_TIFF_IMAGEJ && tiff->dialect != GP_TIFF_OME)
        tensor->desc.resolution = gp_tiff_resolution(ifd);
    return GP_OK;
}
