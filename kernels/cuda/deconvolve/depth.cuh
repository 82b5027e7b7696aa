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
constexpr int HELD_TAPS = 8; /* in registers */

/* A plane's points are a multiple of WARP. */
struct gp_depth_args {
    gp_planes planes;
    const float2 *in, *psf;
    float2 *out;
    int taps, before;
    gp_divisor groups; /* of blocks along z */
};

/* Each half of a warp copies one row of WARP points. `plane_of` gives -1 for a row of zeros. */
template <class PlaneOf>
GP_INLINE void gp_stage_points(float2 (*rows)[WARP], int count, const float2 *from, int points,
                               PlaneOf plane_of) {
    const int column = threadIdx.x * 2 % WARP;
    for (int row = threadIdx.y * 2 + threadIdx.x * 2 / WARP; row < count; row += 2 * blockDim.y) {
        if (const int plane = plane_of(row); plane < 0)
            *reinterpret_cast<float4 *>(&rows[row][column]) = {};
        else
            gp_copy_async<QUAD>(gp_shared_address(&rows[row][column]),
                                from + (int64_t)plane * points + column);
    }
}

/* A lane has one frequency, and each warp has other slices. Blurring back flips the PSF, which
 * conjugates its spectra. */
template <bool Back>
__global__ void __launch_bounds__(DEPTH_WARPS *WARP, 4)
    gp_depth_kernel(const __grid_constant__ gp_depth_args args) {
    __shared__ __align__(16) float2 inputs[DEPTH_WARPS * DEPTH_OUTPUTS + STAGED_TAPS - 1][WARP];
    __shared__ __align__(16) float2 psf[STAGED_TAPS][WARP];
    const gp_planes &p = args.planes;
    const int points = (int)gp_plane_points(p);
    const unsigned strip = gp_divide(blockIdx.x, args.groups);
    const int outputs = blockDim.y * DEPTH_OUTPUTS;
    const int first = (blockIdx.x - strip * args.groups.value) * outputs;
    const int64_t start = (int64_t)blockIdx.y * p.depth * points + strip * WARP;
    float2 sums[DEPTH_OUTPUTS] = {};
    for (int tap = 0; tap < args.taps; tap += STAGED_TAPS) {
        const int taps =
            min((args.taps - tap + HELD_TAPS - 1) / HELD_TAPS * HELD_TAPS, STAGED_TAPS);
        if (tap)
            __syncthreads();
        gp_stage_points(inputs, outputs + taps - 1, args.in + start, points, [&](int row) {
            return (int)gp_border_find(p.border, first + tap + row - args.before, p.depth).index;
        });
        gp_stage_points(psf, taps, args.psf + strip * WARP, points, [&](int row) {
            return tap + row >= args.taps ? -1 : Back ? args.taps - 1 - tap - row : tap + row;
        });
        gp_await_staging();
#pragma unroll 1
        for (int held = 0; held < taps; held += HELD_TAPS) {
            float2 weights[HELD_TAPS];
#pragma unroll
            for (int k = 0; k < HELD_TAPS; k++) {
                weights[k] = psf[held + k][threadIdx.x];
                weights[k].y = Back ? -weights[k].y : weights[k].y;
            }
#pragma unroll
            for (int i = 0; i < DEPTH_OUTPUTS + HELD_TAPS - 1; i++) {
                const float2 value = inputs[threadIdx.y * DEPTH_OUTPUTS + held + i][threadIdx.x];
#pragma unroll
                for (int k = max(i - DEPTH_OUTPUTS + 1, 0); k <= min(i, HELD_TAPS - 1); k++) {
                    float2 &sum = sums[i - k];
                    sum.x = fmaf(-weights[k].y, value.y, fmaf(weights[k].x, value.x, sum.x));
                    sum.y = fmaf(weights[k].y, value.x, fmaf(weights[k].x, value.y, sum.y));
                }
            }
        }
    }
    const int own = first + threadIdx.y * DEPTH_OUTPUTS;
    float2 *out = args.out + start + (int64_t)own * points + threadIdx.x;
#pragma unroll
    for (int i = 0; i < DEPTH_OUTPUTS; i++, out += points) {
        if (own + i < p.depth)
            *out = sums[i];
    }
}

#endif
