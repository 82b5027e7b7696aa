/* The CUDA back end. Nothing touches the driver until a GPU is counted, described or opened. */
#ifndef GP_KERNELS_CUDA_GPU_H
#define GP_KERNELS_CUDA_GPU_H

#include "kernels/backend.h"

typedef struct gp_gpu_info {
    char name[256];
    int major, minor; /* compute capability */
    int multiprocessors;
    int64_t memory_bytes;
} gp_gpu_info;

/* False where there is surely no GPU. */
bool gp_cuda_may_exist(void);

typedef enum gp_cuda_use { GP_USE_KERNELS, GP_USE_DECODER } gp_cuda_use;

/* Says what the GPUs are for. Call it first, and before any thread starts. */
void gp_cuda_expect(gp_cuda_use use);

/* The number of GPUs, at least 1; or GP_EDEVICE and why there is none. */
int gp_cuda_count(gp_error *err);

int gp_cuda_describe(int ordinal, gp_gpu_info *info, gp_error *err);

/* The device belongs to the calling thread. */
int gp_cuda_open(gp_device **device, int ordinal, gp_error *err);

#endif
