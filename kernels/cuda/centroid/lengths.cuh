/* The back end's `find_lengths`. */
#ifndef GP_KERNELS_CUDA_CENTROID_LENGTHS_CUH
#define GP_KERNELS_CUDA_CENTROID_LENGTHS_CUH

#include "kernels/cuda/runtime/device.cuh"

[[nodiscard]] int gp_cuda_find_lengths(gp_device *device, gp_codebook *book, gp_error *err);

#endif
