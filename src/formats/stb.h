/* Decoding through stb_image. */
#ifndef GP_FORMATS_STB_H
#define GP_FORMATS_STB_H

#include "src/formats/format.h"

/* `least_bits` is the fewest that a pixel can take in this file. With `trims_alpha`, an alpha that
 * is opaque throughout is dropped. Even a header needs the pixels, which settle the channels. */
int gp_stb_read(const gp_source *source, double least_bits, bool trims_alpha, gp_tensor *tensor,
                gp_error *err);

#endif
