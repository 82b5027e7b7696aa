/* The loops of a gp_residual step, for the compiler to vectorise at each level. */
#ifndef GP_KERNELS_CPU_CENTROID_LOOPS_H
#define GP_KERNELS_CPU_CENTROID_LOOPS_H

#include "kernels/math/centroid_search.h"
#include "kernels/steps/step.h"

static inline void gp_add_centroids(const gp_residual *plan, const int32_t *ids, int64_t rows,
                                    const float *restrict in, float *restrict out) {
    const int64_t width = plan->book.width;
    const float sign = plan->sign;
    for (int64_t row = 0; row < rows; row++, in += width, out += width) {
        const float *restrict centroid = plan->book.centroids + gp_max(ids[row], 0) * width;
        const float factor = ids[row] < 0 ? NAN : sign;
        for (int64_t i = 0; i < width; i++)
            out[i] = gp_bits_float(gp_to_f32(fmaf(factor, centroid[i], in[i])));
    }
}

static inline double gp_measure_distance(const gp_codebook *book, const float *vector,
                                         const float *centroid) {
    return book->metric == GP_METRIC_L2 ? gp_distance(GP_METRIC_L2, vector, centroid, book->width)
                                        : gp_distance(GP_METRIC_IP, vector, centroid, book->width);
}

#endif
