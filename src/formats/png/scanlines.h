/* Decoding a PNG's pixels, a row at a time. */
#ifndef GP_FORMATS_PNG_SCANLINES_H
#define GP_FORMATS_PNG_SCANLINES_H

#include "src/formats/png/expand.h"
#include "src/formats/source.h"

/* What the chunks before the pixels say. */
typedef struct gp_png_coding {
    size_t start; /* of the first IDAT chunk */
    int64_t width, height;
    bool interlaced, has_palette;
    gp_png_expansion expansion;
} gp_png_coding;

/* Gives a tensor that has been described its samples, or leaves them to be fetched if the source
 * takes rows and the picture is not interlaced. The last row is given only if the whole file is
 * sound. */
int gp_png_read_scanlines(const gp_source *source, const gp_png_coding *coding, gp_tensor *tensor,
                          gp_error *err);

#endif
