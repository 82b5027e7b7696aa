/* A JPEG's metadata, between its segments and a tensor's blobs. */
#ifndef GP_FORMATS_JPEG_METADATA_H
#define GP_FORMATS_JPEG_METADATA_H

#include "src/formats/exif.h"

enum { GP_JPEG_MAX_SEGMENT = 65533, GP_JPEG_MAX_EXIF = GP_JPEG_MAX_SEGMENT - GP_EXIF_PREFIX_BYTES };

struct jpeg_compress_struct;

/* Gives a tensor that has its desc all the blobs but the profile, and the resolution, from the
 * segments before the first scan. It reports those that it leaves out. */
int gp_jpeg_keep_metadata(const gp_source *source, gp_tensor *tensor, gp_error *err);

/* Whether the JFIF segment can hold this picture's resolution. */
bool gp_jpeg_fits_resolution(const gp_desc *desc);

/* Starts compressing, and writes all the tensor's metadata. libjpeg's own errors jump. */
int gp_jpeg_start_with_metadata(struct jpeg_compress_struct *codec, const gp_tensor *tensor,
                                gp_error *err);

#endif
