/* A GPU's JPEG hardware, by way of nvJPEG. */
#ifndef GP_KERNELS_CUDA_JPEG_HARDWARE_CUH
#define GP_KERNELS_CUDA_JPEG_HARDWARE_CUH

#include "kernels/cuda/jpeg_kernels.cuh"

/* Start from a zeroed struct. */
struct gp_jpeg_hardware {
    struct gp_nvjpeg *nvjpeg;
    int units;
};

/* It lasts as long as the process, even if this fails. */
[[nodiscard]] int gp_jpeg_hardware_open(gp_jpeg_hardware *hardware, const gp_cuda *cuda,
                                        gp_error *err);

/* Sets `decoded` in those that it takes. It reports no damage, and fills what is missing from an
 * earlier picture. The device's later work waits for it, and must be done before the next batch. */
[[nodiscard]] int gp_jpeg_hardware_decode(const gp_jpeg_hardware &hardware, const gp_cuda *cuda,
                                          gp_jpeg *const *files, int count, gp_error *err);

#endif
