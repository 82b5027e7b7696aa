/* Writing a MetaImage. */
#ifndef GP_FORMATS_VOLUME_METAIMAGE_WRITE_H
#define GP_FORMATS_VOLUME_METAIMAGE_WRITE_H

#include "src/formats/format.h"

int gp_meta_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);

/* Only without compression. */
int gp_meta_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err);

#endif
