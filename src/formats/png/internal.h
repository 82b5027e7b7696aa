/* What the files of this folder share. */
#ifndef GP_FORMATS_PNG_INTERNAL_H
#define GP_FORMATS_PNG_INTERNAL_H

#include "src/formats/format.h"
#include "src/formats/png/chunks.h"

#include <png.h>

/* libpng's error pointer must be a gp_error. */
void gp_png_on_error(png_structp png, png_const_charp message);
void gp_png_on_warning(png_structp png, png_const_charp message);

/* Reads the picture in the IDAT chunks and its profile, and does not turn it upright. */
int gp_png_decode(const gp_source *source, gp_tensor *tensor, gp_error *err);

/* Makes that tensor the first frame, upright, and reports and offers the other pictures. */
int gp_png_read_animation(const gp_source *source, const gp_png_index *index, gp_tensor *tensor,
                          gp_error *err);

int gp_png_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);

#endif
