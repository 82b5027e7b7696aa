/* What the PNG format offers to runs that use a GPU's codec. */
#ifndef GP_FORMATS_PNG_PNG_H
#define GP_FORMATS_PNG_PNG_H

#include "kernels/png.h"
#include "src/formats/format.h"

/* Whether the file is one that a gp_png_engine takes. If so the tensor is what reading it would
 * give, but for its data. `bytes` are the source's own, in which it checks the chunks and joins
 * their data into one stream. If they are NULL, it goes by the header and gives no stream. */
bool gp_png_inspect(const gp_source *source, uint8_t *bytes, gp_tensor *tensor, gp_png *png);

#endif
