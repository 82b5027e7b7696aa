/* A JPEG file's segments, and what follows its end, walked without decoding. */
#ifndef GP_FORMATS_JPEG_SEGMENTS_H
#define GP_FORMATS_JPEG_SEGMENTS_H

#include "src/formats/format.h"

/* Reports the segments and the trailing data that the tensor leaves out, and offers the JPEGs that
 * follow the first as members, for `jpeg` to read. This does nothing unless the source asks for it.
 */
int gp_jpeg_survey(const gp_format *jpeg, const gp_source *source, const gp_tensor *tensor,
                   gp_error *err);

#endif
