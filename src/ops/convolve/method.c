#include "src/ops/convolve/method.h"

#include "kernels/common/fft_bounds.h"

#include <math.h>

/* See docs/performance.md. */
enum {
    MOST_DENSE_TAPS = 256,
    MOST_FACTOR_TAPS = 512,
    PER_AXIS = 4, /* what each further axis multiplies that by, as the tiles outgrow the cache */
    MOST_EXPANDED_TAPS = 1 << 22, /* beyond this the tiles of two factors would take gigabytes */
};

/* A transform pads every axis that the kernel spans, and a separable pass pads none. */
static bool factors_are_slow(const gp_weights *weights, const gp_desc *in) {
    double taps = 0;
    double expanded = 1;
    double break_even = (double)MOST_FACTOR_TAPS / PER_AXIS;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const double size = (double)weights->size[axis];
        if (size == 1)
            continue;
        taps += size;
        expanded *= size;
        break_even *= PER_AXIS * (1 + (size - 1) / (double)gp_desc_length(in, "whd"[axis]));
    }
    return taps > break_even && (expanded == taps || expanded <= MOST_EXPANDED_TAPS);
}

bool gp_method_prefers_fft(const gp_weights *weights, const gp_desc *in,
                           const gp_request *request) {
    if (request->exact)
        return false;
    return weights->factors[0].values ? factors_are_slow(weights, in)
                                      : gp_array_count(&weights->dense) > MOST_DENSE_TAPS;
}

static float power_of_two_below(double value) {
    return (float)ldexp(1, ilogb(fmin(fmax(value, 0x1p-100), 0x1p100)));
}

/* How much the rest of the step can enlarge an error in a sum. */
static double amplification(const gp_step *step) {
    double gain = step->store.gains ? 0 : 1;
    for (int64_t c = 0; step->store.gains && c < step->store.channels.count; c++)
        gain = fabsf(step->store.gains[c].gain) > gain ? fabsf(step->store.gains[c].gain) : gain;
    return gain * (1 + fabsf(step->convolve.sharpen));
}

static bool is_short_integer(gp_dtype dtype) {
    return gp_dtype_size(dtype) <= 2 && gp_dtype_kind(dtype) != 'f';
}

/* The coarser the rounding, the fewer the sums that a transform leaves in doubt. Without any, a sum
 * near 0 always is. */
static void choose_quanta(gp_step *step) {
    gp_convolve *plan = &step->convolve;
    if (is_short_integer(step->store.dtype) && !step->load.alpha) {
        const bool only_rounds = !step->store.gains && plan->sharpen == 0.0F;
        plan->quantum = plan->alpha_quantum =
            only_rounds ? 1 : power_of_two_below(0x1p-10 / amplification(step));
    } else if (is_short_integer(step->load.dtype) && step->store.dtype != GP_F16) {
        /* A division by alpha or a later step may magnify these, so they are only a little coarser
         * than a float64 transform's errors. */
        const double white = gp_dtype_white(step->load.dtype) + 1;
        const double quantum = 0x1p-35 * white * gp_fft_bounds_of(plan).magnitude;
        plan->alpha_quantum = power_of_two_below(quantum);
        plan->quantum = power_of_two_below(step->store.alpha ? quantum * white : quantum);
    }
}

void gp_method_check_fft(const gp_request *request, gp_step *step) {
    gp_convolve *plan = &step->convolve;
    plan->checked = true;
    plan->exact = request->ends_short;
    plan->alpha_noise = 0;
    if (plan->exact)
        choose_quanta(step);
    if (plan->keeps_alpha)
        plan->opaque_sum = gp_fft_of_constant(plan, plan->alpha_fill);
}

bool gp_method_suits_wide_fft(const gp_array *weights) {
    double heaviest = 0;
    for (int64_t i = 0; i < gp_array_count(weights); i++)
        heaviest = fabs(weights->values[i]) > heaviest ? fabs(weights->values[i]) : heaviest;
    return heaviest > 0x1p-90 && heaviest < 0x1p90;
}

void gp_method_round_wide_fft(const gp_wide_convert *last, gp_wide_convolve *pass) {
    double gain = last->gains ? 0 : 1;
    for (int64_t c = 0; last->gains && c < last->channels.count; c++)
        gain = fabs(last->gains[c].gain) > gain ? fabs(last->gains[c].gain) : gain;
    const double fine = 0x1p-10 / (gain * (1 + fabs(last->sharpen)));
    const bool only_rounds = !last->gains && last->sharpen == 0;
    pass->quantum = only_rounds ? 1 : ldexp(1, ilogb(fmin(fmax(fine, 0x1p-1020), 0x1p1000)));
    pass->grid.exact = true;
}
