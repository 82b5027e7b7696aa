/* Stands in for the CUDA back end in a build without a toolkit. */
#include "kernels/cuda/gpu.h"

bool gp_cuda_may_exist(void) {
    return false;
}

void gp_cuda_expect(gp_cuda_use use) {
}

int gp_cuda_count(gp_error *err) {
    return GP_FAIL(err, GP_EDEVICE, "this gpuproc was built without CUDA");
}

int gp_cuda_describe(int ordinal, gp_gpu_info *info, gp_error *err) {
    return gp_cuda_count(err);
}

int gp_cuda_open(gp_device **device, int ordinal, gp_error *err) {
    return gp_cuda_count(err);
}
