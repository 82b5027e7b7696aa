/* Writing gzip and zlib streams, through libdeflate. */
#ifndef GP_FORMATS_DEFLATE_H
#define GP_FORMATS_DEFLATE_H

#include "kernels/base/size.h"
#include "src/formats/format.h"

/* `out` receives the stream, and `*size` its length. */
int gp_deflate(const void *data, size_t *size, bool gzip, int level, gp_buffer *out, gp_error *err);

#endif
