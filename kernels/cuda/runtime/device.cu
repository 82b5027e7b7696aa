/* Errors, device memory, launches and libraries, for every CUDA kernel. */
#include "kernels/cuda/runtime/device.cuh"

#include <stdio.h>

int gp_cuda_check(cudaError_t status, const char *doing, gp_error *err) {
    if (status == cudaSuccess)
        return GP_OK;
    cudaGetLastError(); /* or the next call would report it again */
    return GP_FAIL(err, status == cudaErrorMemoryAllocation ? GP_EMEMORY : GP_EGPU,
                   "CUDA failed while %s: %s", doing, cudaGetErrorString(status));
}

void gp_cuda_release(gp_buffer *buffer) {
    if (buffer->data)
        cudaFree(buffer->data);
    *buffer = gp_buffer{};
}

int gp_cuda_reserve(gp_buffer *buffer, int64_t bytes, gp_error *err) {
    if (buffer->data && bytes <= buffer->capacity)
        return GP_OK;
    gp_cuda_release(buffer);
    char doing[64];
    snprintf(doing, sizeof doing, "allocating %.1f MB on the GPU", (double)bytes / 1e6);
    const int rc = gp_cuda_check(cudaMalloc(&buffer->data, bytes + GP_CUDA_SLACK), doing, err);
    if (rc < 0)
        return rc;
    buffer->capacity = bytes;
    /* No result depends on the slack, but unset it would bury real faults under initcheck. */
    return gp_cuda_check(cudaMemset(static_cast<char *>(buffer->data) + bytes, 0xff, GP_CUDA_SLACK),
                         doing, err);
}

int gp_cuda_clear(const gp_cuda *cuda, void *memory, int64_t bytes, gp_error *err) {
    return gp_cuda_check(cudaMemsetAsync(memory, 0, bytes, cuda->stream), "clearing memory", err);
}

static cudaError_t allow_shared(const gp_cuda *cuda, const void *kernel, int bytes) {
    constexpr int without_asking = 48 << 10;
    if (bytes <= without_asking)
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                cuda->shared_limit);
}

int gp_cuda_launch_untyped(const gp_cuda *cuda, const void *kernel, dim3 grid, dim3 block,
                           int shared_bytes, void *args, gp_error *err) {
    cudaError_t status = allow_shared(cuda, kernel, shared_bytes);
    if (status == cudaSuccess)
        status = cudaLaunchKernel(kernel, grid, block, &args, shared_bytes, cuda->stream);
    return gp_cuda_check(status, "launching a kernel", err);
}

int gp_cuda_resident_blocks(const gp_cuda *cuda, const void *kernel, int threads, int shared_bytes,
                            int *blocks, gp_error *err) {
    int each = 0;
    cudaError_t status = allow_shared(cuda, kernel, shared_bytes);
    if (status == cudaSuccess)
        status =
            cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, shared_bytes);
    *blocks = (int)gp_max(each, 1) * cuda->multiprocessors;
    return gp_cuda_check(status, "sizing a kernel", err);
}

gp_row_grid gp_cuda_row_grid(int64_t rows, int64_t row_samples) {
    constexpr unsigned threads = 256;
    unsigned across = threads;
    while (across / 2 >= row_samples)
        across /= 2;
    const dim3 block(across, threads / across);
    return {dim3((unsigned)gp_min(gp_ceil_div(row_samples, block.x), MAX_GRID),
                 (unsigned)gp_min(gp_ceil_div(rows, block.y), MAX_GRID)),
            block};
}

gp_row_grid gp_cuda_tile_grid(int64_t rows, int64_t row_samples) {
    constexpr int64_t tile_rows = 8;
    gp_row_grid shape =
        gp_cuda_row_grid(rows, rows >= tile_rows ? gp_min(row_samples, WARP) : row_samples);
    shape.grid.x = (unsigned)gp_min(gp_ceil_div(row_samples, shape.block.x), MAX_GRID);
    return shape;
}
