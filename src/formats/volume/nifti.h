/* What carrying a header needs of NIfTI's writer. */
#ifndef GP_FORMATS_VOLUME_NIFTI_H
#define GP_FORMATS_VOLUME_NIFTI_H

#include "src/formats/volume/nifti_header.h"

/* The header of a volume that comes from another format, with what its description says of time
 * and channels. Like a header that was read, it gets its grid and its type when it is written. */
gp_nifti_header gp_nifti_new_header(const gp_desc *desc);

#endif
