/* Scores by Hopper's wgmma, which makes the first pass about twice as fast as mma.sync does there.
 *
 * A block holds one part of the centroids in shared memory, and its warpgroups take tiles of
 * vectors past that part. They never wait for each other, so one reads its scores while another's
 * are made. A warp has one fragment of the vectors, which stays in its registers. */
#ifndef GP_KERNELS_CUDA_CENTROID_WARPGROUP_CUH
#define GP_KERNELS_CUDA_CENTROID_WARPGROUP_CUH

#include "kernels/cuda/centroid/args.cuh"
#include "kernels/cuda/common/async.cuh"

constexpr int WARPGROUPS = 4;
constexpr int WARPGROUP_WARPS = WARPGROUPS * TILE_FRAGMENTS; /* in a block */
constexpr int WARPGROUP_ROWS = FRAGMENT / TEAMS;             /* that a lane has a share in */
constexpr int STEP_BYTES = STEP_WORDS * sizeof(uint4);

/* Only the code for sm_90a has the instruction. The host tells that from a kernel's bounds. */
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif
#define GP_WARPGROUP_BOUNDS __launch_bounds__(HAS_WARPGROUPS ? WARPGROUP_WARPS *WARP : WARP, 1)

/* Kernels are made for these numbers of steps, and shorter vectors are filled with zeros. */
constexpr int MOST_HELD_STEPS = 8;
#define GP_KERNEL_FOR_STEPS(steps, kernel)                                                         \
    ((steps) <= 2 ? kernel<2> : (steps) <= 4 ? kernel<4> : kernel<MOST_HELD_STEPS>)

/* The shared memory for one tile of centroids. */
constexpr int gp_held_tile_bytes(int steps) {
    return (steps <= 2 ? 2 : steps <= 4 ? 4 : MOST_HELD_STEPS) * STEP_BYTES + TILE * sizeof(float);
}

#define GP_FOUR_SCORES(i)                                                                          \
    "+f"(scores[0][i]), "+f"(scores[0][i + 1]), "+f"(scores[1][i]), "+f"(scores[1][i + 1])

/* The centroids are blocks of 8 rows by 8 samples. The descriptor's upper half says that the next
 * 8 rows lie 256 bytes on. Its lower half has their address, and where the next 8 samples lie. */
GP_INLINE void gp_queue_product(float (&scores)[WARPGROUP_ROWS][SLOTS], const uint4 &a,
                                uint32_t descriptor) {
    asm volatile("{ .reg .b64 b; mov.b64 b, {%36, 16};"
                 "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16"
                 " {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
                 "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31},"
                 " {%32,%33,%34,%35}, b, 1, 1, 1, 0; }"
                 : GP_FOUR_SCORES(0), GP_FOUR_SCORES(2), GP_FOUR_SCORES(4), GP_FOUR_SCORES(6),
                   GP_FOUR_SCORES(8), GP_FOUR_SCORES(10), GP_FOUR_SCORES(12), GP_FOUR_SCORES(14)
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(descriptor));
}

/* The compiler must not move a use of the scores across this instruction. */
#define GP_WITH_SCORES(instruction)                                                                \
    asm volatile(instruction                                                                       \
                 : GP_FOUR_SCORES(0), GP_FOUR_SCORES(2), GP_FOUR_SCORES(4), GP_FOUR_SCORES(6),     \
                   GP_FOUR_SCORES(8), GP_FOUR_SCORES(10), GP_FOUR_SCORES(12),                      \
                   GP_FOUR_SCORES(14)::"memory")

