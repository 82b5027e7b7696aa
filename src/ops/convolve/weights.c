#include "src/ops/convolve/weights.h"

#include "kernels/base/ratio.h"
#include "kernels/steps/step.h"

#include <float.h>
#include <math.h>

/* Of the largest weight: what rounding a product of rows to float32 can add up to. */
static const double weight_tolerance = 2.5e-7;
/* Of all the magnitudes: thousands of such errors together must not spoil the accuracy. */
static const double total_tolerance = 4e-6;
/* Of each weight itself: half of what an output may be off by. */
static const double own_tolerance = 5e-5;
/* The same for float64: what working out a weight in that type can round away. */
static const double wide_tolerance = 0x1p-42;

int gp_weights_create_factor(gp_weights *weights, int axis, gp_error *err) {
    int64_t size[] = {1, 1, 1};
    size[axis] = weights->size[axis];
    return gp_array_create(&weights->factors[axis], size, err);
}

static double product_at(const gp_weights *weights, int64_t place) {
    double product = 1;
    for (int axis = 0; axis < GP_MAX_SPATIAL; place /= weights->size[axis++])
        product *= weights->factors[axis].values[place % weights->size[axis]];
    return product;
}

/* Divides a factor by the odd number common to its weights, and by a power of two that leaves their
 * magnitudes a sum of at most 1. Both are exact, so a kernel of whole numbers keeps exact weights,
 * and no pass but the last can overflow. */
static void reduce(gp_array *factor) {
    gp_wide common = 0;
    double magnitude = 0;
    int exponent;
    for (int64_t i = 0; i < gp_array_count(factor); i++) {
        const double weight = fabs(factor->values[i]);
        common = gp_wide_gcd(common, (int64_t)ldexp(frexp(weight, &exponent), 53));
        magnitude += weight;
    }
    const double odd = common ? (double)(int64_t)(common / (common & -common)) : 1;
    if (frexp(magnitude / odd, &exponent) == 0.5)
        exponent--;
    for (int64_t i = 0; i < gp_array_count(factor); i++)
        factor->values[i] = ldexp(factor->values[i] / odd, -exponent);
}

/* The lines through the largest weight, scaled so that their product meets it. */
static int estimate_factors(gp_weights *weights, int64_t largest, gp_error *err) {
    const int last = weights->size[GP_Y] > 1 ? GP_Y : weights->size[GP_X] > 1 ? GP_X : GP_Z;
    double others = 1;
    for (int64_t axis = 0, stride = 1; axis < GP_MAX_SPATIAL; stride *= weights->size[axis++]) {
        gp_array *factor = &weights->factors[axis];
        const int64_t *size = weights->size;
        const int rc = gp_weights_create_factor(weights, (int)axis, err);
        if (rc < 0)
            return rc;
        const int64_t at = largest / stride % size[axis];
        for (int64_t i = 0; i < size[axis]; i++)
            factor->values[i] = weights->dense.values[largest + (i - at) * stride];
        if (axis != last) {
            if (size[axis] > 1 && factor->values[at] != 0)
                reduce(factor);
            else /* one weight, or all zeros */
                factor->values[at] = 1;
            others *= factor->values[at];
        }
    }
    for (int64_t i = 0; i < weights->size[last]; i++)
        weights->factors[last].values[i] /= others;
    return GP_OK;
}

static bool factors_match(const gp_weights *weights, double largest) {
    double errors = 0;
    double magnitude = 0;
    for (int64_t i = 0; i < gp_array_count(&weights->dense); i++) {
        const double error = fabs(product_at(weights, i) - weights->dense.values[i]);
        if (error > weight_tolerance * largest)
            return false;
        errors += error;
        magnitude += fabs(weights->dense.values[i]);
    }
    return errors <= total_tolerance * magnitude;
}

static void free_factors(gp_weights *weights) {
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++)
        gp_array_free(&weights->factors[axis]);
}

int gp_weights_factor(gp_weights *weights, gp_error *err) {
    const double *values = weights->dense.values;
    int64_t largest = 0;
    for (int64_t i = 0; i < gp_array_count(&weights->dense); i++)
        largest = fabs(values[i]) > fabs(values[largest]) ? i : largest;
    const int rc = estimate_factors(weights, largest, err);
    if (rc == GP_OK && !factors_match(weights, fabs(values[largest])))
        free_factors(weights);
    return rc;
}

void gp_weights_drop_rough_factors(gp_weights *weights, bool wide) {
    const double tolerance = wide ? wide_tolerance : own_tolerance;
    const gp_array *dense = &weights->dense;
    for (int64_t i = 0; dense->values && weights->factors[0].values && i < gp_array_count(dense);
         i++) {
        if (fabs(product_at(weights, i) - dense->values[i]) >
            tolerance * fabs(dense->values[i]) + (wide ? DBL_MIN : FLT_MIN))
            free_factors(weights);
    }
}

int gp_weights_expand(gp_weights *weights, gp_error *err) {
    gp_array *dense = &weights->dense;
    if (dense->values)
        return GP_OK;
    const int rc = gp_array_create(dense, weights->size, err);
    for (int64_t i = 0; dense->values && i < gp_array_count(dense); i++)
        dense->values[i] = product_at(weights, i);
    return rc;
}

/* Half of the last decimal place that the weights use. It is 0 for whole numbers, which nobody
 * rounded, and for more decimals than float32 has. */
static double rounding_of(const gp_array *weights) {
    const double finest = 1e6;
    double scale = 1;
    for (int64_t i = 0; i < gp_array_count(weights); i++) {
        const double weight = weights->values[i];
        while (scale <= finest && (float)(rint(weight * scale) / scale) != (float)weight)
            scale *= 10;
    }
    return scale > 1 && scale <= finest ? 0.5 / scale : 0;
}

gp_weight_sum gp_weights_sum(const gp_array *weights) {
    const double least_slack = 1e-5;
    const double most_slack = 0.02;
    double sum = 0;
    double magnitude = 0;
    for (int64_t i = 0; i < gp_array_count(weights); i++) {
        sum += weights->values[i];
        magnitude += fabs(weights->values[i]);
    }
    const double slack =
        fmax(rounding_of(weights) * (double)gp_array_count(weights), least_slack * magnitude);
    if (fabs(sum - 1) <= fmin(slack, most_slack))
        return GP_SUM_ONE;
    return fabs(sum) <= fmin(slack, most_slack * magnitude) ? GP_SUM_ZERO : GP_SUM_OTHER;
}

void gp_weights_free(gp_weights *weights) {
    gp_array_free(&weights->dense);
    free_factors(weights);
}
