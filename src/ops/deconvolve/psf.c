#include "src/ops/deconvolve/psf.h"

#include "src/ops/common/planning.h"
#include "src/ops/convolve/plan.h"

#include <math.h>

/* Headers round a spacing, and nobody samples a PSF this much finer or coarser than the image. */
static const double same_spacing = 1e-3;
static const double most_ratio = 32;

int gp_psf_check(const gp_array *psf, gp_error *err) {
    double sum = 0;
    double magnitude = 0;
    for (int64_t i = 0; i < gp_array_count(psf); i++) {
        sum += psf->values[i];
        magnitude += fabs(psf->values[i]);
    }
    return sum > 1e-6 * magnitude
               ? GP_OK
               : GP_FAIL(err, GP_EDATA, "the PSF sums to zero%s, so it cannot be normalised",
                         sum < -1e-6 * magnitude ? " or less" : "");
}

static int64_t stride_of(const gp_array *array, int axis) {
    return axis == GP_X   ? 1
           : axis == GP_Y ? array->size[GP_X]
                          : array->size[GP_X] * array->size[GP_Y];
}

double gp_psf_spread(const gp_array *psf, int axis) {
    const int64_t middle = psf->size[axis] / 2;
    double sum = 0;
    for (int64_t i = 0; i < gp_array_count(psf); i++) {
        const int64_t offset = i / stride_of(psf, axis) % psf->size[axis] - middle;
        sum += fabs(psf->values[i]) * (double)(offset * offset);
    }
    return sqrt(sum);
}

/* Keys' cubic, which adds no blur of the second order. */
static double cubic(double x) {
    x = fabs(x);
    return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/* `step` is the new spacing, in old samples. The middle weight stays in the middle. */
static int resample(gp_array *psf, int axis, double step, gp_error *err) {
    const int64_t length = psf->size[axis];
    const int64_t middle = length / 2;
    const double width = fmax(step, 1);
    const int64_t radius = (int64_t)ceil((double)middle / step);
    int64_t size[GP_MAX_SPATIAL];
    memcpy(size, psf->size, sizeof size);
    size[axis] = 2 * radius + 1;
    gp_array out = {0};
    const int rc = gp_array_create(&out, size, err);
    const int64_t stride = stride_of(psf, axis);
    for (int64_t i = 0; rc == GP_OK && i < gp_array_count(&out); i++) {
        const int64_t line = i / stride / size[axis];
        const double place = (double)middle + (double)(i / stride % size[axis] - radius) * step;
        for (int64_t from = gp_max((int64_t)ceil(place - 2 * width), 0);
             from < length && (double)from < place + 2 * width; from++)
            out.values[i] += cubic(((double)from - place) / width) *
                             psf->values[(line * length + from) * stride + i % stride];
    }
    gp_array_free(psf);
    *psf = out;
    return rc;
}

static int match_spacing(gp_array *psf, const double *own, const gp_geometry *image,
                         gp_error *err) {
    int rc = GP_OK;
    for (int axis = 0; axis < GP_MAX_SPATIAL && image->known && rc == GP_OK; axis++) {
        const double step = own[axis] > 0 ? image->spacing[axis] / own[axis] : 1;
        if (psf->size[axis] == 1 || fabs(step - 1) <= same_spacing)
            continue;
        if (!(step <= most_ratio && step >= 1 / most_ratio))
            return GP_FAIL(err, GP_EDATA,
                           "along %c its samples are %g mm apart, and the PSF's %g mm; correct the "
                           "one that is wrong, or save the PSF as .npy to use it as it is",
                           "xyz"[axis], image -> spacing[axis], own[axis]);
        rc = resample(psf, axis, step, err);
    }
    return rc;
}

int gp_psf_make(const gp_convolve_params *params, const gp_desc *in, bool positive, gp_array *psf,
                gp_error *err) {
    const int axes = gp_op_spatial_axes(in, (int[GP_MAX_SPATIAL]){0}, err);
    if (axes < 0)
        return axes;
    gp_weights weights = {0};
    int rc = gp_convolve_weights(params, axes, &in->geometry, &weights, err);
    if (rc == GP_OK && weights.sharpen != 0)
        rc = GP_FAIL(err, GP_EUSAGE, "a PSF is the blur to undo, and unsharp is no blur");
    if (rc == GP_OK && (rc = gp_weights_expand(&weights, err)) == GP_OK) {
        *psf = weights.dense;
        weights.dense = (gp_array){0};
        rc = match_spacing(psf, params->given.spacing, &in->geometry, err);
    }
    gp_weights_free(&weights);
    for (int64_t i = 0; rc == GP_OK && positive && i < gp_array_count(psf); i++)
        psf->values[i] = fmax(psf->values[i], 0);
    if (rc == GP_OK && (rc = gp_psf_check(psf, err)) == GP_OK)
        gp_array_normalize(psf);
    return rc;
}
