/* What the files of this folder share. The native blob has other programs' extensions, as stored.
 */
#ifndef GP_FORMATS_GIF_INTERNAL_H
#define GP_FORMATS_GIF_INTERNAL_H

#include "src/formats/format.h"

/* The application extension that has the number of repeats, or 0 for ever. */
#define GP_GIF_LOOP "NETSCAPE2.0"

/* Keeps or reports an extension that is neither a frame's control nor the loop count. The span goes
 * from its introducer to its terminator. */
int gp_gif_read_extension(const gp_source *source, gp_span extension, gp_tensor *tensor,
                          gp_error *err);

void gp_gif_put_extensions(FILE *file, const gp_tensor *tensor);

int gp_gif_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                 gp_error *err);
int gp_gif_write_frames(FILE *file, const gp_tensor *first, const gp_write_options *options,
                        gp_frame_writer **writer, gp_error *err);

#endif
