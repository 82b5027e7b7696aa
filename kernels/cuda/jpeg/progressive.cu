/* Two kernels decode a progressive JPEG, as kernels/math/jpeg/progressive.h describes. Walking a
 * photograph's longest scan takes one thread a quarter of a second, so speed comes from walking
 * many files at once. */
#include "kernels/cuda/jpeg/kernels.cuh"

#include "kernels/math/jpeg/refine.h"
#include "kernels/math/jpeg/stripes.h"

namespace {

constexpr long long SLICE_CYCLES = 8 << 20;
constexpr int SEQUENTIAL_WEIGHT = 4; /* A file that waits counts for so many that are walked. */
constexpr int MOST_WALK_THREADS = GP_MAX_SCANS * WARP;
constexpr int DECODE_THREADS = 128;
constexpr int MOST_DECODE_BLOCKS = 768; /* for a file */

struct progressive_args {
    gp_jpeg *files;
    long long slice_cycles;
};

static_assert(GP_STRIPE_BLOCKS == WARP);

extern __shared__ gp_stripe stripes[];

/* False if the time runs out first. */
__device__ bool await_blocks(int *walked, int blocks, long long deadline) {
    bool ready = false;
    if (threadIdx.x == 0) {
        while (!(ready = atomicAdd(walked, 0) >= blocks) && clock64() < deadline)
            __nanosleep(2000);
        __threadfence_block();
    }
    return __shfl_sync(WHOLE_WARP, ready, 0);
}

/* A block for each file, and a warp for each scan. The first lane follows the codes. */
__global__ void __launch_bounds__(MOST_WALK_THREADS, 1) walk_kernel(const progressive_args args) {
    __shared__ gp_partial_scan scans[GP_MAX_SCANS];
    __shared__ int walked[GP_MAX_SCANS]; /* blocks whose masks have been stored */
    gp_jpeg *jpeg = &args.files[blockIdx.x];
    const gp_progressive_file file = gp_progressive_file_of(jpeg);
    const int own = threadIdx.y;
    const int lane = threadIdx.x;
    const bool exists = own < jpeg->progression.count;
    gp_partial_scan *scan = &scans[own];
    gp_stripe *stripe = &stripes[own];
    if (exists && lane == 0) {
        *scan = jpeg->progression.scans[own];
        walked[own] = scan->progress.block;
    }
    __syncthreads();
    for (int i = lane; exists && !jpeg->unfinished && i < GP_QUICK_CODES; i += WARP)
        gp_partial_scan_tabulate(file, scan, i);

    const long long deadline = clock64() + args.slice_cycles;
    while (exists && scan->progress.block < scan->blocks && !scan->progress.faulty) {
        const int block = scan->progress.block;
        const int length = gp_stripe_length(scan, block);
        if (__any_sync(WHOLE_WARP, clock64() >= deadline) ||
            (scan->leader != GP_NO_SCAN &&
             !await_blocks(&walked[scan->leader], block + length, deadline)))
            break;
        __syncwarp();
        /* This only fills the cache, or the first lane would wait for memory every 32 bytes. */
        const uint32_t ahead = min(scan->progress.bit / 8 + 32 * lane, file.size);
        stripe->entries[lane] = __ldg(file.bytes + ahead);
        if (lane < length)
            gp_stripe_load(stripe, file, scan, block, lane);
        __syncwarp();
        if (lane == 0)
            gp_stripe_walk(stripe, file, scan);
        __syncwarp();
        if (lane < length)
            gp_stripe_store(stripe, file, scan, block, lane);
        __threadfence_block();
        __syncwarp();
        if (lane == 0)
            atomicExch(&walked[own], block + length);
    }
    if (exists && lane == 0)
        jpeg->progression.scans[own].progress = scan->progress;
    __syncthreads();
    if (own == 0 && lane == 0)
        gp_jpeg_judge_walks(jpeg);
}

/* A thread for each block of samples, in the files whose walks have just ended. */
__global__ void __launch_bounds__(DECODE_THREADS) decode_kernel(const progressive_args args) {
    gp_jpeg *jpeg = &args.files[blockIdx.y];
    if (!jpeg->decoded)
        return;
    const gp_jpeg_frame frame = jpeg->frame;
    for (int block = blockIdx.x * DECODE_THREADS + threadIdx.x; block < gp_frame_blocks(&frame);
         block += gridDim.x * DECODE_THREADS) {
        if (!gp_progressive_block_decode(gp_progressive_file_of(jpeg), &frame, &jpeg->progression,
                                         &jpeg->scan, block))
            jpeg->decoded = false;
    }
}

} // namespace

int gp_jpeg_read_progressions(gp_cuda *cuda, gp_jpeg *files, const gp_jpeg *on_host, int count,
                              int waiting, gp_error *err) {
    int64_t most_scans = 0;
    int64_t most_blocks = 0;
    for (int i = 0; i < count; i++) {
        most_scans = gp_max(most_scans, on_host[i].progression.count);
        most_blocks = gp_max(most_blocks, gp_frame_blocks(&on_host[i].frame));
    }
    /* A slice takes as long for a few files as for many, so a few get little of the time. */
    const long long share = SLICE_CYCLES * count / (count + SEQUENTIAL_WEIGHT * waiting);
    const progressive_args args = {files, gp_max(share, SLICE_CYCLES / 16)};
    const int rc = gp_cuda_launch(cuda, walk_kernel, count, dim3(WARP, (unsigned)most_scans),
                                  (int)(most_scans * sizeof(gp_stripe)), args, err);
    const dim3 grid((unsigned)gp_min(gp_ceil_div(most_blocks, DECODE_THREADS), MOST_DECODE_BLOCKS),
                    count);
    return rc < 0 ? rc : gp_cuda_launch(cuda, decode_kernel, grid, DECODE_THREADS, 0, args, err);
}
