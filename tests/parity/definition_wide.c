/* The float64 steps, a sample at a time. Both back ends use these functions of one sample, so this
 * checks how they divide the work; tests/cli/ops has the oracles for the arithmetic. */
#include "tests/parity/parity.h"

#include "kernels/math/wide/convert.h"
#include "kernels/math/wide/fft_check.h"
#include "kernels/math/wide/reorient.h"
#include "kernels/math/wide/resample.h"
#include "kernels/math/wide/spline.h"
#include "kernels/math/wide/window.h"

static gp_place place_of(const gp_step *step, int64_t i) {
    const gp_extent extent = gp_wide_extent(step);
    gp_place place = {.image = i / extent.inner, .channel = i % extent.inner};
    for (int axis = 0; axis < GP_MAX_SPATIAL; place.image /= extent.size[axis++])
        place.at[axis] = place.image % extent.size[axis];
    return place;
}

static double filtered(const gp_step *step, const gp_samples *in, gp_place place) {
    if (step->kind == GP_STEP_WIDE_RESAMPLE)
        return gp_wide_resample_sample(&step->wide_resample, false, in, place);
    if (step->kind == GP_STEP_WIDE_WARP)
        return gp_wide_warp_sample(&step->wide_warp, (int)gp_clamp(step->warp.axes, 1, 3),
                                   step->warp.taps == 2 ? 2 : 4, in, place);
    double sum;
    gp_wide_convolve_samples(&step->wide_convolve, in, place, 1, &sum);
    return step->kind == GP_STEP_WIDE_FFT ? gp_wide_round(step->wide_convolve.quantum, sum) : sum;
}

/* The sum of the magnitudes of a convolution's terms. */
static double terms_of(const gp_wide_convolve *plan, const gp_samples *in, gp_place place) {
    const gp_stencil *pass = plan->grid.passes;
    const double *weight = plan->weights;
    double terms = 0;
    for (int64_t z = -pass->before[GP_Z]; z < pass->size[GP_Z] - pass->before[GP_Z]; z++) {
        for (int64_t y = -pass->before[GP_Y]; y < pass->size[GP_Y] - pass->before[GP_Y]; y++) {
            const int64_t row =
                gp_extended_row(&plan->grid, place.image, place.at[GP_Y] + y, place.at[GP_Z] + z);
            for (int64_t x = -pass->before[GP_X]; x < pass->size[GP_X] - pass->before[GP_X]; x++) {
                const double sample =
                    gp_wide_extended_sample(plan, in, row, place.at[GP_X] + x, place.channel);
                terms = gp_wide_tap(fabs(*weight++), fabs(sample), terms);
            }
        }
    }
    return terms;
}

void define_wide(const gp_step *step, const step_data *data) {
    gp_samples in[] = {{step->load, data->in[0], 0}, {.data = data->in[1]}};
    if (data->in[1])
        in[1].load.dtype = gp_step_input_dtype(step, 1);
    const gp_dtype dtype = step->store.dtype;
    void *out = data->out[0];
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        if (data->terms)
            data->terms[i] = terms_of(&step->wide_convolve, in, place_of(step, i));
        if (step->kind == GP_STEP_WIDE_CONVERT)
            gp_wide_convert_sample(&step->wide_convert, in, i, dtype, out, i);
        else if (!gp_step_votes(step))
            gp_sample_store_wide(dtype, out, i, filtered(step, in, place_of(step, i)));
        else if (step->kind == GP_STEP_WIDE_WARP)
            gp_raw_store(dtype, out, i, gp_warp_vote(&step->wide_warp, in, place_of(step, i)));
        else
            gp_raw_store(dtype, out, i,
                         gp_resample_vote(&step->wide_resample, in, place_of(step, i)));
    }
}

void define_pixels(const gp_step *step, const void *in, void *out) {
    const gp_samples samples = {step->load, in, 0};
    const int64_t size = gp_dtype_size(step->store.dtype);
    for (int64_t i = 0; i < step->rows * step->row_samples; i += step->warp.inner) {
        if (step->kind == GP_STEP_REORIENT)
            gp_reorient_pixel(step, place_of(step, i), (const char *)in + i * size,
                              (char *)out + i * size);
        else
            gp_general_warp_pixel(step, &samples, place_of(step, i), (char *)out + i * size);
    }
}

/* It looks at every coefficient, where a back end looks at a few. */
void define_repair(const gp_step *step, const void *in, void *out) {
    const gp_spline spline = gp_spline_of(step);
    const gp_samples samples = {step->load, in, 0};
    for (int64_t i = 0; i < step->rows * step->row_samples; i++) {
        const double coefficient = gp_sample_load_wide(step->store.dtype, out, i);
        if (!isfinite(coefficient))
            gp_sample_store_wide(
                step->store.dtype, out, i,
                gp_spline_repair(&spline, &samples, place_of(step, i), coefficient));
    }
}
