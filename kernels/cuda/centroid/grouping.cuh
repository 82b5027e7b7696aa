/* Lists the members of each centroid. */
#ifndef GP_KERNELS_CUDA_CENTROID_GROUPING_CUH
#define GP_KERNELS_CUDA_CENTROID_GROUPING_CUH

#include "kernels/cuda/centroid/search_state.cuh"

/* In device memory. The members of centroid i, counted through all subspaces, are the rows from
 * members[starts[i]] to before members[starts[i + 1]], in rising order. */
struct gp_groups {
    const int32_t *members, *starts;
};

/* By the vectors' ids, of which each part has one below `centroids`, or -1. */
[[nodiscard]] int gp_group_by_id(gp_cuda *cuda, const gp_vectors &vectors, int64_t centroids,
                                 gp_groups *groups, gp_error *err);

constexpr int64_t GP_GROUPING_BYTES = 20; /* about what each id takes meanwhile */

#endif
