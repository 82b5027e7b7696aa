/* The header of NIfTI-1 and NIfTI-2, as numbers. nifti_clib prints its errors and reads only named
 * files, so it is not used. */
#ifndef GP_FORMATS_VOLUME_NIFTI_HEADER_H
#define GP_FORMATS_VOLUME_NIFTI_HEADER_H

#include "src/core/tensor.h"
#include "src/formats/omissions.h"

/* Each with the four bytes that follow it. */
enum { GP_NIFTI_1_BYTES = 352, GP_NIFTI_2_BYTES = 544, GP_NIFTI_RANK = 7 };

/* The fields have the standard's names. */
typedef struct gp_nifti_header {
    int version;
    bool big_endian;
    double dim[GP_NIFTI_RANK + 1], pixdim[GP_NIFTI_RANK + 1];
    double datatype, bitpix, intent_code, vox_offset, scl_slope, scl_inter, xyzt_units;
    double qform_code, quatern[3], qoffset[3];
    double sform_code, srow[3][4];
} gp_nifti_header;

/* 1 or 2, by the first four bytes; otherwise 0. */
int gp_nifti_version(const uint8_t *bytes, size_t size);

int gp_nifti_parse(const uint8_t *bytes, size_t size, gp_nifti_header *header, gp_error *err);

/* Reports the fields that are set in a parsed header's bytes, but that the struct does not have. */
void gp_nifti_omit_fields(const gp_nifti_header *header, const uint8_t *bytes,
                          gp_omissions *omissions);

/* Little-endian, in `vox_offset` zeroed bytes. */
void gp_nifti_format(const gp_nifti_header *header, uint8_t *bytes);

/* These two turn RAS into LPS and back. */
int gp_nifti_get_geometry(const gp_nifti_header *header, gp_geometry *geometry, gp_error *err);
void gp_nifti_set_geometry(gp_nifti_header *header, const gp_geometry *geometry);

/* Reports what the header says of place and time that `written`, made from its geometry, does not.
 */
void gp_nifti_omit_geometry(const gp_nifti_header *header, const gp_nifti_header *written,
                            gp_omissions *omissions);

#endif
