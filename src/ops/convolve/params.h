/* What the options of `convolve` say. */
#ifndef GP_OPS_CONVOLVE_PARAMS_H
#define GP_OPS_CONVOLVE_PARAMS_H

#include "src/ops/common/border.h"
#include "src/ops/common/op.h"
#include "src/ops/convolve/presets.h"

typedef enum gp_convolve_method {
    GP_METHOD_AUTO,
    GP_METHOD_DIRECT,
    GP_METHOD_FFT,
    GP_METHOD_FFT_REAL,
    GP_METHOD_FFT_PACKED,
} gp_convolve_method;

typedef struct gp_convolve_params {
    gp_kernel_choice kernel;
    bool normalize, correlate;
    gp_sides anchor; /* any value may be 0 */
    gp_border_choice border;
    int method;
    gp_array given; /* once loaded, unless the kernel depends on the number of axes */
    gp_weight_sum sum;
    bool averages_with_lobes; /* Missing samples are left out, as if no weight were negative. */
} gp_convolve_params;

int gp_convolve_load(void *opaque, gp_operand_reader *reader, gp_error *err);

/* Whether the kernel has several slices. It must have been loaded. */
bool gp_convolve_needs_slices(const void *params);

#endif
