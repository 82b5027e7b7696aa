/* EXIF's tags, which are laid out as a TIFF's are, and the orientation that they give. */
#ifndef GP_FORMATS_EXIF_H
#define GP_FORMATS_EXIF_H

#include "src/core/tensor.h"

#define GP_EXIF_PREFIX "Exif\0\0"

/* The value of a tag in the first directory, or -1 if it is not within sight. `tiff` starts at the
 * byte-order mark. */
int64_t gp_exif_find(const uint8_t *tiff, size_t size, uint32_t tag);

/* Changes a dense image's shape and view so that it reads upright. An orientation that is not from
 * 2 to 8 changes nothing. */
void gp_turn_upright(gp_tensor *image, int64_t orientation);

/* The same by an EXIF block, with or without its prefix. */
void gp_exif_turn_upright(gp_tensor *image, const uint8_t *exif, size_t size);

#endif
