/* The two passes of a search. The first finds each vector's two lowest scores. Where they lie
 * within the margin, the second works out the distance to every centroid that does. */
#ifndef GP_KERNELS_CUDA_CENTROID_KERNELS_CUH
#define GP_KERNELS_CUDA_CENTROID_KERNELS_CUH

#include "kernels/cuda/centroid/args.cuh"
#include "kernels/cuda/centroid/refine.cuh"

constexpr int QUEUE = 8;       /* candidates that a lane keeps waiting */
constexpr int BLOCK_WARPS = 4; /* they take different vectors, and the same centroids */

/* Calls `body` with a started scorer for each of this warp's jobs. */
template <class Body> GP_INLINE void gp_for_jobs(const gp_search_args &args, Body body) {
    constexpr int block_rows = BLOCK_WARPS * WARP;
    const gp_search &search = args.search;
    const int rows = gp_pass_rows(args);
    const int parts = gp_pass_parts(args, rows);
    const int jobs = (rows + block_rows - 1) / block_rows * parts;
    for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
        const int top = job / parts * block_rows + threadIdx.y * WARP;
        const int part = job % parts;
        if (top >= rows)
            continue;
        const int first = (int)((int64_t)search.tiles * part / parts);
        const int end = (int)((int64_t)search.tiles * (part + 1) / parts);
        gp_scorer scorer;
        scorer.vectors = args.fragments + gp_fragment_index(top, search.steps);
        scorer.centroids = search.fragments + gp_fragment_index(first * TILE, search.steps);
        scorer.biases = reinterpret_cast<const float2 *>(search.book.biases + first * TILE) +
                        threadIdx.x % TEAM;
        scorer.steps = search.steps;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            scorer.factors[r] = args.factors[top + r * TEAMS + threadIdx.x / TEAM];
        scorer.start();
        body(scorer, top, rows, first, end, args.offers + part * rows);
    }
}

/* Keeps the two lowest of both, and the id of the lowest. */
GP_INLINE void gp_merge_lowest(float2 *lowest, int *id, float2 other, int other_id) {
    lowest->y = fminf(fminf(lowest->y, other.y), fmaxf(lowest->x, other.x));
    *id = other.x < lowest->x ? other_id : *id;
    lowest->x = fminf(lowest->x, other.x);
}

/* A score's last bits are replaced with its slot, so that a minimum carries that along. */
static __global__ void __launch_bounds__(BLOCK_WARPS *WARP, 4)
    gp_rank_kernel(const __grid_constant__ gp_search_args args) {
    gp_for_jobs(args, [&](gp_scorer &scorer, int top, int rows, int first, int end,
                          gp_offer *offers) {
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
                offers[row] = offer;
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
    const float margin = args.margins[row];
    const float limit = best.lowest.x + margin;
    if (margin == NOT_FINITE)
        args.ids[row] = -1;
    else if (best.lowest.y > limit)
        args.ids[row] = best.id;
    else
        args.doubts[atomicAdd(args.doubt_count, 1)] = {row, limit};
}

/* A bit for each centroid of the tile that is not above the limit of row g + 8t, for lane 4g + t.
 */
GP_INLINE uint64_t gp_shortlist(const float (&scores)[ROWS][SLOTS], const float *limits) {
    const int member = threadIdx.x % TEAM;
    uint64_t mine = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        bool any = false;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++)
            any |= !(scores[r][slot] > limits[r]);
        if (!__any_sync(WHOLE_WARP, any))
            continue;
        uint64_t bits = 0;
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot++)
            bits |= (uint64_t) !(scores[r][slot] > limits[r]) << gp_slot_centroid(slot, 0);
        bits = gp_team_merge(bits << gp_slot_centroid(0, member),
                             [](uint64_t a, uint64_t b) { return a | b; });
        mine = r == member ? bits : mine;
    }
    return mine;
}

/* gp_distance for each lane's candidates, in rising order. Neighbouring lanes take one of its sums
 * each, so that they read neighbouring samples. */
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
        const float *centroid = book.centroids + id * book.width;
        const int width = ours ? (int)book.width : 0;
        double sum = 0;
#pragma unroll 8
        for (int i = member; i < width; i += GP_DISTANCE_SUMS)
            sum = gp_distance_term(book.metric, gp_sample_load(In, samples, i), __ldg(centroid + i),
                                   sum);
        for (int half = GP_DISTANCE_SUMS / 2; half > 0; half /= 2)
            sum += __shfl_xor_sync(WHOLE_WARP, sum, half);
        if (ours && threadIdx.x == owner) {
            done++;
            if (sum < best->distance) {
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
    const gp_codebook &book = args.search.book;
    gp_for_jobs(args, [&](gp_scorer &scorer, int top, int rows, int first, int end,
                          gp_offer *offers) {
        float limits[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++)
            limits[r] = args.doubts[min(top + r * TEAMS + (int)threadIdx.x / TEAM, rows - 1)].limit;
        const int own = top + threadIdx.x % TEAM * TEAMS + threadIdx.x / TEAM;
        const char *vector =
            args.in + args.doubts[min(own, rows - 1)].row * book.width * gp_size_of<In>;
        gp_offer best;
        best.distance = INFINITY;
        best.id = -1;
        int waiting = 0;
        float least = INFINITY;
        for (int tile = first; tile < end; tile++) {
            float scores[ROWS][SLOTS];
            scorer.next(scores);
            uint64_t bits = gp_shortlist(scores, limits);
            const int real = own < rows ? min((int)book.count - tile * TILE, TILE) : 0;
            bits &= real < TILE ? (1ULL << real) - 1 : ~0ULL;
            if (gp_is_crowded(book, bits))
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
            offers[own] = best;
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
        if (offer.distance < best.distance)
            best = offer;
    }
    args.ids[args.doubts[i].row] = best.id;
}

#endif
