/* A gp_posenc step with a projection: a matrix product in float64, whose sums become angles. */
#ifndef GP_KERNELS_CUDA_POSENC_PROJECTED_CUH
#define GP_KERNELS_CUDA_POSENC_PROJECTED_CUH

#include "kernels/cuda/common/native.cuh"
#include "kernels/math/posenc.h"

constexpr int PROJECTING_WARPS = 8;
constexpr int LANE_ROWS = 8, LANE_CHANNELS = 2; /* the sums that a thread keeps */
constexpr int PROJECTED_ROWS = PROJECTING_WARPS * LANE_ROWS;
constexpr int PROJECTED_CHANNELS = WARP * LANE_CHANNELS;

struct gp_projected_args {
    gp_posenc plan; /* with its tables in device memory */
    gp_dtype in_dtype;
    const void *in;
    char *out;
    int64_t rows, row_samples;
};

using gp_staged_rows = double[WARP][PROJECTED_ROWS + 2]; /* [column][row] */

/* A warp stages its own rows, and the first tile of channels also copies them to the output. */
template <gp_dtype Out>
GP_INLINE void gp_stage_rows(const gp_projected_args &args, int64_t top, int left, bool copies,
                             gp_staged_rows &staged) {
    const gp_posenc &plan = args.plan;
    const int column = left + threadIdx.x;
#pragma unroll 1
    for (int r = 0; r < LANE_ROWS && column < plan.width; r++) {
        const int64_t row = min(top + r, args.rows - 1);
        const double value = gp_sample_load_wide(args.in_dtype, args.in, row * plan.width + column);
        staged[threadIdx.x][threadIdx.y * LANE_ROWS + r] = value;
        if (copies)
            gp_store_result<Out>(args.out + (row * args.row_samples + plan.copy + column) *
                                                gp_size_of<Out>,
                                 gp_canonical((float)value));
    }
}

template <gp_dtype Out>
GP_INLINE void gp_store_projected(const gp_projected_args &args, int64_t row, int channel,
                                  double value) {
    const gp_posenc &plan = args.plan;
    const float offset = gp_sincos_offset(value);
    const gp_sincos pair = gp_sincos_at(gp_band_angle(gp_next_phase(&value, plan.turns), 0),
                                        __ldg(plan.weights), offset);
    char *out = args.out + (row * args.row_samples + plan.first + channel * plan.channel_stride) *
                               gp_size_of<Out>;
    gp_store_result<Out>(out, pair.sine);
    gp_store_result<Out>(out + (int64_t)plan.cosine_stride * gp_size_of<Out>, pair.cosine);
}

/* Blocks lie along the channels first, so that they find their rows in the cache. */
template <gp_dtype Out>
__global__ void __launch_bounds__(PROJECTING_WARPS *WARP)
    gp_projected_kernel(const __grid_constant__ gp_projected_args args) {
    __shared__ __align__(16) gp_staged_rows staged;
    const gp_posenc &plan = args.plan;
    const unsigned across = (plan.channels + PROJECTED_CHANNELS - 1) / PROJECTED_CHANNELS;
    const int first = blockIdx.x % across * PROJECTED_CHANNELS + threadIdx.x;
    const int64_t top = (int64_t)(blockIdx.x / across) * PROJECTED_ROWS + threadIdx.y * LANE_ROWS;
    if (top >= args.rows)
        return;
    double sums[LANE_CHANNELS][LANE_ROWS] = {};
    const double *weights[LANE_CHANNELS];
#pragma unroll
    for (int k = 0; k < LANE_CHANNELS; k++)
        weights[k] = plan.projection + min(first + k * WARP, plan.channels - 1);
    for (int left = 0; left < plan.width; left += WARP) {
        __syncwarp();
        gp_stage_rows<Out>(args, top, left, plan.copy >= 0 && first < WARP, staged);
        __syncwarp();
        const int count = min(plan.width - left, WARP);
#pragma unroll 4
        for (int c = 0; c < count; c++) {
#pragma unroll
            for (int k = 0; k < LANE_CHANNELS; k++) {
                const double weight = __ldg(weights[k]);
                weights[k] += plan.channels;
#pragma unroll
                for (int r = 0; r < LANE_ROWS; r++)
                    sums[k][r] = fma(staged[c][threadIdx.y * LANE_ROWS + r], weight, sums[k][r]);
            }
        }
    }
#pragma unroll
    for (int r = 0; r < LANE_ROWS; r++) {
#pragma unroll
        for (int k = 0; k < LANE_CHANNELS; k++) {
            if (top + r < args.rows && first + k * WARP < plan.channels)
                gp_store_projected<Out>(args, top + r, first + k * WARP, sums[k][r]);
        }
    }
}

#endif
