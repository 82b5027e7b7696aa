/* What a checked FFT step computes, and the bounds on the errors of its transforms. Compiles as C
 * and as CUDA.
 *
 * The step stands for this sum in float64. Each row of taps is cut into runs of GP_FFT_RUN. A run's
 * sum starts at +0 and takes one fma for each weight that is not zero, in rising x. The runs are
 * added to a total in rising z, y, x, and gp_round_sum makes that a float32. An exact step gives
 * just those bytes. Any other comes within 1e-4 of the sum of the terms' magnitudes.
 *
 * Each tile takes the first of three ways that is known to be good enough:
 * 1. A float32 transform, if the step is not exact and no output is small beside the largest input.
 * 2. A float64 transform, for each output that its error cannot spoil.
 * 3. The sum itself, for the other outputs and for those under a NaN or an infinity. */
#ifndef GP_KERNELS_MATH_FFT_CHECK_H
#define GP_KERNELS_MATH_FFT_CHECK_H

#include "kernels/math/sample.h"
#include "kernels/steps/convolve.h"

enum { GP_FFT_RUN = 256 };

typedef struct gp_fft_bounds {
    bool tries_float32;
    float magnitude; /* the sum of the weights' magnitudes */

    /* How far a float64 transform can be from the sum, for a plane whose squares add up to 1. */
    double error;
    double sum_error; /* what an exact wide step adds to that, for a plane whose peak is 1 */

    /* The weight of the greatest magnitude, and its place in the stencil. */
    float heaviest;
    int64_t heaviest_at[GP_MAX_SPATIAL];
} gp_fft_bounds;

/* What some samples hold. A run of taps is skipped if it has nothing that is wanted. */
enum { GP_ZEROS, GP_NOT_ZERO, GP_NOT_FINITE };

/* A float32 transform was seen to err by up to 1.2e-6 of the largest output that its inputs could
 * give. An output that has this share of that largest one can bear 3e-6. */
#define GP_LEAST_SHARE 0x1p-5F

/* An error may be this part of an output's terms. */
#define GP_TOLERANCE 0x1p-14

/* These order as the magnitudes do, with NaN above infinity. */
GP_MATH uint32_t gp_magnitude_bits(float value) {
    return gp_float_bits(value) & 0x7fffffffU;
}

/* The products of two such magnitudes neither overflow nor underflow in a transform. */
GP_MATH bool gp_suits_float32(float magnitude) {
    return magnitude > 0x1p-40F && magnitude < 0x1p40F;
}

/* The least magnitude that a float32 transform gets right in a plane whose largest input has these
 * bits. It is NaN if there is none. */
GP_MATH float gp_least_trusted(const gp_fft_bounds *bounds, uint32_t peak_bits) {
    const float peak = gp_bits_float(peak_bits);
    return peak == 0.0F || gp_suits_float32(peak) ? peak * bounds->magnitude * GP_LEAST_SHARE
                                                  : gp_bits_float(GP_NAN_F32);
}

/* How one channel's sums become float32. */
typedef struct gp_rounding {
    bool exact;
    float quantum, per_quantum;
} gp_rounding;

GP_MATH gp_rounding gp_rounding_of(const gp_convolve *plan, int64_t channel) {
    const float quantum = channel == plan->inner - 1 ? plan->alpha_quantum : plan->quantum;
    const gp_rounding rounding = {plan->exact, quantum, quantum != 0.0F ? 1 / quantum : 0.0F};
    return rounding;
}

/* This never falls as the sum rises. Sums of short binary fractions often lie just between two
 * floats, where no bound could decide the rounding, so the factor moves them off those places. */
GP_MATH float gp_round_sum(gp_rounding rounding, double sum) {
    const float value = (float)(sum * 0x1.00000002d413dp0);
    const float stepped = rintf(value * rounding.per_quantum) * rounding.quantum;
    return gp_choose(rounding.quantum != 0.0F, stepped, value) + 0.0F;
}

/* Whether a float64 transform's result may stand for the sum, which is within `error` of it. */
GP_MATH bool gp_is_settled(gp_rounding rounding, double result, double error) {
    return rounding.exact
               ? gp_round_sum(rounding, result - error) == gp_round_sum(rounding, result + error)
               : fabs(result) * GP_TOLERANCE >= error;
}

/* Where terms cancel, one of them can still show that the error is small enough. `sample` lies
 * under the heaviest weight. */
GP_MATH bool gp_term_settles(const gp_fft_bounds *bounds, gp_rounding rounding, float sample,
                             double error) {
    return !rounding.exact && fabs((double)bounds->heaviest * sample) * GP_TOLERANCE >= error;
}

#endif
