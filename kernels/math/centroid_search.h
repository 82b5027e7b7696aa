/* The nearest centroid: gp_distance defines it, and a back end shortlists with a matrix product.
 * docs/residual.md derives the margin. Compiles as C and as CUDA.
 *
 * A vector is reduced as the centroids are: less the centre, for l2, and times a power of two. Its
 * score for a centroid is factor * bias - (reduced vector . reduced centroid). Without rounding,
 * scores would order the centroids as distances do. */
#ifndef GP_KERNELS_MATH_CENTROID_SEARCH_H
#define GP_KERNELS_MATH_CENTROID_SEARCH_H

#include "kernels/math/sample.h"
#include "kernels/steps/residual.h"

enum { GP_DISTANCE_SUMS = 8 };

GP_MATH double gp_distance_term(gp_metric metric, double value, double centroid, double sum) {
    return metric == GP_METRIC_L2 ? fma(value - centroid, value - centroid, sum)
                                  : fma(-value, centroid, sum);
}

GP_MATH double gp_distance_total(const double *sums) {
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/* The least wins, and of equals the lowest id. Term i goes to sum i % GP_DISTANCE_SUMS. In float64
 * no term overflows or underflows. */
GP_MATH double gp_distance(gp_metric metric, const float *vector, const float *centroid,
                           int64_t width) {
    double sums[GP_DISTANCE_SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - GP_DISTANCE_SUMS; i += GP_DISTANCE_SUMS) {
        for (int k = 0; k < GP_DISTANCE_SUMS; k++)
            sums[k] = gp_distance_term(metric, vector[i + k], centroid[i + k], sums[k]);
    }
    for (int k = 0; k < GP_DISTANCE_SUMS; k++) {
        if (i + k < width)
            sums[k] = gp_distance_term(metric, vector[i + k], centroid[i + k], sums[k]);
    }
    return gp_distance_total(sums);
}

/* The power of two, up to 2^100, that brings this magnitude to just below 2^14. */
GP_MATH float gp_reducing_scale(float largest) {
    const uint32_t exponent = gp_float_bits(largest) >> 23;
    return gp_bits_float((exponent < 40 ? 227 : 267 - exponent) << 23);
}

/* For a vector that differs from the centre (l2) or from 0 (ip) by at most `largest`. */
GP_MATH float gp_vector_scale(const gp_codebook *book, float largest) {
    const float scale = gp_reducing_scale(largest);
    return book->metric == GP_METRIC_L2 && scale > book->scale ? book->scale : scale;
}

GP_MATH float gp_bias_factor(const gp_codebook *book, float scale) {
    return book->metric == GP_METRIC_L2 ? scale / book->scale : 1.0F;
}

/* What rounding an operand of the product may cost: a share of it, or an amount if it is tiny. */
typedef struct gp_precision {
    double relative, absolute;
} gp_precision;

/* The winner scores at most this much above the lowest score. `square` is the reduced vector's
 * squared length, summed in float32. Where that cannot be told it is infinite, and scores may be
 * NaN: a centroid is ruled out only if its score is above the limit. */
GP_MATH float gp_score_margin(const gp_codebook *book, gp_precision precision, float square,
                              float factor) {
    const double width = (double)book->width;
    if (width > 0x1p20 || factor < 0x1p-40F || !isfinite(square))
        return INFINITY;
    const bool l2 = book->metric == GP_METRIC_L2;
    const double lost = precision.absolute * sqrt(width);
    const double x = sqrt((double)square) + lost;
    /* A longer centroid is so far from the vector that its larger error cannot make up for that. */
    const double near = l2 ? (4 * x + 32 * lost) / factor + 2 * book->shortest : INFINITY;
    const double c = fmin(book->longest, near) + lost;
    const double operands = 2 * precision.relative * x * c + lost * (x + c);
    const double sums = (width + 32) * 0x1p-22 * (x * c + (l2 ? factor * c * c / 2 : 0));
    const double reach =
        l2 ? (x + factor * c) * (x + factor * c) / (2 * factor) : x * (c + book->offset);
    const double definition = (width + 32) * 0x1p-53 * reach;
    return (float)(2.25 * (operands + sums + definition) + 0x1p-100);
}

#endif
