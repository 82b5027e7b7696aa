/* GP_STEP_NEAREST on CUDA. The base is taken in stretches. The tensor cores mark each of its rows
 * that may belong in a query's list. A warp for each query then measures those, puts them in their
 * places, and lowers the query's limit.
 *
 * A stretch is as long as all before it, so it adds about as many rows as a list holds. */
#include "kernels/cuda/centroid/centroid_search.cuh"
#include "kernels/cuda/centroid/distance.cuh"
#include "kernels/cuda/centroid/jobs.cuh"
#include "kernels/cuda/centroid/slab.cuh"
#include "kernels/cuda/centroid/warpgroup.cuh"

namespace {

constexpr int64_t MOST_QUERIES = 64 << 10; /* at a time */
constexpr int64_t MOST_TILES = 1024;       /* of a stretch */
constexpr int64_t MOST_MASKS = 16 << 20;
constexpr int AT_ONCE = WARP / GP_DISTANCE_SUMS;

struct nearest_args {
    gp_search_args search; /* Its centroids' fragments, biases and tiles are the stretch's. */
    int first_tile, top;
    int64_t first_id;
    const gp_neighbour *earlier;
    gp_neighbour *lists;
    unsigned long long *masks; /* [query][tile]; they are 0 between stretches */
    float *limits;
};

template <class Scorer>
GP_INLINE void mark(const nearest_args &args, Scorer &scorer, int top, int rows, int first,
                    int end) {
    float limits[Scorer::rows];
#pragma unroll
    for (int r = 0; r < Scorer::rows; r++)
        limits[r] = args.limits[min(gp_lane_row(top, r), rows - 1)];
#pragma unroll 1
    for (int tile = first; tile < end; tile++) {
        float scores[Scorer::rows][SLOTS];
        scorer.next(scores);
#pragma unroll
        for (int r = 0; r < Scorer::rows; r++) {
            if (!gp_any_within(scores[r], limits[r]))
                continue;
            const int64_t row = gp_lane_row(top, r);
            const uint64_t bits = gp_bits_within(scores[r], limits[r]) &
                                  gp_real_centroids(args.search.book, args.first_tile + tile);
            if (bits && row < rows)
                atomicOr(&args.masks[row * args.search.tiles + tile], bits);
            __syncwarp();
        }
    }
}

__global__ void __launch_bounds__(BLOCK_WARPS *WARP, 4)
    mark_kernel(const __grid_constant__ nearest_args args) {
    gp_for_jobs(args.search, [&](gp_scorer &scorer, int top, int rows, int first, int end, int) {
        mark(args, scorer, top, rows, first, end);
    });
}

template <int Steps>
__global__ void GP_WARPGROUP_BOUNDS
warpgroup_mark_kernel(const __grid_constant__ nearest_args args) {
    if constexpr (HAS_WARPGROUPS && Steps)
        gp_for_warpgroup_jobs<Steps>(args.search,
                                     [&](auto &scorer, int top, int rows, int first, int end, int) {
                                         mark(args, scorer, top, rows, first, end);
                                     });
}

/* The warp moves the later entries back, from the end. */
GP_INLINE void insert(gp_neighbour *list, int top, gp_neighbour entry) {
    for (int at = top - 1 - threadIdx.x;; at -= WARP) {
        const gp_neighbour before = list[max(at - 1, 0)];
        const bool changes = at >= 0 && gp_comes_before(entry.distance, list[max(at, 0)]);
        const bool moves = at > 0 && gp_comes_before(entry.distance, before);
        __syncwarp();
        if (changes)
            list[at] = moves ? before : entry;
        __syncwarp();
        if (!__all_sync(WHOLE_WARP, moves))
            return;
    }
}

/* A warp's query, and the candidates that wait until there is one for each eight lanes. */
template <gp_dtype In> struct listing {
    const nearest_args &args;
    const void *query;
    gp_neighbour *list;
    gp_neighbour last;
    int waiting, id;

    __device__ __forceinline__ void measure() {
        const double own = gp_lane_distance<In>(args.search.book, query, id,
                                                (int)threadIdx.x / GP_DISTANCE_SUMS < waiting);
        for (int i = 0; i < waiting; i++) {
            const double distance = __shfl_sync(WHOLE_WARP, own, i * GP_DISTANCE_SUMS);
            const int64_t theirs =
                args.first_id + __shfl_sync(WHOLE_WARP, id, i * GP_DISTANCE_SUMS);
            if (gp_comes_before(distance, last)) {
                insert(list, args.top, {distance, (double)theirs});
                last = list[args.top - 1];
            }
        }
        waiting = 0;
    }

    __device__ __forceinline__ void offer(uint64_t bits, int tile) {
        for (; bits; bits &= bits - 1) {
            if ((int)threadIdx.x / GP_DISTANCE_SUMS == waiting)
                id = tile * TILE + __ffsll(bits) - 1;
            if (++waiting == AT_ONCE)
                measure();
        }
    }
};

/* With no tiles, it starts the lists. */
template <gp_dtype In>
__global__ void __launch_bounds__(BLOCK_WARPS *WARP)
    list_kernel(const __grid_constant__ nearest_args args) {
    const gp_search_args &search = args.search;
    const int64_t row = blockIdx.x * BLOCK_WARPS + threadIdx.y;
    if (row >= search.rows)
        return;
    gp_neighbour *list = args.lists + row * args.top;
    for (int i = threadIdx.x; !search.tiles && args.earlier != args.lists && i < args.top;
         i += WARP)
        list[i] = args.earlier ? args.earlier[row * args.top + i] : gp_neighbour{INFINITY, -1};
    __syncwarp();
    const void *query = search.vectors.data + row * search.vectors.pitch;
    listing<In> own = {args, query, list, list[args.top - 1], 0, 0};
    for (int left = 0; left < search.tiles; left += WARP) {
        const int tile = left + threadIdx.x;
        const uint64_t bits = tile < search.tiles ? args.masks[row * search.tiles + tile] : 0;
        if (bits)
            args.masks[row * search.tiles + tile] = 0;
        for (unsigned lanes = __ballot_sync(WHOLE_WARP, bits != 0); lanes; lanes &= lanes - 1)
            own.offer(__shfl_sync(WHOLE_WARP, bits, __ffs(lanes) - 1),
                      args.first_tile + left + __ffs(lanes) - 1);
    }
    own.measure();
    const double to_centre =
        gp_lane_distance<In>(gp_codebook_of_centre(&search.book), query, 0, true);
    if (threadIdx.x == 0)
        args.limits[row] = gp_score_limit(&search.book, GP_HALF_PRECISION, search.reductions[row],
                                          to_centre, own.last.distance);
}

/* `args` has the whole base, and a slab of packed queries. */
int run_slab(gp_cuda *cuda, nearest_args args, gp_error *err) {
    const gp_search_args whole = args.search;
    const int64_t most = gp_min(gp_min(MOST_TILES, MOST_MASKS / whole.rows), whole.tiles);
    gp_buffer *scratch = &cuda->scratch[GP_MASK_SCRATCH];
    int rc = gp_cuda_reserve(scratch, whole.rows * (most + 1) * (int64_t)sizeof(uint64_t), err);
    if (rc < 0 ||
        (rc = gp_cuda_clear(cuda, scratch->data, whole.rows * most * sizeof(uint64_t), err)) < 0)
        return rc;
    args.masks = static_cast<unsigned long long *>(scratch->data);
    args.limits = reinterpret_cast<float *>(args.masks + whole.rows * most);
    const auto list = whole.vectors.dtype == GP_F64 ? list_kernel<GP_F64> : list_kernel<GP_F32>;
    const unsigned listers = (unsigned)gp_ceil_div(whole.rows, BLOCK_WARPS);
    const dim3 block(WARP, BLOCK_WARPS);
    args.search.tiles = 0;
    rc = gp_cuda_launch(cuda, list, listers, block, 0, args, err);
    for (; args.first_tile < whole.tiles && rc == GP_OK; args.first_tile += args.search.tiles) {
        const int64_t seen = gp_max(args.first_id + (int64_t)args.first_tile * TILE, args.top);
        args.search.tiles =
            (int)gp_min(gp_min(gp_ceil_div(seen, TILE), most), whole.tiles - args.first_tile);
        args.search.centroids =
            whole.centroids + (int64_t)args.first_tile * whole.steps * STEP_WORDS;
        args.search.biases = whole.biases + (int64_t)args.first_tile * TILE;
        rc = whole.held_tiles
                 ? gp_launch_warpgroups(cuda,
                                        GP_KERNEL_FOR_STEPS(whole.steps, warpgroup_mark_kernel),
                                        args.search, args, err)
                 : gp_cuda_launch(cuda, mark_kernel, gp_slab_blocks(args.search), block, 0, args,
                                  err);
        if (rc == GP_OK)
            rc = gp_cuda_launch(cuda, list, listers, block, 0, args, err);
    }
    return rc;
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_search_state &state = *static_cast<gp_search_state *>(opaque);
    const gp_vectors queries = gp_work_queries(work, step, work->rows);
    nearest_args args = {.top = (int)step->nearest.top, .first_id = step->nearest.first_id};
    int rc = gp_search_start(cuda, state, gp_search_book(state, 0), &args.search, err);
    const int64_t most = gp_min(gp_slab_rows(args.search), MOST_QUERIES);
    for (int64_t first = 0; first < queries.count && rc == GP_OK; first += most) {
        const int64_t row = work->rows.begin + first;
        args.earlier = reinterpret_cast<const gp_neighbour *>(gp_work_earlier(work, step, row));
        args.lists = static_cast<gp_neighbour *>(gp_work_output(work, step, row));
        rc = gp_slab_start(cuda, queries, {first, gp_min(first + most, queries.count)},
                           &args.search, err);
        if (rc == GP_OK)
            rc = run_slab(cuda, args, err);
    }
    return rc;
}

} // namespace

const gp_kernel gp_nearest_cuda = {gp_search_prepare, run, gp_cuda_free_state};
