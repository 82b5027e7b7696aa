#include "kernels/common/fft_bounds.h"

/* A convolution by transforms of 2^n points errs by less than about 12n roundings of the product of
 * its operands' norms (Percival, Math. Comp. 72, theorem 5.1). Real errors are far smaller. */
static const double transform_roundings = 320;

gp_fft_bounds gp_fft_bounds_of(const gp_convolve *plan) {
    const gp_stencil *stencil = &plan->passes[0];
    const int64_t *size = stencil->size;
    double sum = 0;
    double magnitude = 0;
    double squares = 0;
    int64_t heaviest = 0;
    for (int64_t t = 0; t < gp_stencil_taps(stencil); t++) {
        const double weight = gp_stencil_weight(stencil, t);
        sum += weight;
        magnitude += fabs(weight);
        squares += weight * weight;
        heaviest = fabs(weight) > fabs(gp_stencil_weight(stencil, heaviest)) ? t : heaviest;
    }
    const bool wide = stencil->wide_weights;
    const int64_t sum_roundings =
        wide ? 0
             : gp_min(size[GP_X], GP_FFT_RUN) +
                   gp_ceil_div(size[GP_X], GP_FFT_RUN) * size[GP_Y] * size[GP_Z];
    return (gp_fft_bounds){
        /* Weights that nearly cancel leave a small output in almost every tile. */
        .tries_float32 = !wide && !plan->exact && fabs(sum) > GP_LEAST_SHARE * magnitude &&
                         gp_suits_float32((float)magnitude),
        .magnitude = (float)magnitude,
        .error = (transform_roundings + (double)sum_roundings) * 0x1p-53 * sqrt(squares),
        .sum_error = plan->exact ? (double)(gp_stencil_taps(stencil) + 2) * 0x1p-53 * magnitude : 0,
        .heaviest = (float)gp_stencil_weight(stencil, heaviest),
        .heaviest_at = {heaviest % size[GP_X], heaviest / size[GP_X] % size[GP_Y],
                        heaviest / size[GP_X] / size[GP_Y]},
    };
}

float gp_fft_of_constant(const gp_convolve *plan, float value) {
    const gp_stencil *stencil = &plan->passes[0];
    double total = 0;
    double run = 0;
    for (int64_t t = 0; t < gp_stencil_taps(stencil); t++) {
        if (t % stencil->size[GP_X] % GP_FFT_RUN == 0) {
            total += run;
            run = 0;
        }
        run = fma(stencil->weights[t], value, run);
    }
    return gp_round_sum(gp_rounding_of(plan, plan->inner - 1), total + run);
}
