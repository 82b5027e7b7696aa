/* How the kernels that score share out their work, and read their scores. */
#ifndef GP_KERNELS_CUDA_CENTROID_JOBS_CUH
#define GP_KERNELS_CUDA_CENTROID_JOBS_CUH

#include "kernels/cuda/centroid/args.cuh"

/* Calls `body` with a started scorer for each of this warp's jobs. */
template <class Body> GP_INLINE void gp_for_jobs(const gp_search_args &args, Body body) {
    constexpr int block_rows = BLOCK_WARPS * WARP;
    const int rows = gp_pass_rows(args);
    const int parts = gp_pass_parts(args, rows);
    const int jobs = (rows + block_rows - 1) / block_rows * parts;
    for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
        const int top = job / parts * block_rows + threadIdx.y * WARP;
        const int part = job % parts;
        if (top >= rows)
            continue;
        const int first = gp_part_start(args, part, parts);
        const int end = gp_part_start(args, part + 1, parts);
        gp_scorer scorer;
        scorer.vectors = args.fragments + gp_fragment_index(top, args.steps);
        scorer.centroids = args.centroids + gp_fragment_index(first * TILE, args.steps);
        scorer.biases =
            reinterpret_cast<const float2 *>(args.biases + first * TILE) + threadIdx.x % TEAM;
        scorer.steps = args.steps;
        gp_find_factors(args, top, scorer.factors);
        scorer.start();
        body(scorer, top, rows, first, end, part);
    }
}

/* Of the warp's rows, lane 4g + t owns g + 8t. */
GP_INLINE int gp_own_row() {
    return threadIdx.x % TEAM * TEAMS + threadIdx.x / TEAM;
}

/* A bit for each centroid of the tile that does not merely fill it. */
GP_INLINE uint64_t gp_real_centroids(const gp_codebook &book, int tile) {
    const int real = (int)book.count - tile * TILE;
    return real < TILE ? (1ULL << real) - 1 : ~0ULL;
}

/* Whether any lane of the warp has a score that is not above its limit. */
GP_INLINE bool gp_any_within(const float (&scores)[SLOTS], float limit) {
    bool any = false;
#pragma unroll
    for (const float score : scores)
        any |= !(score > limit);
    return __any_sync(WHOLE_WARP, any);
}

/* A bit for each such score of this lane, at its centroid's place in the tile. */
GP_INLINE uint64_t gp_bits_within(const float (&scores)[SLOTS], float limit) {
    uint64_t bits = 0;
#pragma unroll
    for (int slot = 0; slot < SLOTS; slot++)
        bits |= (uint64_t) !(scores[slot] > limit) << gp_slot_centroid(slot, 0);
    return bits << gp_slot_centroid(0, threadIdx.x % TEAM);
}

/* A bit for each centroid of the tile that is not above the limit of the lane's own row. */
GP_INLINE uint64_t gp_shortlist(const float (&scores)[ROWS][SLOTS], const float *limits) {
    uint64_t mine = 0;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        if (!gp_any_within(scores[r], limits[r]))
            continue;
        const uint64_t bits = gp_team_merge(gp_bits_within(scores[r], limits[r]),
                                            [](uint64_t a, uint64_t b) { return a | b; });
        mine = r == (int)threadIdx.x % TEAM ? bits : mine;
    }
    return mine;
}

#endif
