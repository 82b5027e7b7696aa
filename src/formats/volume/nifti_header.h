/* The header of NIfTI-1 and NIfTI-2, as numbers. nifti_clib prints its errors and reads only named
 * files, so it is not used. */
#ifndef GP_FORMATS_VOLUME_NIFTI_HEADER_H
#define GP_FORMATS_VOLUME_NIFTI_HEADER_H

#include "src/core/tensor.h"

/* Each with the four bytes that follow it. */
enum { GP_NIFTI_1_BYTES = 352, GP_NIFTI_2_BYTES = 544, GP_NIFTI_RANK = 7 };

enum {
    GP_INTENT_LAST_STATISTIC = 24,
    GP_INTENT_LABEL = 1002,
    GP_INTENT_NEURONAME = 1003,
    GP_INTENT_SYMMATRIX = 1005,
    GP_INTENT_DISPVECT = 1006,
    GP_INTENT_VECTOR = 1007,
};

/* The fields have the standard's names. A text that fills its field has no NUL. */
typedef struct gp_nifti_header {
    int version;
    bool big_endian;
    double dim[GP_NIFTI_RANK + 1], pixdim[GP_NIFTI_RANK + 1];
    double datatype, bitpix, vox_offset, scl_slope, scl_inter, xyzt_units;
    double qform_code, quatern[3], qoffset[3];
    double sform_code, srow[3][4];
    double intent_code, intent_p[3];
    double dim_info, slice_code, slice_start, slice_end, slice_duration, toffset;
    double cal_range[2], gl_range[2];       /* each has the maximum first */
    double extents, session_error, regular; /* left from ANALYZE */
    char intent_name[16], descrip[80], aux_file[24];
    char unused[28]; /* data_type and db_name, or NIfTI-2's unused_str */
} gp_nifti_header;

/* 1 or 2, by the first four bytes; otherwise 0. */
int gp_nifti_version(const uint8_t *bytes, size_t size);

int gp_nifti_parse(const uint8_t *bytes, size_t size, gp_nifti_header *header, gp_error *err);

/* Little-endian, in zeroed bytes. */
void gp_nifti_format(const gp_nifti_header *header, uint8_t *bytes);

/* These two turn RAS into LPS and back. The second sets the fields of space alone. */
int gp_nifti_get_geometry(const gp_nifti_header *header, gp_geometry *geometry, gp_error *err);
void gp_nifti_set_geometry(gp_nifti_header *header, const gp_geometry *geometry);

/* For a new header, which has no units yet. */
void gp_nifti_set_time(gp_nifti_header *header, const gp_geometry *geometry);

#endif
