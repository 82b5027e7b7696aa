/* How `--method auto` convolves. It never looks at the device, so that all choose alike. */
#ifndef GP_OPS_CONVOLVE_METHOD_H
#define GP_OPS_CONVOLVE_METHOD_H

#include "src/ops/common/plan.h"
#include "src/ops/convolve/weights.h"

bool gp_method_prefers_fft(const gp_weights *weights, const gp_desc *in, const gp_request *request);

/* Makes an FFT step checked, and exact if the run ends in 8 or 16 bits. All else must be set. */
void gp_method_check_fft(const gp_request *request, gp_step *step);

/* Whether float64 transforms can take these weights without overflow or underflow. */
bool gp_method_suits_wide_fft(const gp_array *weights);

/* Makes a wide FFT step exact. `last` takes its sums to an integer type, without alpha. */
void gp_method_round_wide_fft(const gp_wide_convert *last, gp_wide_convolve *pass);

#endif
