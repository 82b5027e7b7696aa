/* How a tensor's samples are stored in a TIFF. A file keeps what it can of its input's way. */
#ifndef GP_FORMATS_TIFF_ENCODING_H
#define GP_FORMATS_TIFF_ENCODING_H

#include "src/formats/format.h"

#include <tiffio.h>

typedef struct gp_tiff_encoding {
    const gp_tensor *tensor;
    int bits, colours, samples; /* The last two are of a pixel. */
    uint16_t photometric, compression;
    int level;           /* Deflate's, or JPEG's quality */
    bool looks_up_alpha; /* Each index is followed by the alpha that the palette gives it. */
} gp_tiff_encoding;

gp_tiff_encoding gp_tiff_choose_encoding(const gp_tensor *tensor, const gp_write_options *options);

/* Sets the tags that describe it in libtiff's current directory. */
bool gp_tiff_set_encoding(TIFF *file, const gp_tiff_encoding *encoding);

/* The bytes of a stored row. */
int64_t gp_tiff_pitch(const gp_tiff_encoding *encoding);

/* Gives some rows of the tensor as they are stored, in `scratch` if that differs. The rows are
 * counted through all the pages. */
int gp_tiff_pack_rows(TIFF *file, const gp_tiff_encoding *encoding, gp_range rows,
                      gp_buffer *scratch, const void **packed, gp_error *err);

#endif
