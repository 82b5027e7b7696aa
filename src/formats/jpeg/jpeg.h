/* What the JPEG format offers to runs that use a GPU's codec. */
#ifndef GP_FORMATS_JPEG_JPEG_H
#define GP_FORMATS_JPEG_JPEG_H

#include "src/formats/jpeg/write.h"

/* Whether the file is one that a gp_jpeg_engine takes. If so the tensor is what reading it would
 * give, but for its data. `bytes` are the source's own, which this may change, or NULL to go by the
 * header. */
bool gp_jpeg_inspect(const gp_source *source, uint8_t *bytes, gp_tensor *tensor, gp_jpeg *jpeg);

#endif
