/* The units of a calibration, as ImageJ and OME spell them. */
#ifndef GP_FORMATS_TIFF_HEADER_UNITS_H
#define GP_FORMATS_TIFF_HEADER_UNITS_H

/* These give 0 for a unit that they do not know. */
double gp_tiff_millimetres(const char *name);
double gp_tiff_seconds(const char *name);

#endif
