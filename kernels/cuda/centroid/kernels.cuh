/* The two passes of a search. The first finds each vector's two lowest scores. Where they lie
 * within the margin, the second works out the distance to every centroid that does. */
#ifndef GP_KERNELS_CUDA_CENTROID_KERNELS_CUH
#define GP_KERNELS_CUDA_CENTROID_KERNELS_CUH

#include "kernels/cuda/centroid/distance.cuh"
#include "kernels/cuda/centroid/jobs.cuh"
#include "kernels/cuda/centroid/refine.cuh"

constexpr int QUEUE = 8; /* candidates that a lane keeps waiting */

/* Keeps the two lowest of both, and the id of the lowest. */
GP_INLINE void gp_merge_lowest(float2 *lowest, int *id, float2 other, int other_id) {
    lowest->y = fminf(fminf(lowest->y, other.y), fmaxf(lowest->x, other.x));
    *id = other.x < lowest->x ? other_id : *id;
    lowest->x = fminf(lowest->x, other.x);
}

/* A score's last bits are replaced with its slot, so that a minimum carries that along. */
static __global__ void __launch_bounds__(BLOCK_WARPS *WARP, 4)
    gp_rank_kernel(const __grid_constant__ gp_search_args args) {
    gp_for_jobs(args, [&](gp_scorer &scorer, int top, int rows, int first, int end, int part) {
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
#pragma unroll
                for (int slot = 0; slot < SLOTS; slot++) {
                    float key;
                    asm("lop3.b32 %0, %1, %2, %3, 0xea;" /* (a & b) | c, in one instruction */
                        : "=f"(key)
                        : "f"(scores[r][slot]), "r"(-SLOTS), "r"(slot));
                    lowest[r].y = fminf(lowest[r].y, fmaxf(lowest[r].x, key));
                    lowest[r].x = fminf(lowest[r].x, key);
                }
                tiles[r] = lowest[r].x < before ? tile : tiles[r];
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            gp_offer offer;
            offer.lowest = lowest[r];
            offer.id = tiles[r] * TILE +
                       gp_slot_centroid(__float_as_uint(lowest[r].x) % SLOTS, threadIdx.x % TEAM);
            for (int other = 1; other < TEAM; other *= 2)
                gp_merge_lowest(&offer.lowest, &offer.id,
                                make_float2(__shfl_xor_sync(WHOLE_WARP, offer.lowest.x, other),
                                            __shfl_xor_sync(WHOLE_WARP, offer.lowest.y, other)),
                                __shfl_xor_sync(WHOLE_WARP, offer.id, other));
            const int row = top + r * TEAMS + threadIdx.x / TEAM;
            if (threadIdx.x % TEAM == 0 && row < rows)
                args.offers[part * rows + row] = offer;
        }
    });
}

static __global__ void gp_decide_kernel(const __grid_constant__ gp_search_args args) {
    const int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= args.rows)
        return;
    gp_offer best = args.offers[row];
    for (int part = gp_pass_parts(args, args.rows) - 1; part > 0; part--) {
        const gp_offer offer = args.offers[part * args.rows + row];
        gp_merge_lowest(&best.lowest, &best.id, offer.lowest, offer.id);
    }
    const gp_reduced reduced = args.reductions[row];
    const float limit = best.lowest.x + gp_score_margin(&args.book, GP_HALF_PRECISION, reduced);
    const int own = gp_pass_row(args, row);
    if (reduced.square == NOT_FINITE || best.lowest.y > limit)
        args.vectors.ids[own * args.vectors.id_pitch] = reduced.square == NOT_FINITE ? -1 : best.id;
    else
        args.doubts[atomicAdd(args.doubt_count, 1)] = {own, limit};
}

/* Measures each lane's candidates, in rising order. */
template <gp_dtype In>
GP_INLINE void gp_measure_queues(const gp_codebook &book, const char *vector,
                                 const int (&queues)[QUEUE][WARP], int waiting, gp_offer *best) {
    const unsigned member = threadIdx.x % GP_DISTANCE_SUMS;
    const unsigned first = threadIdx.x - member;
    int done = 0;
    while (const unsigned pending = __ballot_sync(WHOLE_WARP, done < waiting)) {
        const unsigned ours = pending >> first & ((1U << GP_DISTANCE_SUMS) - 1);
        const unsigned owner = first + (ours ? __ffs(ours) - 1 : 0);
        const int id =
            __shfl_sync(WHOLE_WARP, done < waiting ? queues[done][threadIdx.x] : 0, owner);
        const void *samples =
            reinterpret_cast<const void *>(__shfl_sync(WHOLE_WARP, (uintptr_t)vector, owner));
        const double sum = gp_lane_distance<In>(book, samples, id, ours);
        if (ours && threadIdx.x == owner) {
            done++;
            if (sum < best->distance || best->id < 0) {
                best->distance = sum;
                best->id = id;
            }
        }
    }
}

/* Each lane owns a vector. Its candidates wait in a queue, so that lanes measure theirs together.
 */
template <gp_dtype In>
__global__ void __launch_bounds__(BLOCK_WARPS *WARP, 3)
    gp_settle_kernel(const __grid_constant__ gp_search_args args) {
    __shared__ __align__(16) gp_refine_stage stages[BLOCK_WARPS];
    __shared__ int queues[BLOCK_WARPS][QUEUE][WARP];
    const gp_codebook &book = args.book;
    gp_for_jobs(args, [&](gp_scorer &scorer, int top, int rows, int first, int end, int part) {
        float limits[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            limits[r] = args.doubts[min(top + r * TEAMS + (int)threadIdx.x / TEAM, rows - 1)].limit;
        const int own = top + gp_own_row();
        const char *vector =
            args.vectors.data + args.doubts[min(own, rows - 1)].row * args.vectors.pitch;
        gp_offer best;
        best.distance = INFINITY;
        best.id = -1;
        int waiting = 0;
        float least = INFINITY;
        for (int tile = first; tile < end; tile++) {
            float scores[ROWS][SLOTS];
            scorer.next(scores);
            uint64_t bits = gp_shortlist(scores, limits);
            bits &= own < rows ? gp_real_centroids(book, tile) : 0;
            if (In != GP_F64 && gp_is_crowded(book, bits))
                bits &= gp_refine<In>(book, vector, tile, &least, stages[threadIdx.y]);
            for (bool full = true; full;) {
                for (; bits && waiting < QUEUE; bits &= bits - 1)
                    queues[threadIdx.y][waiting++][threadIdx.x] = tile * TILE + __ffsll(bits) - 1;
                full = __any_sync(WHOLE_WARP, bits != 0);
                if (!full && tile < end - 1)
                    break;
                gp_measure_queues<In>(book, vector, queues[threadIdx.y], waiting, &best);
                waiting = 0;
            }
        }
        if (own < rows)
            args.offers[part * rows + own] = best;
    });
}

static __global__ void gp_choose_kernel(const __grid_constant__ gp_search_args args) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const int rows = gp_pass_rows(args);
    if (i >= rows)
        return;
    gp_offer best = args.offers[i];
    const int parts = gp_pass_parts(args, rows);
    for (int part = 1; part < parts; part++) {
        const gp_offer offer = args.offers[part * rows + i];
        if (offer.distance < best.distance || best.id < 0)
            best = offer;
    }
    args.vectors.ids[args.doubts[i].row * args.vectors.id_pitch] = best.id;
}

#endif
