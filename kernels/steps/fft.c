/* GP_STEP_FFT is a gp_convolve of one pass, to within rounding. fft_tiles.h cuts it into tiles. */
#include "kernels/steps/convolve.h"

static double cost(const void *params) {
    return ((const gp_convolve *)params)->exact ? 14 : 7;
}

const gp_step_descriptor gp_fft_step = {
    .name = "fft",
    .needs = gp_convolve_needs,
    .table_bytes = gp_convolve_table_bytes,
    .free_tables = gp_convolve_free_tables,
    .cost = cost,
    .is_identity = gp_never_identity,
};
