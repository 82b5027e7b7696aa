/* The --background colour, which pads and shows through where alpha is dropped. */
#ifndef GP_OPS_COMMON_BACKGROUND_H
#define GP_OPS_COMMON_BACKGROUND_H

#include "src/ops/common/option.h"

/* All zero is opaque white. */
typedef struct gp_background {
    uint32_t inverse_rgba; /* the complement of 0xRRGGBBAA */
    gp_numbers numbers;    /* if there are any, in place of the colour */
    bool given;
    bool flat; /* The output has no alpha, so a translucent colour goes over white. */
} gp_background;

gp_option_parser gp_parse_background;

/* Fills one value for each of desc's channels, on the scale of its samples. Labels get 0 unless an
 * id was given. */
int gp_background_values(const gp_background *background, const gp_desc *desc, double *values,
                         gp_error *err);

/* Measurements take no alpha, so for them a transparent background means their missing value. */
gp_background gp_background_for(const gp_background *background, const gp_desc *desc);

/* Whether this picture lacks the alpha that the background needs, and can be given it. */
bool gp_background_adds_alpha(const gp_background *background, const gp_desc *desc);

/* Fills each of desc's channels with a colour that is on the scale of its samples. */
void gp_colour_values(const double rgba[4], const gp_desc *desc, double *values);

#endif
