/* What the kernels of a search hand each other. */
#ifndef GP_KERNELS_CUDA_CENTROID_ARGS_CUH
#define GP_KERNELS_CUDA_CENTROID_ARGS_CUH

#include "kernels/cuda/centroid/scores.cuh"
#include "kernels/cuda/centroid/search_state.cuh"

#define GP_HALF_PRECISION (gp_precision{0x1p-11 + 0x1p-23, 0x1p-25})

constexpr float NOT_FINITE = -1; /* in place of a square */
constexpr int BLOCK_WARPS = 4;   /* They take different vectors, and the same centroids. */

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
    gp_codebook book;
    uint4 *centroids; /* as fragments, reduced and negated */
    float *biases;
    int steps; /* of the product along a vector */
    int tiles; /* of centroids */

    gp_vectors vectors;
    int rows;

    bool second; /* the pass, whose rows are the doubts */
    int *doubt_count;
    gp_doubt *doubts;

    uint4 *fragments;
    gp_reduced *reductions;
    gp_packing packing;
    /* These two are the same as the first pass's, unless those are kept. */
    uint4 *second_fragments;
    gp_reduced *second_reductions;
    gp_offer *offers; /* [part][row] */
    int jobs, least_parts;
    int held_tiles; /* the most that a block of warpgroups holds, or 0 if they are not used */
};

/* The row that a pass has in this place. */
GP_INLINE int gp_pass_row(const gp_search_args &args, int i) {
    return args.second ? args.doubts[i].row : args.vectors.members ? args.vectors.members[i] : i;
}

GP_INLINE int gp_pass_rows(const gp_search_args &args) {
    return args.second ? *args.doubt_count : args.rows;
}

/* Few vectors would leave the GPU idle, so the centroids are then shared out as well. */
GP_MATH int gp_pass_parts(const gp_search_args &args, int rows) {
    const int tiles = max((rows + TILE - 1) / TILE, 1);
    return min(max((args.jobs + tiles - 1) / tiles, args.least_parts), args.tiles);
}

/* Only the first pass uses warpgroups. */
GP_MATH int gp_first_parts(const gp_search_args &args) {
    return args.held_tiles ? (args.tiles + args.held_tiles - 1) / args.held_tiles
                           : gp_pass_parts(args, args.rows);
}

/* The first tile of a part. */
GP_INLINE int gp_part_start(const gp_search_args &args, int part, int parts) {
    return (int)((int64_t)args.tiles * part / parts);
}

/* A lane's row r, in a warp whose rows start at `top`. */
GP_INLINE int gp_lane_row(int top, int r) {
    return top + r * TEAMS + (int)threadIdx.x / TEAM;
}

template <int Rows>
GP_INLINE void gp_find_factors(const gp_search_args &args, int top, float (&factors)[Rows]) {
#pragma unroll
    for (int r = 0; r < Rows; r++)
        factors[r] = gp_bias_factor(&args.book, args.reductions[gp_lane_row(top, r)].scale);
}

#endif
