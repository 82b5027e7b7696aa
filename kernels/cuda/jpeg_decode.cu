/* What the JPEG hardware leaves to us: checking scans, and making pixels of planes. */
#include "kernels/cuda/jpeg_kernels.cuh"

namespace {

struct check_args {
    gp_jpeg *files;
};

/* A block for each file, and a thread for each stretch. */
__global__ void __launch_bounds__(GP_MOST_STRETCHES) check_kernel(const check_args args) {
    __shared__ gp_scan_tables tables;
    __shared__ gp_stretch stretches[GP_MOST_STRETCHES];
    __shared__ int last; /* what follows the scan does not matter */
    gp_jpeg *file = &args.files[blockIdx.x];
    const int own = threadIdx.x;
    const int count = gp_stretch_count(&file->scan);
    if (own < sizeof tables.scan / sizeof(int))
        reinterpret_cast<int *>(&tables.scan)[own] = reinterpret_cast<int *>(&file->scan)[own];
    if (own == 0) {
        gp_scan_set_blocks(&tables, &file->frame);
        last = count - 1;
    }
    __syncthreads();
    static_assert(GP_MOST_STRETCHES == 1 << GP_QUICK_BITS);
    gp_scan_tabulate(&tables, own);
    int state = 0;
    for (bool stale = own < count; __syncthreads_or(stale);) {
        if (stale) {
            stretches[own] = gp_stretch_walk(&tables, file->copy, own, state);
            if (stretches[own].marker)
                atomicMin(&last, own);
        }
        __syncthreads();
        stale = own > 0 && own <= last && stretches[own - 1].exit != state;
        if (stale)
            state = stretches[own - 1].exit;
    }
    if (own == 0)
        file->decoded = gp_scan_is_whole(&tables, &file->frame, stretches);
}

constexpr int MERGE_THREADS = 256;
constexpr int GROUP = 4; /* pixels for a thread, which are whole words */

struct merge_args {
    struct {
        gp_jpeg_frame frame;
        const uint8_t *planes;
        uint8_t *pixels;
        int channels;
    } files[GP_JPEG_MAX_RUN];
};

__global__ void merge_kernel(const __grid_constant__ merge_args args) {
    const auto file = args.files[blockIdx.y];
    const gp_jpeg_frame &frame = file.frame;
    const unsigned group = blockIdx.x * MERGE_THREADS + threadIdx.x;
    int x = group * GROUP % frame.width;
    int y = group * GROUP / frame.width;
    if (y >= frame.height)
        return;
    uint32_t p[GROUP];
#pragma unroll
    for (int i = 0; i < GROUP; i++) {
        p[i] = gp_jpeg_pixel(&frame, file.planes, file.channels, x, min(y, frame.height - 1));
        if (++x == frame.width) {
            x = 0;
            y++;
        }
    }
    uint32_t *out = reinterpret_cast<uint32_t *>(file.pixels) + group * file.channels;
    if (file.channels == 1) {
        out[0] = p[0] | p[1] << 8 | p[2] << 16 | p[3] << 24;
    } else if (file.channels == 3) {
        out[0] = p[0] | p[1] << 24;
        const unsigned left = frame.width * frame.height - group * GROUP;
        if (left > 1)
            out[1] = p[1] >> 8 | p[2] << 16;
        if (left > 2)
            out[2] = p[2] >> 16 | p[3] << 8;
    } else {
        *reinterpret_cast<uint4 *>(out) = {p[0], p[1], p[2], p[3]};
    }
}

} // namespace

int gp_jpeg_check_scans(const gp_cuda *cuda, gp_jpeg *files, int count, gp_error *err) {
    return gp_cuda_launch(cuda, check_kernel, count, GP_MOST_STRETCHES, 0, check_args{files}, err);
}

int gp_jpeg_merge(gp_device *device, gp_jpeg *const *files, int count, gp_error *err) {
    merge_args args = {};
    int64_t most = 0;
    for (int i = 0; i < count; i++) {
        const gp_jpeg &file = *files[i];
        args.files[i] = {file.frame, file.planes, file.pixels, file.channels};
        most = gp_max(most, (int64_t)file.frame.width * file.frame.height);
    }
    const dim3 grid((unsigned)gp_ceil_div(most, MERGE_THREADS * GROUP), count);
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), merge_kernel, grid, MERGE_THREADS, 0,
                          args, err);
}