/* As gp_scorer. The whole warpgroup calls `next`. */
template <int Steps> struct gp_warpgroup_scorer {
    static constexpr int rows = WARPGROUP_ROWS;
    uint32_t descriptor;
    const float4 *biases;
    float factors[rows];
    uint4 a[Steps];

    __device__ __forceinline__ void next(float (&scores)[rows][SLOTS]) {
#pragma unroll
        for (int slot = 0; slot < SLOTS; slot += QUAD, biases += TEAM) {
            const float4 bias = *biases;
#pragma unroll
            for (int r = 0; r < rows; r++) {
                scores[r][slot] = factors[r] * bias.x;
                scores[r][slot + 1] = factors[r] * bias.y;
                scores[r][slot + 2] = factors[r] * bias.z;
                scores[r][slot + 3] = factors[r] * bias.w;
            }
        }
        GP_WITH_SCORES("wgmma.fence.sync.aligned;");
#pragma unroll
        for (int step = 0; step < Steps; step++, descriptor += STEP_BYTES / 16)
            gp_queue_product(scores, a[step], descriptor);
        GP_WITH_SCORES("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
    }
};

/* Each of a lane's four words of a fragment belongs to another block of 8 by 8. The biases lie as
 * [tile][quad of slots][member of a team][slot]. */
template <int Steps>
GP_INLINE void gp_hold_centroids(const gp_search_args &args, int first, int end, uint32_t *words,
                                 float *biases) {
    __syncthreads();
#pragma unroll 4
    for (int i = threadIdx.y; i < (end - first) * Steps * TILE_FRAGMENTS; i += WARPGROUP_WARPS) {
        const int tile = first + i / (Steps * TILE_FRAGMENTS);
        const int step = i / TILE_FRAGMENTS % Steps;
        const int64_t at =
            gp_fragment_index(tile * TILE + i % TILE_FRAGMENTS * FRAGMENT, args.steps);
        const uint4 b =
            step < args.steps ? __ldg(args.centroids + at + step * STEP_WORDS) : uint4{};
        uint32_t *own = words + i * QUAD * WARP + threadIdx.x;
        own[0] = b.x;
        own[WARP] = b.y;
        own[2 * WARP] = b.z;
        own[3 * WARP] = b.w;
    }
    for (int i = threadIdx.y * WARP + threadIdx.x; i < (end - first) * TILE;
         i += WARPGROUP_WARPS * WARP) {
        const int slot = i % TILE / (TEAM * QUAD) * QUAD + i % QUAD;
        biases[i] =
            args.biases[(first + i / TILE) * TILE + gp_slot_centroid(slot, i / QUAD % TEAM)];
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
}

/* As gp_for_jobs. A job is one part and one tile of vectors, and a block takes a run of them. */
template <int Steps, class Body>
GP_INLINE void gp_for_warpgroup_jobs(const gp_search_args &args, Body body) {
    extern __shared__ __align__(128) uint32_t held[];
    const int parts = gp_first_parts(args);
    const int row_tiles = (args.rows + TILE - 1) / TILE;
    const int64_t jobs = (int64_t)parts * row_tiles;
    const int64_t last = jobs * (blockIdx.x + 1) / gridDim.x;
    const int warp = __shfl_sync(WHOLE_WARP, threadIdx.y, 0); /* so that it is known as uniform */
    for (int64_t job = jobs * blockIdx.x / gridDim.x; job < last;) {
        const int part = (int)(job / row_tiles);
        const int first = gp_part_start(args, part, parts);
        const int end = gp_part_start(args, part + 1, parts);
        float *biases = reinterpret_cast<float *>(held) + (end - first) * Steps * STEP_BYTES / 4;
        gp_hold_centroids<Steps>(args, first, end, held, biases);
        const int64_t start = (int64_t)part * row_tiles;
        const int bottom = (int)min(last - start, (int64_t)row_tiles) * TILE;
        for (int top = (int)(job - start) * TILE + warp * FRAGMENT; top < bottom;
             top += WARPGROUPS * TILE) {
            gp_warpgroup_scorer<Steps> scorer;
            scorer.descriptor = gp_shared_address(held) / 16 | 128 / 16 << 16;
            scorer.biases = reinterpret_cast<const float4 *>(biases) + threadIdx.x % TEAM;
            const uint4 *vectors = args.fragments + gp_fragment_index(top, args.steps);
#pragma unroll
            for (int step = 0; step < Steps; step++)
                scorer.a[step] = step < args.steps ? __ldg(vectors + step * STEP_WORDS) : uint4{};
            gp_find_factors(args, top, scorer.factors);
            body(scorer, top, args.rows, first, end, part);
        }
        job = start + row_tiles;
    }
}

/* Launches a kernel that calls gp_for_warpgroup_jobs. */
template <class Args>
[[nodiscard]] int gp_launch_warpgroups(const gp_cuda *cuda, void (*kernel)(Args),
                                       const gp_search_args &search, const Args &args,
                                       gp_error *err) {
    const int parts = gp_first_parts(search);
    const int64_t blocks = parts * gp_ceil_div(search.rows, WARPGROUPS * TILE);
    return gp_cuda_launch(
        cuda, kernel, (unsigned)gp_min(blocks, cuda->multiprocessors), dim3(WARP, WARPGROUP_WARPS),
        (int)gp_ceil_div(search.tiles, parts) * gp_held_tile_bytes(search.steps), args, err);
}

#endif
