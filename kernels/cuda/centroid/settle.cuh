/* What follows the first pass of a search. Where several parts have one score within the margin,
 * those centroids are measured. Where one part has two, a second pass finds all that do. */
#ifndef GP_KERNELS_CUDA_CENTROID_SETTLE_CUH
#define GP_KERNELS_CUDA_CENTROID_SETTLE_CUH

#include "kernels/cuda/centroid/distance.cuh"
#include "kernels/cuda/centroid/jobs.cuh"
#include "kernels/cuda/centroid/refine.cuh"

constexpr int QUEUE = 8; /* candidates that a lane keeps waiting */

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

template <gp_dtype In>
__global__ void __launch_bounds__(BLOCK_WARPS *WARP)
    gp_decide_kernel(const __grid_constant__ gp_search_args args) {
    __shared__ int queues[BLOCK_WARPS][QUEUE][WARP];
    const int place = (blockIdx.x * BLOCK_WARPS + threadIdx.y) * WARP + threadIdx.x;
    const int row = min(place, args.rows - 1);
    const int parts = gp_first_parts(args);
    float2 lowest = make_float2(INFINITY, INFINITY); /* of the parts' first and second scores */
#pragma unroll 4
    for (int part = 0; part < parts; part++) {
        const float2 own = args.offers[part * args.rows + row].lowest;
        lowest = make_float2(fminf(lowest.x, own.x), fminf(lowest.y, own.y));
    }
    const gp_reduced reduced = args.reductions[row];
    const float limit = lowest.x + gp_score_margin(&args.book, GP_HALF_PRECISION, reduced);
    int found = 0;
#pragma unroll 4
    for (int part = 0; part < parts; part++) {
        const gp_offer offer = args.offers[part * args.rows + row];
        if (offer.lowest.x <= limit && found++ < QUEUE)
            queues[threadIdx.y][found - 1][threadIdx.x] = offer.id;
    }
    const bool finite = reduced.square != NOT_FINITE;
    const bool in_doubt = finite && !(lowest.y > limit && found <= QUEUE);
    const bool decided = finite && !in_doubt;
    const int own = gp_pass_row(args, row);
    gp_offer best;
    best.distance = INFINITY;
    best.id = decided && found == 1 ? queues[threadIdx.y][0][threadIdx.x] : -1;
    gp_measure_queues<In>(args.book, args.vectors.data + own * args.vectors.pitch,
                          queues[threadIdx.y], decided && found > 1 ? found : 0, &best);
    if (place == row && in_doubt)
        args.doubts[atomicAdd(args.doubt_count, 1)] = {own, limit};
    else if (place == row)
        args.vectors.ids[own * args.vectors.id_pitch] = best.id;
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
            limits[r] = args.doubts[min(gp_lane_row(top, r), rows - 1)].limit;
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
