/* The EXIF orientation tag. */
#ifndef GP_FORMATS_EXIF_H
#define GP_FORMATS_EXIF_H

#include "src/core/tensor.h"

/* Changes a dense image's shape and view so that it reads upright. `tiff` is the EXIF block from
 * its byte-order mark on; a damaged one changes nothing. */
void gp_exif_turn_upright(gp_tensor *image, const uint8_t *tiff, size_t size);

#endif
