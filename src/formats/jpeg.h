/* What the JPEG format offers to runs that use a GPU's codec. */
#ifndef GP_FORMATS_JPEG_H
#define GP_FORMATS_JPEG_H

#include "kernels/jpeg.h"
#include "src/formats/format.h"

enum { GP_JPEG_ICC_MARKER = 0xe2 };

/* Whether the file is one that a gp_jpeg_engine takes. If so the tensor is what reading it would
 * give, but for its data. */
bool gp_jpeg_inspect(const gp_source *source, gp_tensor *tensor, gp_jpeg *jpeg);

/* Whether this quality is written as 4:2:0 rather than 4:4:4. */
bool gp_jpeg_halves_chroma(int quality);

int gp_jpeg_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);

/* Writes a file that another encoder made, adding the tensor's profile. */
void gp_jpeg_write_coded(FILE *file, const uint8_t *bytes, size_t size, const gp_tensor *tensor);

#endif
