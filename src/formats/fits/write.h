/* Writing FITS: one primary image. */
#ifndef GP_FORMATS_FITS_WRITE_H
#define GP_FORMATS_FITS_WRITE_H

#include "src/formats/format.h"

/* FITS has unsigned bytes and signed words. The other integers are stored with this BZERO, which
 * flips their top bit. It is 0 for the rest. */
double gp_fits_zero(gp_dtype dtype);
void gp_fits_flip_top_bits(void *samples, int64_t count, int size);

int gp_fits_write(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                  gp_error *err);
int gp_fits_write_rows(FILE *file, const gp_tensor *tensor, const gp_write_options *options,
                       gp_rows **rows, gp_error *err);
bool gp_fits_needs_whole(const gp_tensor *tensor, const gp_write_options *options);
void gp_fits_arrange(const gp_desc *desc, char *layout);

#endif
