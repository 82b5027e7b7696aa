/* gp_distance and gp_wide_distance on eight neighbouring lanes, which take one of their sums each
 * and so read neighbouring samples. */
#ifndef GP_KERNELS_CUDA_CENTROID_DISTANCE_CUH
#define GP_KERNELS_CUDA_CENTROID_DISTANCE_CUH

#include "kernels/cuda/centroid/scores.cuh"

/* The whole warp calls this. Lanes that are not `wanted` read nothing. */
template <gp_dtype In>
GP_INLINE double gp_lane_distance(const gp_codebook &book, const void *vector, int64_t id,
                                  bool wanted) {
    const int width = wanted ? (int)book.width : 0;
    const int shared = In == GP_F64 ? width - width % GP_DISTANCE_SUMS : width;
    const int64_t first = id * book.width;
    const auto add = [&](int i, double sum) {
        const double centroid =
            In == GP_F64 ? gp_centroid_sample(&book, first + i) : __ldg(book.centroids + first + i);
        return gp_distance_term(book.metric, gp_sample_load_wide(In, vector, i), centroid, sum);
    };
    double sum = 0;
#pragma unroll 8
    for (int i = threadIdx.x % GP_DISTANCE_SUMS; i < shared; i += GP_DISTANCE_SUMS)
        sum = add(i, sum);
    for (int half = GP_DISTANCE_SUMS / 2; half > 0; half /= 2)
        sum += __shfl_xor_sync(WHOLE_WARP, sum, half);
    for (int i = shared; i < width; i++)
        sum = add(i, sum);
    return In == GP_F64 && isnan(sum) ? (double)INFINITY : sum;
}

#endif
