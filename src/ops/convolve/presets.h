/* The kernels that have names. */
#ifndef GP_OPS_CONVOLVE_PRESETS_H
#define GP_OPS_CONVOLVE_PRESETS_H

#include "src/ops/common/option.h"
#include "src/ops/convolve/weights.h"

typedef struct gp_preset gp_preset;

/* What --kernel said. */
typedef struct gp_kernel_choice {
    const char *text;
    const gp_preset *preset; /* NULL for rows or a file */
    int count;
    double numbers[GP_MAX_SPATIAL]; /* the preset's */
    bool physical;                  /* Its sigmas are in millimetres, not samples. */
} gp_kernel_choice;

gp_option_parser gp_parse_kernel; /* gp_kernel_choice */

/* A preset's weights as inline rows, or NULL if they depend on the number of axes. */
const char *gp_preset_rows(const gp_preset *preset);

/* For the others: their size along an axis that they span, unless it is physical, and their weights
 * for an input with this geometry. */
int64_t gp_preset_size(const gp_kernel_choice *choice, int axis);
int gp_preset_weights(const gp_kernel_choice *choice, int axes, const gp_geometry *geometry,
                      gp_weights *weights, gp_error *err);

/* The preset that `text` may be a misspelling of, or NULL. */
const char *gp_preset_suggest(const char *text);

#endif
