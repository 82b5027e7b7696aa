/* Formats that have a refusal in place of a reader. */
#ifndef GP_FORMATS_UNSUPPORTED_H
#define GP_FORMATS_UNSUPPORTED_H

#include "src/formats/format.h"

extern const gp_format gp_format_camera_raw, gp_format_heic, gp_format_avif, gp_format_jxl,
    gp_format_jp2, gp_format_pam, gp_format_exr, gp_format_dicom, gp_format_npz, gp_format_lfs;

#endif
