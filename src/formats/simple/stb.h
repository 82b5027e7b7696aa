/* Decoding through stb_image. */
#ifndef GP_FORMATS_SIMPLE_STB_H
#define GP_FORMATS_SIMPLE_STB_H

#include "src/formats/format.h"

/* stb_image overlooks much in a header, and does not notice the end of a file. So the caller reads
 * the real header and checks that the pixels are all there. The decoder is then shown `header`, of
 * a kind that it reads rightly, followed by the range `body` of the file. */
int gp_stb_read(const gp_source *source, const void *header, int64_t header_size, gp_range body,
                const gp_desc *desc, gp_tensor *tensor, gp_error *err);

#endif
