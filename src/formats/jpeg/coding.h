/* How a JPEG is coded, in the terms of our own decoders. */
#ifndef GP_FORMATS_JPEG_CODING_H
#define GP_FORMATS_JPEG_CODING_H

#include "kernels/jpeg.h"
#include "src/formats/jpeg/library.h"
#include "src/formats/source.h"

/* For a codec that has just read the header. It leaves out the progression. False if only
 * libjpeg can decode the file. */
bool gp_jpeg_describe_coding(j_decompress_ptr codec, const gp_source *source, gp_jpeg *jpeg);

#endif
