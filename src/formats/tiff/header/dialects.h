/* What each kind of header does to be read and carried, and the means that it has for that. */
#ifndef GP_FORMATS_TIFF_HEADER_DIALECTS_H
#define GP_FORMATS_TIFF_HEADER_DIALECTS_H

#include "kernels/steps/geometry.h"
#include "src/core/matrix.h"
#include "src/formats/tiff/header/header.h"

#include <stdio.h>

/* An output's header, as it is being made. */
typedef struct gp_tiff_carrier {
    const gp_carrying *how;
    const gp_tensor *in;
    gp_tiff_header from, to;
    gp_matrix
        to_input;   /* from a voxel of the output's grid to the index that it has in the input's */
    bool regridded; /* That is not the identity, or the sizes differ. */
    bool moved;     /* The grid differs, or the content has moved on it. */
    bool resliced;  /* The slices are not the input's, one for one. */
    bool rescaled;  /* The values are on another scale. */
    bool big_endian;
    gp_blob_buffers *buffers;
    gp_tensor *out;
    int status; /* the first failure */
    gp_error *err;
} gp_tiff_carrier;

/* An entry's text, up to any NUL. */
gp_span gp_tiff_text(gp_ifd_entry entry);

/* Whether personal fields are to be dropped. */
bool gp_tiff_is_safe(const gp_tiff_carrier *c);

void gp_tiff_lose(const gp_tiff_carrier *c, const char *name);

/* These add a tag to the output. Entries without values are left out. */
void gp_tiff_put_entry(gp_tiff_carrier *c, gp_ifd_entry entry);
void gp_tiff_put_doubles(gp_tiff_carrier *c, uint16_t tag, const double *values, int64_t count);

/* The tag has what the function prints, unless that returns false. */
typedef bool gp_tiff_printer(gp_tiff_carrier *c, FILE *stream);
void gp_tiff_put_printed(gp_tiff_carrier *c, uint16_t tag, gp_tiff_printer *print);

/* The same for a description in lines or JSON. It loses its personal fields if that is wanted. */
void gp_tiff_carry_description(gp_tiff_carrier *c, gp_tiff_printer *print);

/* Pixels for each unit along x and y, and TIFF's code for that unit. */
void gp_tiff_put_resolution(gp_tiff_carrier *c, const double per_unit[2], int unit);

/* Writes any resolution of the input's again, for the output's pixels. */
void gp_tiff_carry_resolution(gp_tiff_carrier *c);

/* How many of the input's voxels one of the output's spans along an axis. */
double gp_tiff_pitch_along(const gp_tiff_carrier *c, int axis);

/* Makes the geometry known if these spacings, in millimetres, are all usable. */
void gp_tiff_calibrate(gp_geometry *geometry, const double spacing[GP_MAX_SPATIAL]);

/* Readers add the axes, and any calibration. A stack that has no header of its own to carry is
 * described from its desc alone, by the functions that `make` one. */
void gp_imagej_read(const gp_tiff_pages *pages, gp_tiff_axes *axes, gp_geometry *geometry);
bool gp_imagej_holds(const gp_desc *desc);
void gp_imagej_carry(gp_tiff_carrier *c);
void gp_imagej_make(gp_tiff_carrier *c);

/* The look-up table, and the tags with slice labels, ranges and overlays. */
void gp_imagej_carry_extras(gp_tiff_carrier *c);

bool gp_ome_holds(const gp_desc *desc);
void gp_ome_carry(gp_tiff_carrier *c);
void gp_ome_make(gp_tiff_carrier *c);

/* Returns false if the shape is not that of the pages. `*bands` says that it names channels. */
bool gp_shaped_read(const gp_tiff_pages *pages, gp_tiff_axes *axes, bool *bands);
void gp_shaped_carry(gp_tiff_carrier *c);
void gp_shaped_make(gp_tiff_carrier *c);

void gp_geotiff_read(const gp_ifd *ifd, gp_geometry *geometry);
void gp_geotiff_carry(gp_tiff_carrier *c);

void gp_gdal_read_no_data(const gp_ifd *ifd, gp_desc *desc);
void gp_gdal_put_no_data(gp_tiff_carrier *c);
void gp_gdal_carry_metadata(gp_tiff_carrier *c);

#endif
