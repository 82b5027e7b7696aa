/* What the files of this folder share. */
#ifndef GP_FORMATS_PNG_INTERNAL_H
#define GP_FORMATS_PNG_INTERNAL_H

#include "src/formats/format.h"
#include "src/formats/png/chunks.h"
#include "src/formats/png/scanlines.h"

#include <png.h>

/* libpng's error pointer must be a gp_error. */
void gp_png_on_error(png_structp png, png_const_charp message);
void gp_png_on_warning(png_structp png, png_const_charp message);

/* Reads the picture in the IDAT chunks and its profile, and does not turn it upright. With
 * `picture.indices`, a palette is neither applied nor kept. */
int gp_png_decode(const gp_source *source, gp_tensor *tensor, gp_png_coding *coding, gp_error *err);

/* Gives that tensor what the other chunks say, and reports the rest, apart from the animation. */
int gp_png_read_metadata(const gp_source *source, const gp_png_index *index, gp_tensor *tensor,
                         gp_error *err);

/* Makes that tensor the frame that is wanted, oriented, and reports and offers the others. */
int gp_png_read_animation(const gp_source *source, const gp_png_index *index, int64_t orientation,
                          gp_tensor *tensor, gp_error *err);

/* Keeps a tEXt, zTXt or iTXt chunk as the blob that it is. `*allowance` is the number of bytes that
 * the file's texts may still be inflated to. */
int gp_png_read_text(const gp_source *source, const gp_chunk *chunk, int64_t *allowance,
                     gp_tensor *tensor, gp_error *err);

/* Writes the text, XMP and IPTC. */
int gp_png_put_texts(FILE *file, const gp_tensor *tensor, gp_error *err);

/* Writes all that lies between the profile and the pixels, and then all that follows those. */
int gp_png_put_metadata(FILE *file, const gp_tensor *tensor, const gp_png_pixels *pixels,
                        gp_error *err);
void gp_png_put_end(FILE *file, const gp_tensor *tensor);

int gp_png_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);
int gp_png_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                      gp_rows **rows, gp_error *err);
bool gp_png_needs_whole(const gp_tensor *tensor, const gp_write_options *options);
int gp_png_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                        gp_frame_writer **writer, gp_error *err);

#endif
