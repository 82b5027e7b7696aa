/* The --background colour, which pads and shows through where alpha is dropped. */
#ifndef GP_OPS_COMMON_BACKGROUND_H
#define GP_OPS_COMMON_BACKGROUND_H

#include "src/ops/common/option.h"

/* All zero is opaque white. */
typedef struct gp_background {
    uint32_t inverse_rgba; /* the complement of 0xRRGGBBAA */
    gp_numbers numbers;    /* if there are any: sample values, in place of the colour */
    bool given;
} gp_background;

gp_option_parser gp_parse_background;

/* Fills one value for each of desc's channels, on the scale of its samples. */
int gp_background_values(const gp_background *background, const gp_desc *desc, double *values,
                         gp_error *err);

#endif
