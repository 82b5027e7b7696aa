/* Reduces centroids and vectors, and stores them as fragments. */
#ifndef GP_KERNELS_CUDA_CENTROID_PACK_CUH
#define GP_KERNELS_CUDA_CENTROID_PACK_CUH

#include "kernels/cuda/centroid/args.cuh"

/* A row as a team reads it. It is zero beyond its width, and all of it if it has no samples. */
template <gp_dtype In, class Sum = float> struct gp_team_row {
    const char *samples;
    const float *centre; /* null for none */
    int width;
    float scale;
    Sum square;
    bool finite;

    __device__ __forceinline__ float centred(int i) const {
        return i < width ? gp_centred(In, samples, i, centre ? __ldg(centre + i) : 0.0F) : 0.0F;
    }

    __device__ __forceinline__ void measure(const gp_codebook &book) {
        float largest = 0;
        float zero = 0;
#pragma unroll 8
        for (int i = threadIdx.x % TEAM; i < width; i += TEAM) {
            largest = fmaxf(largest, fabsf(centred(i)));
            zero = In == GP_F64 ? zero + (float)(gp_sample_load_wide(In, samples, i) * 0)
                                : fmaf(gp_sample_load(In, samples, i), 0.0F, zero);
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
            square = fma((Sum)values[k], (Sum)values[k], square);
        }
        return make_uint2(gp_pack<GP_F16>(values), gp_pack<GP_F16>(values + 2));
    }
};

/* A warp makes a fragment's every step. */
template <gp_dtype In>
__global__ void gp_pack_centroids_kernel(const __grid_constant__ gp_search_args args) {
    const gp_codebook &book = args.book;
    const void *all = In == GP_F64 ? static_cast<const void *>(book.wide) : book.centroids;
    const int64_t top = ((int64_t)blockIdx.x * blockDim.y + threadIdx.y) * FRAGMENT;
    gp_team_row<In, double> rows[2];
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const int64_t id = top + r * TEAMS + threadIdx.x / TEAM;
        rows[r] = {static_cast<const char *>(all) + id * book.width * gp_size_of<In>,
                   book.centre,
                   id < book.count ? (int)book.width : 0,
                   -book.scale,
                   0,
                   true};
    }
    uint4 *out = args.centroids + gp_fragment_index(top, args.steps);
#pragma unroll 2
    for (int step = 0; step < args.steps; step++, out += STEP_WORDS) {
        const uint2 upper = rows[0].reduce(step);
        const uint2 lower = rows[1].reduce(step);
        *out = make_uint4(upper.x, upper.y, lower.x, lower.y);
    }
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const int64_t id = top + r * TEAMS + threadIdx.x / TEAM;
        const double square =
            gp_team_merge(rows[r].square, [](double a, double b) { return a + b; });
        if (threadIdx.x % TEAM == 0)
            args.biases[id] = gp_bias(&book, id, square);
    }
}

template <gp_dtype In>
__global__ void gp_pack_vectors_kernel(const __grid_constant__ gp_search_args args) {
    const gp_codebook &book = args.book;
    const int count = gp_pass_rows(args);
    if ((int)blockIdx.x * TILE >= count)
        return;
    const int top = blockIdx.x * TILE + threadIdx.y * FRAGMENT;
    gp_team_row<In> rows[2];
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const int i = top + r * TEAMS + threadIdx.x / TEAM;
        rows[r] = {args.vectors.data + gp_pass_row(args, min(i, count - 1)) * args.vectors.pitch,
                   book.metric == GP_METRIC_L2 ? book.centre : nullptr,
                   i < count ? (int)book.width : 0,
                   0,
                   0,
                   true};
        rows[r].measure(book);
    }
    uint4 *out = args.fragments + gp_fragment_index(top, args.steps);
#pragma unroll 2
    for (int step = 0; step < args.steps; step++, out += STEP_WORDS) {
        const uint2 upper = rows[0].reduce(step);
        const uint2 lower = rows[1].reduce(step);
        *out = make_uint4(upper.x, lower.x, upper.y, lower.y);
    }
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const float square = gp_team_merge(rows[r].square, [](float a, float b) { return a + b; });
        if (threadIdx.x % TEAM == 0)
            args.reductions[top + r * TEAMS + threadIdx.x / TEAM] = {
                rows[r].scale, rows[r].finite ? square : NOT_FINITE};
    }
}

#endif
