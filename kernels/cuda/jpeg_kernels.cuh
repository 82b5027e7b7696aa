/* Our own kernels for JPEG. */
#ifndef GP_KERNELS_CUDA_JPEG_KERNELS_CUH
#define GP_KERNELS_CUDA_JPEG_KERNELS_CUH

#include "kernels/cuda/device.cuh"

#include "kernels/jpeg.h"

/* Sets `decoded` in each of these files, which lie in device memory, by whether its scan is whole.
 */
[[nodiscard]] int gp_jpeg_check_scans(const gp_cuda *cuda, gp_jpeg *files, int count,
                                      gp_error *err);

[[nodiscard]] int gp_jpeg_merge(gp_device *device, gp_jpeg *const *files, int count, gp_error *err);

[[nodiscard]] int gp_jpeg_encode(gp_device *device, const gp_jpeg_encoding *encoding,
                                 gp_error *err);

#endif
