/* Which cards of a FITS header stay true after the operations, and how its coordinates change. */
#ifndef GP_FORMATS_FITS_CARRY_H
#define GP_FORMATS_FITS_CARRY_H

#include "src/formats/metadata/carry.h"

/* Gives `out` its GP_BLOB_FITS. This fails only for want of memory. */
int gp_fits_header_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                         gp_tensor *out, gp_error *err);

#endif
