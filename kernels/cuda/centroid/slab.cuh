/* A search takes its vectors a slab at a time, and packs both operands into scratch memory. */
#ifndef GP_KERNELS_CUDA_CENTROID_SLAB_CUH
#define GP_KERNELS_CUDA_CENTROID_SLAB_CUH

#include "kernels/cuda/centroid/args.cuh"

/* Packs a book's centroids, and sets the arguments that follow from them. */
[[nodiscard]] int gp_search_start(gp_cuda *cuda, const gp_search_state &state,
                                  const gp_codebook &book, gp_search_args *args, gp_error *err);

int64_t gp_slab_rows(const gp_search_args &args);

/* Gives these of the vectors their scratch memory, and packs them. */
[[nodiscard]] int gp_slab_start(gp_cuda *cuda, gp_vectors vectors, gp_range indices,
                                gp_search_args *args, gp_error *err);

/* For a kernel that scores. */
unsigned gp_slab_blocks(const gp_search_args &args);

/* The instance of a kernel template for a type of vector. */
#define GP_KERNEL_FOR(dtype, kernel)                                                               \
    ((dtype) == GP_U8    ? kernel<GP_U8>                                                           \
     : (dtype) == GP_F16 ? kernel<GP_F16>                                                          \
     : (dtype) == GP_F32 ? kernel<GP_F32>                                                          \
                         : kernel<GP_F64>)

#endif
