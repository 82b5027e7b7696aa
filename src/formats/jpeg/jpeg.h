/* What the JPEG format offers to runs that use a GPU's codec. */
#ifndef GP_FORMATS_JPEG_JPEG_H
#define GP_FORMATS_JPEG_JPEG_H

#include "kernels/jpeg.h"
#include "src/formats/format.h"

/* Whether the file is one that a gp_jpeg_engine takes. If so the tensor is what reading it would
 * give, but for its data. */
bool gp_jpeg_inspect(const gp_source *source, gp_tensor *tensor, gp_jpeg *jpeg);

/* A scan zigzags through each block along its diagonals. */
void gp_jpeg_scan_order(uint8_t order[GP_BLOCK_SAMPLES]);

/* A picture's scan, as a gp_jpeg_engine encoded it. */
typedef struct gp_jpeg_coded {
    const gp_segment *segments;
    int count;
    const uint32_t *words;
} gp_jpeg_coded;

/* What writing takes for this quality: the tables for luma and for chroma, and an image's frame. */
int gp_jpeg_make_tables(int quality, gp_coding_tables tables[2], gp_error *err);
gp_jpeg_frame gp_jpeg_frame_of(const gp_desc *image, int quality);

int gp_jpeg_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);
int gp_jpeg_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err);

#endif
