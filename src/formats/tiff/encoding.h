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

/* Whether a compression that can takes each sample's difference from the pixel on its left. */
bool gp_tiff_predicts(const gp_tiff_encoding *e);

/* The bytes of a stored row. */
int64_t gp_tiff_pitch(const gp_tiff_encoding *encoding);

/* Gives some rows of the tensor as they are stored, in `scratch` if that differs. The rows are
 * counted through all the pages. */
int gp_tiff_pack_rows(TIFF *file, const gp_tiff_encoding *encoding, gp_range rows,
                      gp_buffer *scratch, const void **packed, gp_error *err);

/* The same rows as Deflate takes them, after the predictor and in the file's byte order. */
void gp_tiff_prepare_rows(const gp_tiff_encoding *encoding, bool swapped, gp_range rows,
                          uint8_t *out);

#endif
