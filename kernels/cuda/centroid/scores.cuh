/* Scores on the tensor cores: float16 operands, float32 sums.
 *
 * Both operands are stored in the order in which a warp's lanes hold them, so they go from the
 * cache to registers with no shared memory and no barrier. A fragment is 16 rows by 16 samples, and
 * they lie as [tile of 64 rows][step of 16 samples][fragment][lane]. Lane 4g + t has samples 4t to
 * 4t + 3 of rows g and g + 8. */
#ifndef GP_KERNELS_CUDA_CENTROID_SCORES_CUH
#define GP_KERNELS_CUDA_CENTROID_SCORES_CUH

#include "kernels/cuda/common/native.cuh"
#include "kernels/math/centroid_search.h"

constexpr int FRAGMENT = 16;
constexpr int TILE = GP_CODEBOOK_TILE;
constexpr int TILE_FRAGMENTS = TILE / FRAGMENT;
constexpr int STEP_WORDS = TILE_FRAGMENTS * WARP; /* uint4s in one step of a tile */
constexpr int TEAM = 4;                           /* lanes that share a row */
constexpr int TEAMS = WARP / TEAM;
constexpr int WARP_FRAGMENTS = WARP / FRAGMENT; /* a warp scores as many vectors as it has lanes */
constexpr int ROWS = WARP / TEAMS;              /* that a lane has a share in */
constexpr int SLOTS = TILE / TEAM; /* a lane's scores for one row and one tile of centroids */

/* Of the first step of the fragment that starts at this row. */
GP_INLINE int64_t gp_fragment_index(int64_t row, int steps) {
    return row / TILE * steps * STEP_WORDS + row % TILE / FRAGMENT * WARP + threadIdx.x;
}

/* Within its tile. */
GP_INLINE int gp_slot_centroid(int slot, int member) {
    return slot / 2 * 2 * TEAM + member * 2 + slot % 2;
}

template <class T, class Merge> GP_INLINE T gp_team_merge(T value, Merge merge) {
    value = merge(value, __shfl_xor_sync(WHOLE_WARP, value, 1));
    return merge(value, __shfl_xor_sync(WHOLE_WARP, value, 2));
}

GP_INLINE void gp_multiply_add(float *upper, float *lower, const uint4 &a, uint32_t b0,
                               uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
        " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
#endif
        : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

/* A warp's pass over consecutive tiles of centroids. A lane's row r is row g + 8r of the warp's. */
struct gp_scorer {
    static constexpr int rows = ROWS;
    const uint4 *vectors, *centroids;
    const float2 *biases;
    int steps;
    float factors[ROWS];
    uint4 a[WARP_FRAGMENTS], b[TILE_FRAGMENTS]; /* of the next step */

    __device__ __forceinline__ void start() {
#pragma unroll
        for (int m = 0; m < WARP_FRAGMENTS; m++)
            a[m] = __ldg(vectors + m * WARP);
#pragma unroll
        for (int n = 0; n < TILE_FRAGMENTS; n++)
            b[n] = __ldg(centroids + n * WARP);
    }

    /* After the last tile it reads one step into the buffer's slack. */
    __device__ __forceinline__ void next(float (&scores)[ROWS][SLOTS]) {
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot += 2, biases += TEAM) {
            const float2 bias = __ldg(biases);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                scores[r][slot] = factors[r] * bias.x;
                scores[r][slot + 1] = factors[r] * bias.y;
            }
        }
#pragma unroll 1
        for (int step = 1; step <= steps; step++) {
            const uint4 *ahead = vectors + (step < steps ? step * STEP_WORDS : 0);
            centroids += STEP_WORDS;
#pragma unroll
            for (int n = 0; n < TILE_FRAGMENTS; n++) {
#pragma unroll
                for (int m = 0; m < WARP_FRAGMENTS; m++) {
                    float *upper = scores[2 * m] + 4 * n;
                    float *lower = scores[2 * m + 1] + 4 * n;
                    gp_multiply_add(upper, lower, a[m], b[n].x, b[n].y);
                    gp_multiply_add(upper + 2, lower + 2, a[m], b[n].z, b[n].w);
                    if (n == TILE_FRAGMENTS - 1)
                        a[m] = __ldg(ahead + m * WARP);
                }
                b[n] = __ldg(centroids + n * WARP);
            }
        }
    }
};

#endif
