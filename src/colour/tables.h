/* Has lcms2 fill the tables of a colour step. lcms2 converts no picture itself, since every device
 * must give the same bytes. The caller frees the tables, even after a failure. */
#ifndef GP_COLOUR_TABLES_H
#define GP_COLOUR_TABLES_H

#include "kernels/steps/colour.h"
#include "src/colour/space.h"

/* Relative colorimetric, with black-point compensation, for samples of this type. The result has
 * `colours`, which is the target's own count, or 1 from grey to sRGB. Leaves the conversion zeroed
 * if it would change no colour by more than an 8-bit level. */
int gp_tables_convert(gp_colour_conversion *conversion, cmsHPROFILE from, cmsHPROFILE to,
                      int colours, gp_dtype dtype, gp_error *err);

/* To the linear light of a grey or RGB space, and back. Leaves both zeroed if its curve is sRGB's,
 * which the filters undo by themselves. */
int gp_tables_linearise(gp_colour_conversion *to_linear, gp_colour_conversion *from_linear,
                        cmsHPROFILE space, gp_error *err);

#endif
