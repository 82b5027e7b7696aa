/* The kernels of a search. The first pass finds each vector's two lowest scores. Where they lie
 * within the margin, a second pass works out the distance to every centroid that does. */
#ifndef GP_KERNELS_CUDA_NEAREST_KERNELS_CUH
#define GP_KERNELS_CUDA_NEAREST_KERNELS_CUH

#include "kernels/cuda/nearest.cuh"
#include "kernels/cuda/scores.cuh"

constexpr int BLOCK_WARPS = 4;   /* they take different vectors, and the same centroids */
constexpr float NOT_FINITE = -1; /* in place of a margin */

/* What one part of the centroids offers a vector, in the first pass and in the second. */
struct __align__(16) gp_offer {
    union {
        float2 lowest;
        double distance;
    };
    int id;
};

struct gp_doubt {
    int row;
    float limit;
};

struct gp_search_args {
    gp_search search;
    const char *in;
    int rows;
    int32_t *ids;

    bool second; /* the pass, whose rows are the doubts */
    int *doubt_count;
    gp_doubt *doubts;

    uint4 *fragments;
    float *factors, *margins;
    gp_offer *offers; /* [part][row] */
    int jobs, least_parts;
};

GP_INLINE int gp_pass_rows(const gp_search_args &args) {
    return args.second ? *args.doubt_count : args.rows;
}

/* Few vectors would leave the GPU idle, so the centroids are then shared out as well. */
GP_INLINE int gp_pass_parts(const gp_search_args &args, int rows) {
    const int tiles = max((rows + TILE - 1) / TILE, 1);
    return min(max((args.jobs + tiles - 1) / tiles, args.least_parts), args.search.tiles);
}

template <class T, class Merge> GP_INLINE T gp_team_merge(T value, Merge merge) {
    value = merge(value, __shfl_xor_sync(WHOLE_WARP, value, 1));
    return merge(value, __shfl_xor_sync(WHOLE_WARP, value, 2));
}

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

/* Each lane owns a vector. Its candidates wait in a queue, so that lanes measure theirs together.
 */
template <gp_dtype In>
__global__ void __launch_bounds__(BLOCK_WARPS *WARP)
    gp_settle_kernel(const __grid_constant__ gp_search_args args) {
    constexpr int QUEUE = 8;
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
        for (int tile = first; tile < end; tile++) {
            float scores[ROWS][SLOTS];
            scorer.next(scores);
            uint64_t bits = gp_shortlist(scores, limits);
            bits = own < rows ? bits : 0;
            for (bool full = true; full;) {
                for (; bits && waiting < QUEUE; bits &= bits - 1)
                    queues[threadIdx.y][waiting++][threadIdx.x] = tile * TILE + __ffsll(bits) - 1;
                full = __any_sync(WHOLE_WARP, bits != 0);
                if (!full && tile < end - 1)
                    break;
                for (int i = 0; i < waiting; i++) {
                    const int id = queues[threadIdx.y][i][threadIdx.x];
                    if (id >= book.count)
                        break;
                    const double distance = gp_distance(
                        book.metric, In, vector, book.centroids + id * book.width, book.width);
                    if (distance < best.distance) {
                        best.distance = distance;
                        best.id = id;
                    }
                }
                waiting = 0;
                __syncwarp();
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
