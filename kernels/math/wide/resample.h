/* One output of a gp_wide_resample step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_RESAMPLE_H
#define GP_KERNELS_MATH_WIDE_RESAMPLE_H

#include "kernels/math/wide/vote.h"

GP_MATH gp_taps gp_axis_taps(const gp_axis *axis, int64_t o) {
    const gp_taps taps = {axis->first ? axis->first[o] : o, axis->taps, axis->in,
                          axis->first ? axis->wide_weights + o * axis->taps : NULL};
    return taps;
}

/* Whether there are two taps along x and y, and z is left alone. */
static inline bool gp_is_bilinear(const gp_wide_resample *plan) {
    return plan->axes[GP_X].taps == 2 && plan->axes[GP_Y].taps == 2 && !plan->axes[GP_Z].first;
}

GP_MATH double gp_filter_line(const gp_taps *x, bool bilinear, const double *samples,
                              int64_t stride) {
    if (!x->weights)
        return *samples;
    double sum = 0;
    for (int64_t t = 0; t < (bilinear ? 2 : x->count); t++)
        sum = gp_wide_tap(x->weights[t], samples[t * stride], sum);
    return sum;
}

/* The loops of so few taps would cost more than the taps, so callers give `bilinear` as a constant.
 */
GP_MATH double gp_wide_resample_sample(const gp_wide_resample *plan, bool bilinear,
                                       const gp_samples *in, gp_place place) {
    const gp_taps x = gp_axis_taps(&plan->axes[GP_X], place.at[GP_X]);
    const gp_taps y = gp_axis_taps(&plan->axes[GP_Y], place.at[GP_Y]);
    const gp_taps z = gp_axis_taps(&plan->axes[GP_Z], place.at[GP_Z]);
    const int64_t pitch = x.length * plan->inner;
    const double *corner =
        gp_wide_at(in, ((place.image * z.length + z.first) * y.length + y.first) * pitch +
                           x.first * plan->inner + place.channel);
    double volume = 0;
    for (int64_t k = 0; k < (bilinear ? 1 : z.count); k++) {
        double slice = 0;
        for (int64_t j = 0; j < (bilinear ? 2 : y.count); j++) {
            const double line =
                gp_filter_line(&x, bilinear, corner + (k * y.length + j) * pitch, plan->inner);
            slice = y.weights ? gp_wide_tap(y.weights[j], line, slice) : line;
        }
        volume = !bilinear && z.weights ? gp_wide_tap(z.weights[k], slice, volume) : slice;
    }
    return volume;
}

GP_MATH uint64_t gp_resample_vote(const gp_wide_resample *plan, const gp_samples *in,
                                  gp_place place) {
    const gp_ballot ballot = {{gp_axis_taps(&plan->axes[GP_X], place.at[GP_X]),
                               gp_axis_taps(&plan->axes[GP_Y], place.at[GP_Y]),
                               gp_axis_taps(&plan->axes[GP_Z], place.at[GP_Z])},
                              GP_BORDER_CLAMP,
                              place.image,
                              plan->inner,
                              place.channel,
                              0};
    return gp_elect(&plan->vote, in, &ballot);
}

#endif
