/* A picture's colour space as an lcms2 profile, however its file names it. */
#ifndef GP_COLOUR_SPACE_H
#define GP_COLOUR_SPACE_H

#include "kernels/base/buffer.h"
#include "src/core/tensor.h"

#include <lcms2.h>

/* These give a profile for cmsCloseProfile, or NULL. */

/* NULL if the bytes are damaged, or describe something other than a picture's colours. */
cmsHPROFILE gp_space_open(gp_blob icc);

/* Grey has sRGB's curve. */
cmsHPROFILE gp_space_srgb(bool grey);

/* Linear light, with sRGB's primaries. */
cmsHPROFILE gp_space_linear(bool grey);

/* What the light of an HDR picture is measured against. */
typedef enum gp_highlights {
    GP_HIGHLIGHTS_COMPRESSED, /* for an ordinary screen, with 203 cd/m² as white */
    GP_HIGHLIGHTS_LINEAR,     /* in proportion, with 1 for the brightest */
    GP_HIGHLIGHTS_KEPT,       /* in proportion, with 1 for 203 cd/m² */
} gp_highlights;

/* From PNG's cICP, which outranks a profile. NULL if there is none, or its codes are unknown. */
cmsHPROFILE gp_space_from_cicp(const gp_colour_tags *tags, bool grey, gp_highlights highlights);

/* From the other tags, which a profile outranks. NULL if they say sRGB, or nothing. */
cmsHPROFILE gp_space_from_tags(const gp_colour_tags *tags, bool grey);

/* Gives the bytes of a profile that one of these made, which are the same at any date. */
int gp_space_save(cmsHPROFILE profile, gp_buffer *bytes, gp_blob *icc, gp_error *err);

int gp_space_colours(cmsHPROFILE profile);

/* lcms2's code for pixels of the profile's space, as uint16_t or as float. */
cmsUInt32Number gp_space_format(cmsHPROFILE profile, bool floats);

#endif
