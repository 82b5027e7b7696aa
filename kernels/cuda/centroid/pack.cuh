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

    /* Of what this lane has read. The last is NaN if a sample was not finite. */
    Sum square;
    float largest, zero;

    __device__ __forceinline__ bool has_quads() const {
        return In == GP_F32 && width % QUAD == 0 &&
               ((uintptr_t)samples | (uintptr_t)centre) % sizeof(float4) == 0;
    }

    __device__ __forceinline__ void read_quad(int first, float (&values)[QUAD]) {
        const float4 x = first < width
                             ? __ldg(reinterpret_cast<const float4 *>(samples) + first / QUAD)
                             : float4{};
        const float4 c = first < width && centre
                             ? __ldg(reinterpret_cast<const float4 *>(centre + first))
                             : float4{};
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            values[k] = (&x.x)[k] - (&c.x)[k];
            zero = fmaf((&x.x)[k], 0.0F, zero);
        }
    }

    __device__ __forceinline__ void read_singly(int first, float (&values)[QUAD]) {
#pragma unroll
        for (int k = 0, i = first; k < QUAD; k++, i++) {
            values[k] =
                i < width ? gp_centred(In, samples, i, centre ? __ldg(centre + i) : 0.0F) : 0.0F;
            if (i < width)
                zero = In == GP_F64 ? zero + (float)(gp_sample_load_wide(In, samples, i) * 0)
                                    : fmaf(gp_sample_load(In, samples, i), 0.0F, zero);
        }
    }

    /* This lane's samples of a step. */
    template <bool Quads> __device__ __forceinline__ uint2 reduce(int step) {
        const int first = step * FRAGMENT + threadIdx.x % TEAM * QUAD;
        float values[QUAD];
        Quads ? read_quad(first, values) : read_singly(first, values);
#pragma unroll
        for (float &value : values) {
            largest = fmaxf(largest, fabsf(value));
            value *= scale;
            square = fma((Sum)value, (Sum)value, square);
        }
        return make_uint2(gp_pack<GP_F16>(values), gp_pack<GP_F16>(values + 2));
    }
};

/* A warp makes a fragment's every step. The two operands have their words in different orders. */
template <bool OfVectors, bool Quads, class Row>
GP_INLINE void gp_pack_steps(Row (&rows)[2], uint4 *out, int steps) {
    constexpr int together = 2;
    for (int first = 0; first < steps; first += together) {
        uint4 words[together];
#pragma unroll
        for (int i = 0; i < together; i++) {
            const uint2 upper = rows[0].template reduce<Quads>(first + i);
            const uint2 lower = rows[1].template reduce<Quads>(first + i);
            words[i] = OfVectors ? make_uint4(upper.x, lower.x, upper.y, lower.y)
                                 : make_uint4(upper.x, upper.y, lower.x, lower.y);
        }
#pragma unroll
        for (int i = 0; i < together; i++) {
            if (first + i < steps)
                out[(first + i) * STEP_WORDS] = words[i];
        }
    }
}

template <bool OfVectors, class Row>
GP_INLINE void gp_pack_fragment(Row (&rows)[2], uint4 *out, int steps) {
    if (rows[0].has_quads() && rows[1].has_quads())
        gp_pack_steps<OfVectors, true>(rows, out, steps);
    else
        gp_pack_steps<OfVectors, false>(rows, out, steps);
}

template <class T> GP_INLINE T gp_team_sum(T value) {
    return gp_team_merge(value, [](T a, T b) { return a + b; });
}

template <gp_dtype In>
__global__ void gp_pack_centroids_kernel(const __grid_constant__ gp_search_args args) {
    const gp_codebook &book = args.book;
    const void *all = In == GP_F64 ? static_cast<const void *>(book.wide) : book.centroids;
    const int top = blockIdx.x * TILE + threadIdx.y * FRAGMENT;
    gp_team_row<In, double> rows[2];
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const int64_t id = gp_lane_row(top, r);
        rows[r] = {static_cast<const char *>(all) + id * book.width * gp_size_of<In>, book.centre,
                   id < book.count ? (int)book.width : 0, -book.scale};
    }
    gp_pack_fragment<false>(rows, args.centroids + gp_fragment_index(top, args.steps), args.steps);
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const double square = gp_team_sum(rows[r].square);
        if (threadIdx.x % TEAM == 0)
            args.biases[gp_lane_row(top, r)] = gp_bias(&book, gp_lane_row(top, r), square);
    }
}

/* Under l2 most vectors take the centroids' scale, so that is tried first. */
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
        const int i = gp_lane_row(top, r);
        rows[r] = {args.vectors.data + gp_pass_row(args, min(i, count - 1)) * args.vectors.pitch,
                   book.metric == GP_METRIC_L2 ? book.centre : nullptr,
                   i < count ? (int)book.width : 0, book.scale};
    }
    for (bool again = true; __any_sync(WHOLE_WARP, again);) {
        rows[0].square = rows[1].square = 0;
        gp_pack_fragment<true>(rows, args.fragments + gp_fragment_index(top, args.steps),
                               args.steps);
        again = false;
#pragma unroll
        for (auto &row : rows) {
            const float scale = gp_vector_scale(&book, gp_team_merge(row.largest, fmaxf));
            again |= scale != row.scale;
            row.scale = scale;
        }
    }
#pragma unroll
    for (int r = 0; r < 2; r++) {
        const float square = gp_team_sum(rows[r].square);
        const bool finite = gp_team_sum(rows[r].zero) == 0.0F;
        if (threadIdx.x % TEAM == 0)
            args.reductions[gp_lane_row(top, r)] = {rows[r].scale, finite ? square : NOT_FINITE};
    }
}

#endif
