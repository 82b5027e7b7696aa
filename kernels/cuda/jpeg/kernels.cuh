/* Our own kernels for JPEG. */
#ifndef GP_KERNELS_CUDA_JPEG_KERNELS_CUH
#define GP_KERNELS_CUDA_JPEG_KERNELS_CUH

#include "kernels/cuda/runtime/device.cuh"

#include "kernels/jpeg.h"

constexpr int GP_JPEG_MOST_FILES = 512;

/* These two do the engine's `decode` for sequential and for progressive files, which lie in device
 * memory. So many files of the first kind are `waiting` for the second. */
[[nodiscard]] int gp_jpeg_read_scans(gp_cuda *cuda, gp_jpeg *files, const gp_jpeg *on_host,
                                     int count, gp_error *err);
[[nodiscard]] int gp_jpeg_read_progressions(gp_cuda *cuda, gp_jpeg *files, const gp_jpeg *on_host,
                                            int count, int waiting, gp_error *err);

[[nodiscard]] int gp_jpeg_merge(gp_device *device, gp_jpeg *const *files, int count, gp_error *err);

[[nodiscard]] int gp_jpeg_encode(gp_device *device, const gp_jpeg_encoding *encoding,
                                 gp_error *err);

#endif
