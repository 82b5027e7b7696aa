/* The search packs both operands as float16, in the order in which mma.sync takes them, so it needs
 * no shared memory (scores.cuh). A first pass keeps each vector's two lowest scores. Where those
 * lie within the margin, a second pass measures the distance to every centroid that also does. If
 * there are many such centroids, they are first thinned in float32 (refine.cuh).
 *
 * When there are few vectors, the centroids are divided among the blocks too. */
#include "kernels/cuda/centroid/centroid_search.cuh"

#include "kernels/cuda/centroid/kernels.cuh"
#include "kernels/cuda/centroid/pack.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int64_t SLAB_ROWS = 1 << 20;
constexpr int64_t SLAB_SAMPLES = 128 << 20;
constexpr int JOBS_PER_WARP = 4; /* evens out the end of a pass */
constexpr int WAVES = 16;        /* of blocks in a grid, at most; they loop over further jobs */

/* Long vectors are shared among more warps, so that those in flight stay in the cache. */
constexpr int STEPS_PER_PART = 8;

int64_t slab_rows(const gp_search &search) {
    return gp_round_up(gp_min(gp_ceil_div(SLAB_SAMPLES, search.book.width), SLAB_ROWS), TILE);
}

/* Divides the scratch memory for a slab, and returns its size. */
int64_t lay_out(gp_search_args *args, int64_t rows, void *scratch) {
    const gp_search &search = args->search;
    args->jobs = JOBS_PER_WARP * search.resident_blocks * BLOCK_WARPS;
    args->least_parts = (int)gp_ceil_div(search.steps, STEPS_PER_PART);
    rows = gp_round_up(rows, TILE);
    const int64_t offers =
        gp_min((int64_t)args->jobs * TILE + rows * args->least_parts, rows * search.tiles);
    int64_t used = 0;
    const auto take = [&]<class T>(T **array, int64_t count) {
        *array = reinterpret_cast<T *>((uintptr_t)scratch + used);
        used += count * sizeof(T);
    };
    take(&args->fragments, rows / TILE * search.steps * STEP_WORDS);
    take(&args->offers, offers);
    take(&args->doubts, rows);
    take(&args->factors, rows);
    take(&args->margins, rows);
    take(&args->doubt_count, 1);
    return used;
}

template <gp_dtype In> int run_slab(const gp_cuda *cuda, gp_search_args args, gp_error *err) {
    const unsigned tiles = (unsigned)gp_ceil_div(args.rows, TILE);
    const unsigned blocks = (unsigned)gp_ceil_div(args.rows, THREADS);
    const dim3 packers(WARP, TILE_FRAGMENTS);
    const dim3 scorers(WARP, BLOCK_WARPS);
    const unsigned jobs =
        (unsigned)gp_min(WAVES * args.search.resident_blocks, (int64_t)tiles * args.search.tiles);
    const struct {
        void (*kernel)(gp_search_args);
        unsigned grid;
        dim3 block;
        bool second;
    } launches[] = {
        {gp_pack_vectors_kernel<In>, tiles, packers, false},
        {gp_rank_kernel, jobs, scorers, false},
        {gp_decide_kernel, blocks, THREADS, false},
        {gp_pack_vectors_kernel<In>, tiles, packers, true},
        {gp_settle_kernel<In>, jobs, scorers, true},
        {gp_choose_kernel, blocks, THREADS, true},
    };
    int rc = gp_cuda_check(cudaMemsetAsync(args.doubt_count, 0, sizeof(int), cuda->stream),
                           "clearing memory", err);
    for (const auto &launch : launches) {
        args.second = launch.second;
        if (rc == GP_OK)
            rc = gp_cuda_launch(cuda, launch.kernel, launch.grid, launch.block, 0, args, err);
    }
    return rc;
}

} // namespace

int64_t gp_search_table_bytes(const gp_codebook &book) {
    return gp_codebook_padded(&book) * gp_round_up(book.width, FRAGMENT) * sizeof(__half);
}

int64_t gp_search_scratch_bytes(const gp_search &search, int64_t rows) {
    gp_search_args args = {};
    args.search = search;
    return lay_out(&args, gp_min(rows, slab_rows(search)), nullptr);
}

int gp_search_prepare(const gp_cuda *cuda, gp_tables *tables, gp_search *search, gp_error *err) {
    gp_codebook *book = &search->book;
    search->steps = (int)gp_ceil_div(book->width, FRAGMENT);
    search->tiles = (int)(gp_codebook_padded(book) / TILE);
    void *fragments = nullptr;
    int rc = gp_tables_add(tables, &book->centre, book->centre, book->width, err);
    if (rc < 0 ||
        (rc = gp_tables_add(tables, &book->biases, book->biases, gp_codebook_padded(book), err)) <
            0 ||
        (rc = gp_tables_add_bytes(tables, &fragments, nullptr, gp_search_table_bytes(*book), err)) <
            0 ||
        (rc = gp_cuda_resident_blocks(cuda, reinterpret_cast<const void *>(gp_rank_kernel),
                                      BLOCK_WARPS * WARP, 0, &search->resident_blocks, err)) < 0)
        return rc;
    search->fragments = static_cast<const uint4 *>(fragments);
    return gp_cuda_launch(cuda, gp_pack_centroids_kernel, search->tiles, dim3(WARP, TILE_FRAGMENTS),
                          0, *search, err);
}

int gp_search_run(gp_cuda *cuda, const gp_search &search, const gp_step *step, const gp_work *work,
                  gp_error *err) {
    const gp_dtype dtype = step->load.dtype;
    const auto run = dtype == GP_U8    ? run_slab<GP_U8>
                     : dtype == GP_F16 ? run_slab<GP_F16>
                                       : run_slab<GP_F32>;
    const int64_t most = slab_rows(search);
    int rc =
        gp_cuda_reserve(cuda->scratch, gp_search_scratch_bytes(search, gp_length(work->rows)), err);
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK; row += most) {
        gp_search_args args = {};
        args.search = search;
        args.in = static_cast<const char *>(gp_work_input(work, step, row * search.book.width));
        args.rows = (int)gp_min(most, work->rows.end - row);
        args.ids = gp_work_ids(work, row);
        lay_out(&args, args.rows, cuda->scratch->data);
        rc = run(cuda, args, err);
    }
    return rc;
}
