/* The arithmetic of a gp_wide_residual step. Compiles as C and as CUDA. */
#ifndef GP_KERNELS_MATH_WIDE_RESIDUAL_H
#define GP_KERNELS_MATH_WIDE_RESIDUAL_H

#include "kernels/math/centroid_search.h"
#include "kernels/steps/wide.h"

/* As gp_distance. One that overflows is infinite. */
GP_MATH double gp_wide_distance(gp_metric metric, const double *vector, const double *centroid,
                                int64_t width) {
    double sums[GP_DISTANCE_SUMS] = {0};
    int64_t i = 0;
    for (; i <= width - GP_DISTANCE_SUMS; i += GP_DISTANCE_SUMS) {
#ifndef __CUDACC__
#pragma GCC unroll 1 /* Unrolled, it would not become vectors. */
#endif
        for (int k = 0; k < GP_DISTANCE_SUMS; k++)
            sums[k] = gp_distance_term(metric, vector[i + k], centroid[i + k], sums[k]);
    }
    double sum = gp_distance_total(sums);
    for (; i < width; i++)
        sum = gp_distance_term(metric, vector[i], centroid[i], sum);
    return isnan(sum) ? (double)INFINITY : sum;
}

typedef struct gp_candidate {
    double distance;
    int32_t id;
} gp_candidate;

GP_MATH gp_candidate gp_nearer(gp_candidate a, gp_candidate b) {
    return b.distance < a.distance || (b.distance == a.distance && b.id < a.id) ? b : a;
}

/* The nearest of every `step`th centroid from `first`. Its id is -1 if the vector is not finite. */
GP_MATH gp_candidate gp_wide_nearest(const gp_wide_residual *plan, const double *vector, int first,
                                     int step) {
    const gp_codebook *book = &plan->plain.book;
    gp_candidate best = {INFINITY, 0};
    for (int64_t i = 0; i < book->width; i++)
        best.id = isfinite(vector[i]) ? best.id : -1;
    for (int64_t id = first; best.id >= 0 && id < book->count; id += step) {
        const double *centroid = plan->centroids + id * book->width;
        const gp_candidate next = {
            book->metric == GP_METRIC_L2
                ? gp_wide_distance(GP_METRIC_L2, vector, centroid, book->width)
                : gp_wide_distance(GP_METRIC_IP, vector, centroid, book->width),
            (int32_t)id};
        best = gp_nearer(best, next);
    }
    return best;
}

GP_MATH double gp_wide_residual_sample(const gp_wide_residual *plan, const double *vector,
                                       int32_t id, int64_t i) {
    return id < 0 ? (double)NAN
                  : fma((double)plan->plain.sign, plan->centroids[id * plan->plain.book.width + i],
                        vector[i]);
}

#endif
