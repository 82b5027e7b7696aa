/* Whether two pictures are in the same colour space, however each names it. */
#ifndef GP_COLOUR_LIKENESS_H
#define GP_COLOUR_LIKENESS_H

#include "src/core/tensor.h"

/* They are if no samples would look different in the two. A picture that names no space is in sRGB,
 * or in linear sRGB if it has floats. */
bool gp_same_colour_space(const gp_tensor *a, const gp_tensor *b);

#endif
