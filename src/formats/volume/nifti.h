/* What carrying a header needs of NIfTI's reader and writer. */
#ifndef GP_FORMATS_VOLUME_NIFTI_H
#define GP_FORMATS_VOLUME_NIFTI_H

#include "src/formats/source.h"
#include "src/formats/volume/nifti_header.h"

/* The header of a volume that comes from another format, with what its description says of time
 * and channels. Like a header that was read, it gets its grid and its type when it is written. */
gp_nifti_header gp_nifti_new_header(const gp_desc *desc);

/* Takes the next header extension from `rest`. Returns false if no whole one is left. */
bool gp_nifti_take_extension(gp_span *rest, bool big_endian, uint32_t *code, gp_span *content);

/* Adds an extension to the tensor's NIfTI header, in little-endian order and padded. */
int gp_nifti_append_extension(gp_blob_buffers *buffers, uint32_t code, gp_span content,
                              gp_tensor *tensor, gp_error *err);

#endif
