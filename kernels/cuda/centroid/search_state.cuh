/* The centroids of a search, as they lie on the GPU, and its scratch memory. */
#ifndef GP_KERNELS_CUDA_CENTROID_SEARCH_STATE_CUH
#define GP_KERNELS_CUDA_CENTROID_SEARCH_STATE_CUH

#include "kernels/cuda/runtime/device.cuh"

extern "C" {
#include "kernels/common/codebook.h"
#include "kernels/common/vectors.h"
}

/* The device's scratch buffers. */
enum { GP_SLAB_SCRATCH, GP_CENTROID_SCRATCH, GP_GROUP_SCRATCH, GP_MASK_SCRATCH };

/* What becomes of the packed vectors. They can last only if they are a single slab. */
enum gp_packing { GP_PACK_ONCE, GP_PACK_AND_KEEP, GP_PACKED_BEFORE };

struct gp_search_state {
    gp_tables tables;
    gp_quantiser quantiser; /* It points to device memory, except for its books. */
    int resident_blocks;
    int warpgroup_bytes; /* of shared memory, or 0 without wgmma */
};

#endif
