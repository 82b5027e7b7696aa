/* What the files of `convolve` share. */
#ifndef GP_OPS_CONVOLVE_CONVOLVE_H
#define GP_OPS_CONVOLVE_CONVOLVE_H

#include "src/ops/common/array.h"
#include "src/ops/common/border.h"

typedef enum gp_convolve_method {
    GP_METHOD_AUTO,
    GP_METHOD_DIRECT,
    GP_METHOD_FFT,
    GP_METHOD_FFT_REAL,
    GP_METHOD_FFT_PACKED,
} gp_convolve_method;

/* In the order of the enum, ending with NULL. */
extern const char *const gp_convolve_methods[];

/* A kernel as the user means it, before any flip. Start from a zeroed struct, and free it even
 * after a failure. */
typedef struct gp_weights {
    int64_t size[GP_MAX_SPATIAL];
    gp_array dense;                   /* may be empty if there are factors */
    gp_array factors[GP_MAX_SPATIAL]; /* each along its own axis; empty unless it is separable */
    double sharpen;                   /* the amount of an unsharp mask over this blur, or 0 */
} gp_weights;

typedef struct gp_preset gp_preset;

/* What --kernel said. */
typedef struct gp_kernel_choice {
    const char *text;
    const gp_preset *preset; /* NULL for rows or a file */
    int count;
    double numbers[GP_MAX_SPATIAL]; /* the preset's */
} gp_kernel_choice;

typedef struct gp_convolve_params {
    gp_kernel_choice kernel;
    bool normalize, correlate;
    gp_sides anchor; /* any value may be 0 */
    gp_border_choice border;
    int method;
    gp_array given; /* once loaded, unless the kernel depends on the number of axes */
} gp_convolve_params;

gp_option_parser gp_parse_kernel; /* gp_kernel_choice */

/* A preset's weights as inline rows, or NULL if they depend on the number of axes. */
const char *gp_preset_rows(const gp_preset *preset);

/* For the others: their size along an axis that they span, and their weights. */
int64_t gp_preset_size(const gp_kernel_choice *choice, int axis);
int gp_preset_weights(const gp_kernel_choice *choice, int axes, gp_weights *weights, gp_error *err);

/* The preset that `text` may be a slip for, or NULL. */
const char *gp_preset_guess(const char *text);

/* Adds factors if the dense weights are separable. */
int gp_weights_factor(gp_weights *weights, gp_error *err);

/* Adds the dense weights if there are only factors. */
int gp_weights_expand(gp_weights *weights, gp_error *err);

void gp_weights_free(gp_weights *weights);

int gp_convolve_plan(const void *params, const gp_request *request, gp_plan *plan, gp_error *err);

#endif
