/* Turning a PNG's unfiltered row into a tensor's samples. */
#ifndef GP_FORMATS_PNG_EXPAND_H
#define GP_FORMATS_PNG_EXPAND_H

#include "kernels/math/png.h"

void gp_png_expand(const gp_png_expansion *how, const uint8_t *row, int64_t width, uint8_t *out);

#endif
