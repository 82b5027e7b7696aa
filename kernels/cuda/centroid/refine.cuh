/* Thins a crowded shortlist. Scores blur centroids that lie close together and far from the centre;
 * a float32 sum of squared differences does not, and costs far less than gp_distance. */
#ifndef GP_KERNELS_CUDA_CENTROID_REFINE_CUH
#define GP_KERNELS_CUDA_CENTROID_REFINE_CUH

#include "kernels/cuda/centroid/scores.cuh"

constexpr int REFINE_COLUMNS = 8;
using gp_refine_stage = float[TILE][REFINE_COLUMNS]; /* a warp's own */

/* Whether trying the whole tile is cheaper than measuring these candidates. */
GP_INLINE bool gp_is_crowded(const gp_codebook &book, uint64_t bits) {
    return book.metric == GP_METRIC_L2 && book.width <= 1 << 20 &&
           __popc(__ballot_sync(WHOLE_WARP, __popcll(bits) >= 16)) >= WARP / 2;
}

/* A bit for each centroid of the tile that may be as near to this lane's vector as any so far.
 * `least` is the lowest such sum so far. */
template <gp_dtype In>
GP_INLINE uint64_t gp_refine(const gp_codebook &book, const char *vector, int tile, float *least,
                             gp_refine_stage &staged) {
    const int width = (int)book.width;
    float sums[TILE] = {};
    for (int left = 0; left < width; left += REFINE_COLUMNS) {
        const int column = threadIdx.x % REFINE_COLUMNS;
        __syncwarp();
#pragma unroll 4
        for (int k = threadIdx.x / REFINE_COLUMNS; k < TILE; k += WARP / REFINE_COLUMNS) {
            const int64_t id = min(tile * TILE + k, (int)book.count - 1);
            staged[k][column] =
                left + column < width ? __ldg(book.centroids + id * width + left + column) : 0.0F;
        }
        __syncwarp();
#pragma unroll 1
        for (int quad = 0; quad < REFINE_COLUMNS && left + quad < width; quad += 4) {
            float x[4];
#pragma unroll
            for (int i = 0; i < 4; i++)
                x[i] = left + quad + i < width ? gp_sample_load(In, vector, left + quad + i) : 0.0F;
#pragma unroll
            for (int k = 0; k < TILE; k++) {
                const float4 c = *reinterpret_cast<const float4 *>(&staged[k][quad]);
                const float differences[] = {x[0] - c.x, x[1] - c.y, x[2] - c.z, x[3] - c.w};
                for (const float difference : differences)
                    sums[k] = fmaf(difference, difference, sums[k]);
            }
        }
    }
#pragma unroll
    for (const float sum : sums)
        *least = fminf(*least, sum);
    /* Each sum is within (width + 2) 2^-24 of itself, apart from what underflows. */
    const float limit = fmaf(*least, 1 + (float)(width + 8) * 0x1p-22F, 0x1p-120F);
    uint64_t bits = 0;
#pragma unroll
    for (int k = 0; k < TILE; k++)
        bits |= (uint64_t)(sums[k] <= limit) << k;
    return bits;
}

#endif
