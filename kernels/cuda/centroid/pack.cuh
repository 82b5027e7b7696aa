/* Reduces centroids and vectors, and stores them as fragments. */
#ifndef GP_KERNELS_CUDA_CENTROID_PACK_CUH
#define GP_KERNELS_CUDA_CENTROID_PACK_CUH

#include "kernels/cuda/centroid/args.cuh"

/* A row as a team reads it. It is zero beyond its width, and all of it if it has no samples. */
template <gp_dtype In> struct gp_team_row {
    const char *samples;
    const float *centre; /* null for none */
    int width;
    float scale, square;
    bool finite;

    __device__ __forceinline__ float centred(int i) const {
        return i < width ? gp_sample_load(In, samples, i) - (centre ? __ldg(centre + i) : 0.0F)
                         : 0.0F;
    }

    __device__ __forceinline__ void measure(const gp_codebook &book) {
        float largest = 0;
        float zero = 0;
#pragma unroll 8
        for (int i = threadIdx.x % TEAM; i < width; i += TEAM) {
            largest = fmaxf(largest, fabsf(centred(i)));
            zero = fmaf(gp_sample_load(In, samples, i), 0.0F, zero);
        }
        scale = gp_vector_scale(&book, gp_team_merge(largest, fmaxf));
        finite = gp_team_merge(zero, [](float a, float b) { return a + b; }) == 0.0F;
    }

    /* This lane's samples of a step. */
    __device__ __forceinline__ uint2 reduce(int step) {
        float values[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            values[k] = centred(step * FRAGMENT + k * TEAM + threadIdx.x % TEAM) * scale;
            square = fmaf(values[k], values[k], square);
        }
        return make_uint2(gp_pack<GP_F16>(values), gp_pack<GP_F16>(values + 2));
    }
};

/* A warp makes a fragment's every step. */
static __global__ void gp_pack_centroids_kernel(const __grid_constant__ gp_search search) {
    const gp_codebook &book = search.book;
    const int64_t top = ((int64_t)blockIdx.x * blockDim.y + threadIdx.y) * FRAGMENT;
    gp_team_row<GP_F32> rows[2];
    for (int r = 0; r < 2; r++) {
        const int64_t id = top + r * TEAMS + threadIdx.x / TEAM;
        rows[r] = {reinterpret_cast<const char *>(book.centroids + id * book.width),
                   book.centre,
                   id < book.count ? (int)book.width : 0,
                   -book.scale,
                   0,
                   true};
    }
    uint4 *out = const_cast<uint4 *>(search.fragments) + gp_fragment_index(top, search.steps);
    for (int step = 0; step < search.steps; step++, out += STEP_WORDS) {
        const uint2 upper = rows[0].reduce(step);
        const uint2 lower = rows[1].reduce(step);
        *out = make_uint4(upper.x, upper.y, lower.x, lower.y);
    }
}

template <gp_dtype In>
__global__ void gp_pack_vectors_kernel(const __grid_constant__ gp_search_args args) {
    const gp_codebook &book = args.search.book;
    const int count = gp_pass_rows(args);
    if ((int)blockIdx.x * TILE >= count)
        return;
    const int top = blockIdx.x * TILE + threadIdx.y * FRAGMENT;
    gp_team_row<In> rows[2];
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const int i = top + r * TEAMS + threadIdx.x / TEAM;
        const int row = args.second && i < count ? args.doubts[i].row : i;
        rows[r] = {args.in + row * book.width * gp_size_of<In>,
                   book.metric == GP_METRIC_L2 ? book.centre : nullptr,
                   i < count ? (int)book.width : 0,
                   0,
                   0,
                   true};
        rows[r].measure(book);
    }
    uint4 *out = args.fragments + gp_fragment_index(top, args.search.steps);
#pragma unroll 2
    for (int step = 0; step < args.search.steps; step++, out += STEP_WORDS) {
        const uint2 upper = rows[0].reduce(step);
        const uint2 lower = rows[1].reduce(step);
        *out = make_uint4(upper.x, lower.x, upper.y, lower.y);
    }
    float squares[2];
#pragma unroll
    for (int r = 0; r < 2; r++)
        squares[r] = gp_team_merge(rows[r].square, [](float a, float b) { return a + b; });
    const int r = threadIdx.x % TEAM;
    if (r >= 2)
        return;
    const int i = top + r * TEAMS + threadIdx.x / TEAM;
    const float factor = gp_bias_factor(&book, r ? rows[1].scale : rows[0].scale);
    const gp_precision half = {0x1p-11 + 0x1p-23, 0x1p-25};
    args.factors[i] = factor;
    args.margins[i] = (r ? rows[1].finite : rows[0].finite)
                          ? gp_score_margin(&book, half, r ? squares[1] : squares[0], factor)
                          : NOT_FINITE;
}

#endif
