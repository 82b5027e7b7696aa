/* Writing JPEG, from samples or from a scan that a GPU has coded. */
#ifndef GP_FORMATS_JPEG_WRITE_H
#define GP_FORMATS_JPEG_WRITE_H

#include "kernels/jpeg.h"
#include "src/formats/format.h"

/* What writing takes for this quality: the tables for luma and for chroma, and an image's frame. */
int gp_jpeg_make_tables(int quality, gp_coding_tables tables[2], gp_error *err);
gp_jpeg_frame gp_jpeg_frame_of(const gp_desc *image, int quality);

int gp_jpeg_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);
int gp_jpeg_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err);

#endif
