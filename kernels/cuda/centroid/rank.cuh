/* The first pass of a search finds each vector's two lowest scores in each part of the centroids.
 */
#ifndef GP_KERNELS_CUDA_CENTROID_RANK_CUH
#define GP_KERNELS_CUDA_CENTROID_RANK_CUH

#include "kernels/cuda/centroid/jobs.cuh"
#include "kernels/cuda/centroid/warpgroup.cuh"

GP_INLINE void gp_keep_two_lowest(float2 *lowest, float score) {
    lowest->y = fminf(lowest->y, fmaxf(lowest->x, score));
    lowest->x = fminf(lowest->x, score);
}

/* A score's last bits are replaced with its slot, so that a minimum carries that along. */
GP_INLINE void gp_rank_slots(float2 *lowest, const float (&scores)[SLOTS]) {
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++) {
        float key;
        asm("lop3.b32 %0, %1, %2, %3, 0xea;" /* (a & b) | c, in one instruction */
            : "=f"(key)
            : "f"(scores[slot]), "r"(-SLOTS), "r"(slot));
        gp_keep_two_lowest(lowest, key);
    }
}

/* Merges what a team has found for one row. The lowest score has its slot, and is in `tile`. */
GP_INLINE void gp_make_offer(const gp_search_args &args, int part, int row, float2 lowest,
                             int tile) {
    gp_offer offer;
    offer.id =
        tile * TILE + gp_slot_centroid(__float_as_uint(lowest.x) % SLOTS, threadIdx.x % TEAM);
    for (int other = 1; other < TEAM; other *= 2) {
        const float least = __shfl_xor_sync(WHOLE_WARP, lowest.x, other);
        const int id = __shfl_xor_sync(WHOLE_WARP, offer.id, other);
        offer.id = least < lowest.x ? id : offer.id;
        lowest.y = fminf(lowest.y, __shfl_xor_sync(WHOLE_WARP, lowest.y, other));
        gp_keep_two_lowest(&lowest, least);
    }
    offer.lowest = lowest;
    if (threadIdx.x % TEAM == 0 && row < args.rows)
        args.offers[part * args.rows + row] = offer;
}

static __global__ void __launch_bounds__(BLOCK_WARPS *WARP, 4)
    gp_rank_kernel(const __grid_constant__ gp_search_args args) {
    gp_for_jobs(args, [&](gp_scorer &scorer, int top, int, int first, int end, int part) {
        float2 lowest[ROWS];
        int tiles[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            lowest[r] = make_float2(INFINITY, INFINITY);
            tiles[r] = first;
        }
        for (int tile = first; tile < end; tile++) {
            float scores[ROWS][SLOTS];
            scorer.next(scores);
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                const float before = lowest[r].x;
                gp_rank_slots(&lowest[r], scores[r]);
                tiles[r] = lowest[r].x < before ? tile : tiles[r];
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            gp_make_offer(args, part, gp_lane_row(top, r), lowest[r], tiles[r]);
    });
}

/* Ranking every score would take as long as wgmma takes to make it. So this ranks the least of each
 * tile, and later the least of each slot. The second lowest score lies in another tile or another
 * slot than the lowest, so it is second in one of those rankings. */
struct gp_tile_ranking {
    float of_slots[SLOTS];
    float2 of_tiles;
    int tile;

    __device__ __forceinline__ void start(int first) {
#pragma unroll
        for (float &least : of_slots)
            least = INFINITY;
        of_tiles = make_float2(INFINITY, INFINITY);
        tile = first;
    }

    __device__ __forceinline__ void add(const float (&scores)[SLOTS], int their_tile) {
        float least = scores[0];
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++) {
            least = slot ? fminf(least, scores[slot]) : least;
            of_slots[slot] = fminf(of_slots[slot], scores[slot]);
        }
        tile = least < of_tiles.x ? their_tile : tile;
        gp_keep_two_lowest(&of_tiles, least);
    }

    __device__ __forceinline__ float2 finish() const {
        float2 lowest = make_float2(INFINITY, of_tiles.y);
        gp_rank_slots(&lowest, of_slots);
        return lowest;
    }
};

template <int Steps>
__global__ void GP_WARPGROUP_BOUNDS
gp_warpgroup_rank_kernel(const __grid_constant__ gp_search_args args) {
    if constexpr (HAS_WARPGROUPS && Steps)
        gp_for_warpgroup_jobs<Steps>(args,
                                     [&](auto &scorer, int top, int, int first, int end, int part) {
                                         gp_tile_ranking rankings[WARPGROUP_ROWS];
#pragma unroll
                                         for (gp_tile_ranking &ranking : rankings)
                                             ranking.start(first);
#pragma unroll 1
                                         for (int tile = first; tile < end; tile++) {
                                             float scores[WARPGROUP_ROWS][SLOTS];
                                             scorer.next(scores);
#pragma unroll
                                             for (int r = 0; r < WARPGROUP_ROWS; r++)
                                                 rankings[r].add(scores[r], tile);
                                         }
#pragma unroll
                                         for (int r = 0; r < WARPGROUP_ROWS; r++)
                                             gp_make_offer(args, part, gp_lane_row(top, r),
                                                           rankings[r].finish(), rankings[r].tile);
                                     });
}

#endif
