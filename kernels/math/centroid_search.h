/* The nearest centroid: gp_distance defines it, and a back end shortlists with a matrix product.
 * docs/residual.md derives the margin. Compiles as C and as CUDA.
 *
 * A vector is reduced as the centroids are: less the centre, for l2, and times a power of two. Its
 * score for a centroid is factor * bias - (reduced vector . reduced centroid). Without rounding,
 * scores would order the centroids as distances do. */
#ifndef GP_KERNELS_MATH_CENTROID_SEARCH_H
#define GP_KERNELS_MATH_CENTROID_SEARCH_H

#include "kernels/math/sample.h"
#include "kernels/steps/search.h"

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

/* As gp_distance, for a vector in float64. The terms beyond the last whole eight follow the total.
 * One that overflows is infinite. */
GP_MATH double gp_wide_distance(gp_metric metric, const double *vector, gp_dtype dtype,
                                const void *centroid, int64_t width) {
    double sums[GP_DISTANCE_SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - GP_DISTANCE_SUMS; i += GP_DISTANCE_SUMS) {
#ifndef __CUDACC__
#pragma GCC unroll 1 /* Unrolled, it would not become vectors. */
#endif
        for (int k = 0; k < GP_DISTANCE_SUMS; k++)
            sums[k] = gp_distance_term(metric, vector[i + k],
                                       gp_sample_load_wide(dtype, centroid, i + k), sums[k]);
    }
    double sum = gp_distance_total(sums);
    for (; i < width; i++)
        sum = gp_distance_term(metric, vector[i], gp_sample_load_wide(dtype, centroid, i), sum);
    return isnan(sum) ? (double)INFINITY : sum;
}

/* A squared distance with no fused operation, which is slow where the compiler cannot assume it. */
GP_MATH double gp_square_between(gp_dtype dtype, const void *row, gp_dtype other_dtype,
                                 const void *other, int64_t width) {
    double sums[GP_DISTANCE_SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - GP_DISTANCE_SUMS; i += GP_DISTANCE_SUMS) {
        for (int k = 0; k < GP_DISTANCE_SUMS; k++) {
            const double difference = gp_sample_load_wide(dtype, row, i + k) -
                                      gp_sample_load_wide(other_dtype, other, i + k);
            sums[k] += difference * difference;
        }
    }
    for (; i < width; i++) {
        const double difference =
            gp_sample_load_wide(dtype, row, i) - gp_sample_load_wide(other_dtype, other, i);
        *sums += difference * difference;
    }
    return gp_distance_total(sums);
}

GP_MATH double gp_centroid_sample(const gp_codebook *book, int64_t i) {
    return book->wide ? book->wide[i] : book->centroids[i];
}

/* Sample `i` of a residual step in float64. `ids` starts at the same row as `in`. */
GP_MATH double gp_wide_residual(const gp_residual *plan, const double *in, const int32_t *ids,
                                int64_t i) {
    const gp_quantiser *q = &plan->quantiser;
    const int64_t part = i / q->width;
    if (ids[part] < 0)
        return NAN;
    const int64_t at = (part % q->subspaces * q->count + ids[part]) * q->width + i % q->width;
    return fma((double)plan->sign, q->wide ? q->wide[at] : q->centroids[at], in[i]);
}

GP_MATH void gp_add_to_cluster(double sample, double centroid, double *sum, double *squares) {
    *sum += sample;
    *squares += (sample - centroid) * (sample - centroid);
}

/* Candidates come in the order of their ids, so one follows its equals. */
GP_MATH bool gp_comes_before(double distance, gp_neighbour other) {
    return distance < other.distance || other.id < 0;
}

/* A sample less the centre's, rounded once. */
GP_MATH float gp_centred(gp_dtype dtype, const void *samples, int64_t i, float centre) {
    return dtype == GP_F64 ? (float)(((const double *)samples)[i] - centre)
                           : gp_sample_load(dtype, samples, i) - centre;
}

/* From a reduced centroid's squared length. The centroids that fill a tile lose to any other. */
GP_MATH float gp_bias(const gp_codebook *book, int64_t id, double square) {
    return id >= book->count ? 0x1p120F : book->metric == GP_METRIC_L2 ? (float)(square / 2) : 0.0F;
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

/* The winner scores at most this much above the lowest score. Where that cannot be told it is
 * infinite, and scores may be NaN: a centroid is ruled out only if its score is above the limit. */
GP_MATH float gp_score_margin(const gp_codebook *book, gp_precision precision, gp_reduced vector) {
    const float factor = gp_bias_factor(book, vector.scale);
    const float square = vector.square;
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

/* A book whose one centroid is the centre. */
GP_MATH gp_codebook gp_codebook_of_centre(const gp_codebook *book) {
    gp_codebook centre = *book;
    centre.centroids = book->centre;
    centre.wide = 0;
    return centre;
}

/* No centroid within this distance of a vector scores higher. `to_centre` is the vector's distance
 * to the book's centre. */
GP_MATH float gp_score_limit(const gp_codebook *book, gp_precision precision, gp_reduced vector,
                             double to_centre, double distance) {
    const bool l2 = book->metric == GP_METRIC_L2;
    /* The margin then allows for every centroid that is so near, and not only for the nearest. */
    gp_codebook within = *book;
    within.shortest = l2 ? book->scale * sqrt(distance) / 2 : 0;
    const double score = (double)vector.scale * book->scale * (distance - to_centre) / (l2 ? 2 : 1);
    return (float)(score + gp_score_margin(&within, precision, vector));
}

#endif
