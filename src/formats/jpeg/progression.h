/* Finds the scans of a progressive JPEG, for a GPU's decoder. */
#ifndef GP_FORMATS_JPEG_PROGRESSION_H
#define GP_FORMATS_JPEG_PROGRESSION_H

#include "kernels/jpeg.h"

/* Fills in the progression of a file whose frame is known, and changes the bytes of its scans as
 * gp_partial_scan says. `ids` are the components'. False if anything is unusual; libjpeg then
 * needs the file as it was. */
bool gp_jpeg_find_progression(gp_jpeg *jpeg, uint8_t *bytes, const int ids[3]);

#endif
