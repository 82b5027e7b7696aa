/* The centroids of a search, as they lie on the GPU. */
#ifndef GP_KERNELS_CUDA_CENTROID_SEARCH_STATE_CUH
#define GP_KERNELS_CUDA_CENTROID_SEARCH_STATE_CUH

#include "kernels/cuda/runtime/device.cuh"

struct gp_search {
    gp_codebook book;       /* with its tables in device memory */
    const uint4 *fragments; /* the reduced centroids, negated */
    int steps;              /* of the product along a vector */
    int tiles;              /* of centroids */
    int resident_blocks;
};

#endif
