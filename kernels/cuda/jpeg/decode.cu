/* Three kernels decode a sequential JPEG, with the arithmetic of kernels/math/jpeg/.
 *
 * walk_kernel cuts a scan into up to 1,024 chunks. Each thread follows the Huffman codes of one
 * chunk from a guess, and does so again until its start agrees with its neighbour's end; huffman.h
 * says how flat areas are handled. That gives each chunk's first block and DC values, and shows any
 * damage. After 64 rounds the file is left to the host. Other repeating patterns, and noise at
 * quality 100, can take that many.
 *
 * In decode_kernel each thread decodes the blocks of its chunk into the planes.
 *
 * merge_kernel upsamples the chroma and converts the colours. A later step turns the picture
 * upright, as on the CPU. */
#include "kernels/cuda/jpeg/kernels.cuh"

namespace {

constexpr int DECODE_THREADS = 128;

struct scan_args {
    gp_jpeg *files;
    gp_origin (*origins)[GP_MAX_SCAN_CHUNKS + 1];
};

/* They are ready after the next barrier. */
__device__ void load_tables(gp_scan_tables *tables, const gp_jpeg *file) {
    for (int i = threadIdx.x; i < sizeof tables->scan / sizeof(int); i += blockDim.x)
        reinterpret_cast<int *>(&tables->scan)[i] = reinterpret_cast<const int *>(&file->scan)[i];
    if (threadIdx.x == 0)
        gp_scan_set_blocks(tables, &file->frame);
    __syncthreads();
    for (int i = threadIdx.x; i < 1 << GP_QUICK_BITS; i += blockDim.x)
        gp_scan_tabulate(tables, i);
}

/* A block for each file, and a thread for each chunk. */
__global__ void __launch_bounds__(GP_MAX_SCAN_CHUNKS) walk_kernel(const scan_args args) {
    __shared__ gp_scan_tables tables;
    __shared__ gp_scan_chunk chunks[GP_MAX_SCAN_CHUNKS];
    __shared__ bool repeats[GP_MAX_SCAN_CHUNKS];
    __shared__ int last; /* what follows the scan does not matter */
    gp_jpeg *file = &args.files[blockIdx.x];
    const int own = threadIdx.x;
    const int count = gp_scan_chunk_count(&file->scan);
    if (own == 0)
        last = count - 1;
    repeats[own] = gp_scan_chunk_repeats(&file->scan, file->copy, own);
    load_tables(&tables, file);
    const int leader = own ? gp_scan_chunk_leader(repeats, own) : 0;
    int state = 0;
    bool stale = own < count;
    for (int round = 0; __syncthreads_or(stale) && round < GP_MOST_ROUNDS; round++) {
        if (stale) {
            chunks[own] = gp_scan_chunk_walk(&tables, file->copy, own, state);
            if (chunks[own].marker)
                atomicMin(&last, own);
        }
        __syncthreads();
        stale = own > 0 && own <= last && chunks[leader].exit != state;
        if (stale)
            state = chunks[leader].exit;
    }
    if (own == 0) {
        const gp_jpeg_frame frame = file->frame;
        file->chunks = gp_scan_link(&tables, &frame, chunks, args.origins[blockIdx.x]);
        file->decoded = file->chunks > 0;
    }
}

/* A thread for each chunk. */
__global__ void __launch_bounds__(DECODE_THREADS) decode_kernel(const scan_args args) {
    __shared__ gp_scan_tables tables;
    gp_jpeg *file = &args.files[blockIdx.y];
    const int count = file->chunks;
    if (blockIdx.x * DECODE_THREADS >= count)
        return;
    load_tables(&tables, file);
    __syncthreads();
    const int own = blockIdx.x * DECODE_THREADS + threadIdx.x;
    const gp_jpeg_frame frame = file->frame;
    if (own < count && !gp_scan_chunk_decode(&tables, &frame, file->copy, args.origins[blockIdx.y],
                                             own, file->planes))
        file->decoded = false;
}

constexpr int MERGE_THREADS = 256;
constexpr int GROUP = 4; /* pixels for a thread, which are whole words */

struct merge_args {
    struct {
        gp_jpeg_frame frame;
        const uint8_t *planes;
        uint8_t *pixels;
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
        p[i] = gp_jpeg_pixel(&frame, file.planes, x, min(y, frame.height - 1));
        if (++x == frame.width) {
            x = 0;
            y++;
        }
    }
    uint32_t *out = reinterpret_cast<uint32_t *>(file.pixels) + group * frame.components;
    if (frame.components == 1) {
        out[0] = p[0] | p[1] << 8 | p[2] << 16 | p[3] << 24;
    } else {
        out[0] = p[0] | p[1] << 24;
        const unsigned left = frame.width * frame.height - group * GROUP;
        if (left > 1)
            out[1] = p[1] >> 8 | p[2] << 16;
        if (left > 2)
            out[2] = p[2] >> 16 | p[3] << 8;
    }
}

} // namespace

int gp_jpeg_read_scans(gp_cuda *cuda, gp_jpeg *files, const gp_jpeg *on_host, int count,
                       gp_error *err) {
    int64_t most_chunks = 1;
    for (int i = 0; i < count; i++)
        most_chunks = gp_max(most_chunks, gp_scan_chunk_count(&on_host[i].scan));
    scan_args args = {files};
    int rc = gp_cuda_reserve(cuda->scratch, GP_JPEG_MOST_FILES * sizeof *args.origins, err);
    args.origins = static_cast<decltype(args.origins)>(cuda->scratch->data);
    if (rc == GP_OK)
        rc = gp_cuda_launch(cuda, walk_kernel, count,
                            (unsigned)gp_round_up(most_chunks, DECODE_THREADS), 0, args, err);
    if (rc < 0)
        return rc;
    const dim3 grid((unsigned)gp_ceil_div(most_chunks, DECODE_THREADS), count);
    return gp_cuda_launch(cuda, decode_kernel, grid, DECODE_THREADS, 0, args, err);
}

int gp_jpeg_merge(gp_device *device, gp_jpeg *const *files, int count, gp_error *err) {
    merge_args args = {};
    int64_t most = 0;
    for (int i = 0; i < count; i++) {
        const gp_jpeg &file = *files[i];
        args.files[i] = {file.frame, file.planes, file.pixels};
        most = gp_max(most, (int64_t)file.frame.width * file.frame.height);
    }
    const dim3 grid((unsigned)gp_ceil_div(most, MERGE_THREADS * GROUP), count);
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), merge_kernel, grid, MERGE_THREADS, 0,
                          args, err);
}
