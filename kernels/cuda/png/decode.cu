/* Three kernels decode a PNG. The first inflates it.
 *
 * In unfilter_kernel a thread block takes one picture. A strip of a row needs the strips above it
 * and to its left, so the threads move through the picture as a diagonal.
 *
 * expand_kernel turns the rows into samples. A later step turns the picture upright, as on the
 * CPU. */
#include "kernels/cuda/png/kernels.cuh"

namespace {

constexpr int UNFILTER_THREADS = 512;
constexpr int EXPAND_THREADS = 256;
constexpr int EXPAND_BLOCKS = 64; /* for each file */

__global__ void __launch_bounds__(UNFILTER_THREADS) unfilter_kernel(gp_png *const files) {
    gp_png &file = files[blockIdx.x];
    if (!file.decoded)
        return;
    const uint8_t *filtered = file.pixels;
    uint64_t *rows = reinterpret_cast<uint64_t *>(file.pixels + gp_png_rows_offset(&file));
    const int pitch = gp_png_filtered_bytes(&file);
    const int strips = gp_png_strips(&file);
    const int step = (int)gp_png_stored_bytes(&file.expansion, 1);
    const int height = file.height;
    bool valid = true;
    for (int diagonal = 0; diagonal < height + strips - 1; diagonal++) {
        for (int strip = max(diagonal - height + 1, 0) + threadIdx.x;
             strip <= min(diagonal, strips - 1); strip += UNFILTER_THREADS) {
            const int y = diagonal - strip;
            valid &= gp_unfilter_strip(rows, strips, strip, y, filtered + y * pitch, step);
        }
        __syncthreads();
    }
    if (!__syncthreads_and(valid) && threadIdx.x == 0)
        file.decoded = false;
}

__global__ void __launch_bounds__(EXPAND_THREADS) expand_kernel(const gp_png *const files) {
    __shared__ gp_png file;
    for (int i = threadIdx.x; i < sizeof file / sizeof(int); i += EXPAND_THREADS)
        reinterpret_cast<int *>(&file)[i] = reinterpret_cast<const int *>(files + blockIdx.y)[i];
    __syncthreads();
    const uint8_t *rows = file.pixels + gp_png_rows_offset(&file);
    const int pitch = gp_png_strips(&file) * GP_STRIP_BYTES;
    const int row_bytes = gp_png_row_bytes(&file);
    for (int y = blockIdx.x; y < file.height && file.decoded; y += EXPAND_BLOCKS) {
        for (int i = threadIdx.x; i < row_bytes; i += EXPAND_THREADS)
            file.pixels[y * row_bytes + i] = gp_expanded_byte(&file.expansion, rows + y * pitch, i);
    }
}

int decode(gp_device *device, gp_png *const *files, int count, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_backend *backend = device->backend;
    const int64_t bytes = count * sizeof(gp_png);
    const gp_host_table<gp_png> on_host(count);
    int rc = on_host.items ? gp_cuda_reserve(&cuda->scratch[1], gp_buffer_roomy(bytes), err)
                           : GP_FAIL_MEMORY(err);
    if (rc < 0)
        return rc;
    gp_png *on_device = static_cast<gp_png *>(cuda->scratch[1].data);
    for (int i = 0; i < count; i++)
        on_host[i] = *files[i];
    /* A copy to pageable memory spins while it waits, so the kernels are waited for first. */
    if ((rc = backend->queue_copy(device, on_device, on_host.items, bytes, err)) < 0 ||
        (rc = gp_png_inflate(cuda, on_device, count, err)) < 0 ||
        (rc = gp_cuda_launch(cuda, unfilter_kernel, count, UNFILTER_THREADS, 0, on_device, err)) <
            0 ||
        (rc = gp_cuda_launch<const gp_png *>(cuda, expand_kernel, dim3(EXPAND_BLOCKS, count),
                                             EXPAND_THREADS, 0, on_device, err)) < 0 ||
        (rc = backend->wait(device, err)) < 0 ||
        (rc = backend->queue_copy(device, on_host.items, on_device, bytes, err)) < 0 ||
        (rc = backend->wait(device, err)) < 0)
        return rc;
    for (int i = 0; i < count; i++)
        files[i]->decoded = on_host[i].decoded;
    return GP_OK;
}

} // namespace

const gp_png_engine gp_png_cuda = {decode, gp_png_pack};
