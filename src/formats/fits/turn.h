/* World coordinates for pixel axes that have been turned or sheared. */
#ifndef GP_FORMATS_FITS_TURN_H
#define GP_FORMATS_FITS_TURN_H

#include "kernels/base/buffer.h"
#include "src/core/matrix.h"
#include "src/formats/bytes.h"

/* `turn` takes a new pixel's x and y, counted from 0, to the old ones. It has no shift. `*cards`
 * becomes a header for the new pixels, which lies in `room`. */
int gp_fits_turn(const gp_matrix *turn, gp_span *cards, gp_buffer *room, gp_error *err);

#endif
