/* Which parts of a NIfTI's or a MetaImage's header go to the output. Its grid travels in the
 * description instead. */
#ifndef GP_FORMATS_VOLUME_CARRY_H
#define GP_FORMATS_VOLUME_CARRY_H

#include "src/formats/metadata/carry.h"

/* As gp_metadata_carry, for GP_BLOB_NIFTI and GP_BLOB_METAIMAGE. */
int gp_volume_header_carry(const gp_carrying *how, const gp_tensor *in, gp_blob_buffers *buffers,
                           gp_tensor *out, gp_error *err);

#endif
