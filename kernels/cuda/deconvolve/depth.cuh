/* The PSF's planes, and the convolution of a volume's spectra with theirs along z. */
#ifndef GP_KERNELS_CUDA_DECONVOLVE_DEPTH_CUH
#define GP_KERNELS_CUDA_DECONVOLVE_DEPTH_CUH

#include "kernels/cuda/common/async.cuh"
#include "kernels/cuda/common/divisor.cuh"
#include "kernels/cuda/deconvolve/planes.cuh"

struct gp_place_psf_args {
    gp_planes planes;
    gp_stencil stencil;
    float2 *out; /* zeros, with a plane for each slice of the stencil */
};

/* The weights are divided by the points of a transform. */
static __global__ void gp_place_psf_kernel(const __grid_constant__ gp_place_psf_args args) {
    const gp_planes &p = args.planes;
    const int64_t *size = args.stencil.size;
    const int64_t tap = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const int64_t z = tap / size[GP_X] / size[GP_Y];
    if (z >= size[GP_Z])
        return;
    const int64_t x = (args.stencil.before[GP_X] - tap % size[GP_X] + p.columns) % p.columns;
    const int64_t y = (args.stencil.before[GP_Y] - tap / size[GP_X] % size[GP_Y] + p.rows) % p.rows;
    args.out[(z * p.rows + y) * p.columns + x].x =
        (float)(args.stencil.weights[tap] / (double)gp_plane_points(p));
}

constexpr int DEPTH_OUTPUTS = 16; /* for each thread */
constexpr int DEPTH_WARPS = 8;    /* at most */
constexpr int STAGED_TAPS = 32;
constexpr int DEPTH_LEAD = 128; /* strips; a block asks the cache for those of a later one */
constexpr int DEPTH_BLOCKS = 2; /* on a multiprocessor */
constexpr int HELD_TAPS = 16;   /* in registers */

/* A plane's points are a multiple of WARP. */
struct gp_depth_args {
    gp_planes planes;
    const float2 *in, *psf;
    float2 *out;
    int taps, before;
    gp_divisor groups; /* of blocks along z */
};

static __device__ const float4 gp_zero_points[WARP / 2] = {};

/* Stages rows of WARP points. A warp takes WARP of those rows at a time, and each of its lanes
 * works out where one lies. `plane_of` gives -1 for a row of zeros. */
template <class PlaneOf>
GP_INLINE void gp_stage_points(float2 (*rows)[WARP], int count, int warp, const float2 *from,
                               int points, int lead, PlaneOf plane_of) {
    const int column = threadIdx.x * 2 % WARP;
    const int half = threadIdx.x * 2 / WARP;
    for (int first = warp * WARP; first < count; first += blockDim.y * WARP) {
        const int row = first + threadIdx.x;
        const int plane = row < count ? plane_of(row) : -1;
        const uintptr_t own =
            plane < 0 ? (uintptr_t)gp_zero_points : (uintptr_t)(from + (int64_t)plane * points);
        const unsigned to = gp_shared_address(&rows[first + half][column]);
#pragma unroll
        for (int i = 0; i < WARP; i += 2)
            gp_copy_async<QUAD>(
                to + i * sizeof *rows,
                reinterpret_cast<const float2 *>(__shfl_sync(WHOLE_WARP, own, i + half)) + column);
        for (int line = 0; line < 2 && lead && plane >= 0; line++)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(own + lead * sizeof *rows + line * 128));
    }
}

/* A complex product takes three multiplications, as Gauss found. */
struct gp_complex_sum {
    float common, real, imaginary;
};

/* A lane has one frequency, and each warp has other slices. Blurring back flips the PSF, which
 * conjugates its spectra. */
template <bool Back>
__global__ void __launch_bounds__(DEPTH_WARPS *WARP, DEPTH_BLOCKS)
    gp_depth_kernel(const __grid_constant__ gp_depth_args args) {
    __shared__ __align__(16) float2 staged[2 * STAGED_TAPS + DEPTH_WARPS * DEPTH_OUTPUTS][WARP];
    const gp_planes &p = args.planes;
    const int points = (int)gp_plane_points(p);
    const unsigned strip = gp_divide(blockIdx.x, args.groups);
    const int outputs = blockDim.y * DEPTH_OUTPUTS;
    const int first = (blockIdx.x - strip * args.groups.value) * outputs;
    const int64_t start = (int64_t)blockIdx.y * p.depth * points + strip * WARP;
    float2(*const inputs)[WARP] = staged + STAGED_TAPS; /* The PSF's rows come first. */
    const int lead = (strip + DEPTH_LEAD) * WARP < points ? DEPTH_LEAD : 0;
    gp_complex_sum sums[DEPTH_OUTPUTS] = {};
    for (int tap = 0; tap < args.taps; tap += STAGED_TAPS) {
        const int taps =
            min((args.taps - tap + HELD_TAPS - 1) / HELD_TAPS * HELD_TAPS, STAGED_TAPS);
        if (tap)
            __syncthreads();
        gp_stage_points(
            inputs, outputs + taps - 1, threadIdx.y, args.in + start, points, lead, [&](int row) {
                return (int)gp_border_find(p.border, first + tap + row - args.before, p.depth)
                    .index;
            });
        gp_stage_points(
            staged, taps, blockDim.y - 1 - threadIdx.y, args.psf + strip * WARP, points, lead,
            [&](int row) {
                return tap + row >= args.taps ? -1 : Back ? args.taps - 1 - tap - row : tap + row;
            });
        gp_await_staging();
#pragma unroll 1
        for (int held = 0; held < taps; held += HELD_TAPS) {
            gp_complex_sum weights[HELD_TAPS];
#pragma unroll
            for (int k = 0; k < HELD_TAPS; k++) {
                const float2 weight = staged[held + k][threadIdx.x];
                const float imaginary = Back ? -weight.y : weight.y;
                weights[k] = {weight.x, -weight.x - imaginary, imaginary - weight.x};
            }
#pragma unroll
            for (int i = 0; i < DEPTH_OUTPUTS + HELD_TAPS - 1; i++) {
                const float2 value = inputs[threadIdx.y * DEPTH_OUTPUTS + held + i][threadIdx.x];
#pragma unroll
                for (int k = max(i - DEPTH_OUTPUTS + 1, 0); k <= min(i, HELD_TAPS - 1); k++) {
                    gp_complex_sum &sum = sums[i - k];
                    sum.common = fmaf(weights[k].common, value.x + value.y, sum.common);
                    sum.real = fmaf(weights[k].real, value.y, sum.real);
                    sum.imaginary = fmaf(weights[k].imaginary, value.x, sum.imaginary);
                }
            }
        }
    }
    const int own = first + threadIdx.y * DEPTH_OUTPUTS;
    float2 *out = args.out + start + (int64_t)own * points + threadIdx.x;
#pragma unroll
    for (int i = 0; i < DEPTH_OUTPUTS; i++, out += points) {
        if (own + i < p.depth)
            *out = make_float2(sums[i].common + sums[i].real, sums[i].common + sums[i].imaginary);
    }
}

#endif
