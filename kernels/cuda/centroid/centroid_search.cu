/* The search packs both operands as float16, in the order in which the tensor cores take them
 * (scores.cuh). A first pass keeps each vector's lowest scores (rank.cuh). Where several lie within
 * the margin, the distance to every centroid that does is measured (settle.cuh). If there are many
 * such centroids, they are first thinned in float32 (refine.cuh).
 *
 * When there are few vectors, the centroids are divided among the blocks too. */
#include "kernels/cuda/centroid/centroid_search.cuh"

#include "kernels/cuda/centroid/grouping.cuh"
#include "kernels/cuda/centroid/pack.cuh"
#include "kernels/cuda/centroid/rank.cuh"
#include "kernels/cuda/centroid/settle.cuh"
#include "kernels/cuda/centroid/slab.cuh"

namespace {

constexpr int THREADS = BLOCK_WARPS * WARP;
constexpr int64_t SLAB_ROWS = 1 << 20;
constexpr int64_t SLAB_SAMPLES = 128 << 20;
constexpr int64_t SLAB_OFFERS = 6 << 20; /* from warpgroups */
constexpr int JOBS_PER_WARP = 4;         /* evens out the end of a pass */
constexpr int WAVES = 16; /* of blocks in a grid, at most; they loop over further jobs */

/* Long vectors are shared among more warps, so that those in flight stay in the cache. */
constexpr int STEPS_PER_PART = 8;

gp_search_args args_for(const gp_search_state &state, const gp_codebook &book) {
    gp_search_args args = {.book = book};
    args.steps = (int)gp_ceil_div(book.width, FRAGMENT);
    args.tiles = (int)(gp_codebook_padded(&book) / TILE);
    args.jobs = JOBS_PER_WARP * state.resident_blocks * BLOCK_WARPS;
    args.least_parts = (int)gp_ceil_div(args.steps, STEPS_PER_PART);
    if (args.steps <= MOST_HELD_STEPS)
        args.held_tiles = state.warpgroup_bytes / gp_held_tile_bytes(args.steps);
    return args;
}

int64_t fragment_words(const gp_search_args &args) {
    return (int64_t)args.tiles * args.steps * STEP_WORDS;
}

int64_t centroid_bytes(const gp_search_args &args) {
    return fragment_words(args) * sizeof(uint4) + (int64_t)args.tiles * TILE * sizeof(float);
}

/* Divides the scratch memory for a slab, and returns its size. */
int64_t lay_out(gp_search_args *args, int64_t rows, void *scratch) {
    rows = gp_round_up(gp_min(rows, gp_slab_rows(*args)), TILE);
    const int parts = args->held_tiles ? gp_first_parts(*args) : args->least_parts;
    const int64_t offers = gp_min((int64_t)args->jobs * TILE + rows * parts, rows * args->tiles);
    int64_t used = 0;
    const auto take = [&]<class T>(T **array, int64_t count) {
        *array = reinterpret_cast<T *>((uintptr_t)scratch + used);
        used += count * sizeof(T);
    };
    take(&args->fragments, rows / TILE * args->steps * STEP_WORDS);
    args->second_fragments = args->fragments;
    if (args->packing != GP_PACK_ONCE)
        take(&args->second_fragments, rows / TILE * args->steps * STEP_WORDS);
    take(&args->offers, offers);
    take(&args->doubts, rows);
    take(&args->reductions, rows);
    args->second_reductions = args->reductions;
    if (args->packing != GP_PACK_ONCE)
        take(&args->second_reductions, rows);
    take(&args->doubt_count, 1);
    return used;
}

int pack_vectors(const gp_cuda *cuda, const gp_search_args &args, gp_error *err) {
    return gp_cuda_launch(cuda, GP_KERNEL_FOR(args.vectors.dtype, gp_pack_vectors_kernel),
                          (unsigned)gp_ceil_div(args.rows, TILE), dim3(WARP, TILE_FRAGMENTS), 0,
                          args, err);
}

int rank(const gp_cuda *cuda, const gp_search_args &args, gp_error *err) {
    return args.held_tiles
               ? gp_launch_warpgroups(cuda,
                                      GP_KERNEL_FOR_STEPS(args.steps, gp_warpgroup_rank_kernel),
                                      args, args, err)
               : gp_cuda_launch(cuda, gp_rank_kernel, gp_slab_blocks(args), dim3(WARP, BLOCK_WARPS),
                                0, args, err);
}

int run_slab(const gp_cuda *cuda, gp_search_args args, gp_error *err) {
    const unsigned blocks = (unsigned)gp_ceil_div(args.rows, THREADS);
    const dim3 scorers(WARP, BLOCK_WARPS);
    int rc = gp_cuda_clear(cuda, args.doubt_count, sizeof(int), err);
    if (rc < 0 || (rc = rank(cuda, args, err)) < 0 ||
        (rc = gp_cuda_launch(cuda, GP_KERNEL_FOR(args.vectors.dtype, gp_decide_kernel), blocks,
                             scorers, 0, args, err)) < 0)
        return rc;
    args.second = true;
    args.fragments = args.second_fragments;
    args.reductions = args.second_reductions;
    if ((rc = pack_vectors(cuda, args, err)) < 0 ||
        (rc = gp_cuda_launch(cuda, GP_KERNEL_FOR(args.vectors.dtype, gp_settle_kernel),
                             gp_slab_blocks(args), scorers, 0, args, err)) < 0)
        return rc;
    return gp_cuda_launch(cuda, gp_choose_kernel, blocks, THREADS, 0, args, err);
}

int search(gp_cuda *cuda, const gp_search_state &state, const gp_codebook &book, gp_vectors vectors,
           gp_packing packing, gp_error *err) {
    gp_search_args args;
    int rc = gp_search_start(cuda, state, book, &args, err);
    const int64_t most = gp_slab_rows(args);
    args.packing = vectors.count <= most ? packing : GP_PACK_ONCE;
    for (int64_t first = 0; first < vectors.count && rc == GP_OK; first += most) {
        rc = gp_slab_start(cuda, vectors, {first, gp_min(first + most, vectors.count)}, &args, err);
        if (rc == GP_OK)
            rc = run_slab(cuda, args, err);
    }
    return rc;
}

int search_around_anchors(gp_cuda *cuda, const gp_search_state &state, const gp_codebook &book,
                          gp_vectors vectors, gp_error *err) {
    const gp_host_table<int32_t> starts(book.anchors + 1);
    gp_groups groups;
    int rc = starts.items
                 ? search(cuda, state, gp_codebook_of_anchors(&book), vectors, GP_PACK_ONCE, err)
                 : GP_FAIL_MEMORY(err);
    if (rc < 0 || (rc = gp_group_by_id(cuda, vectors, book.anchors, &groups, err)) < 0)
        return rc;
    /* A copy to pageable memory returns when it is done. */
    rc = gp_cuda_check(cudaMemcpyAsync(starts.items, groups.starts,
                                       (book.anchors + 1) * sizeof(int32_t), cudaMemcpyDeviceToHost,
                                       cuda->stream),
                       "downloading", err);
    for (int anchor = 0; anchor < book.anchors && rc == GP_OK; anchor++) {
        vectors.members = groups.members + starts[anchor];
        vectors.count = starts[anchor + 1] - starts[anchor];
        if (vectors.count)
            rc = search(cuda, state, gp_codebook_around(&book, anchor), vectors, GP_PACK_ONCE, err);
    }
    return rc;
}

int survey_gpu(gp_search_state *state, gp_error *err) {
    const gp_cuda *cuda = state->tables.cuda;
    cudaFuncAttributes bounds;
    const int rc =
        gp_cuda_check(cudaFuncGetAttributes(&bounds, gp_warpgroup_rank_kernel<MOST_HELD_STEPS>),
                      "sizing a kernel", err);
    if (rc < 0)
        return rc;
    state->warpgroup_bytes = bounds.maxThreadsPerBlock > WARP ? cuda->shared_limit : 0;
    return gp_cuda_resident_blocks(cuda, reinterpret_cast<const void *>(gp_rank_kernel), THREADS, 0,
                                   &state->resident_blocks, err);
}

} // namespace

int gp_search_start(gp_cuda *cuda, const gp_search_state &state, const gp_codebook &book,
                    gp_search_args *args, gp_error *err) {
    *args = args_for(state, book);
    gp_buffer *scratch = &cuda->scratch[GP_CENTROID_SCRATCH];
    if (const int rc = gp_cuda_reserve(scratch, centroid_bytes(*args), err); rc < 0)
        return rc;
    args->centroids = static_cast<uint4 *>(scratch->data);
    args->biases = reinterpret_cast<float *>(args->centroids + fragment_words(*args));
    return gp_cuda_launch(
        cuda, book.wide ? gp_pack_centroids_kernel<GP_F64> : gp_pack_centroids_kernel<GP_F32>,
        args->tiles, dim3(WARP, TILE_FRAGMENTS), 0, *args, err);
}

int64_t gp_slab_rows(const gp_search_args &args) {
    const int64_t most = args.held_tiles ? gp_ceil_div(SLAB_OFFERS, gp_first_parts(args))
                                         : gp_ceil_div(SLAB_SAMPLES, args.book.width);
    return gp_round_up(gp_min(most, SLAB_ROWS), TILE);
}

int gp_slab_start(gp_cuda *cuda, gp_vectors vectors, gp_range indices, gp_search_args *args,
                  gp_error *err) {
    if (vectors.members) {
        vectors.members += indices.begin;
    } else {
        vectors.data += indices.begin * vectors.pitch;
        vectors.ids += indices.begin * vectors.id_pitch;
    }
    args->vectors = vectors;
    args->rows = (int)gp_length(indices);
    gp_buffer *scratch = &cuda->scratch[GP_SLAB_SCRATCH];
    const int rc = gp_cuda_reserve(scratch, lay_out(args, args->rows, nullptr), err);
    lay_out(args, args->rows, scratch->data);
    return rc < 0 || args->packing == GP_PACKED_BEFORE ? rc : pack_vectors(cuda, *args, err);
}

unsigned gp_slab_blocks(const gp_search_args &args) {
    return (unsigned)gp_min(WAVES * args.jobs / (JOBS_PER_WARP * BLOCK_WARPS),
                            gp_ceil_div(args.rows, TILE) * args.tiles);
}

int gp_search_prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    gp_search_state *state = gp_cuda_new_state<gp_search_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_quantiser &host = step->residual.quantiser;
    gp_quantiser &own = state->quantiser = host;
    const int64_t samples = gp_quantiser_samples(&host);
    const int64_t centres = host.books ? (host.subspaces + host.books->anchors) * host.width : 0;
    gp_tables *tables = &state->tables;
    int rc = gp_tables_add(tables, &own.centres, host.centres, centres, err);
    if (rc == GP_OK && !host.resident &&
        (rc = gp_tables_add(tables, &own.centroids, host.centroids, samples, err)) == GP_OK)
        rc = gp_tables_add(tables, &own.wide, host.wide, samples, err);
    if (rc < 0)
        return rc;
    return survey_gpu(state, err);
}

gp_codebook gp_search_book(const gp_search_state &state, int64_t subspace) {
    const gp_quantiser &quantiser = state.quantiser;
    gp_codebook book = quantiser.books[subspace];
    book.centroids = quantiser.centroids + subspace * book.count * book.width;
    book.wide = quantiser.wide ? quantiser.wide + subspace * book.count * book.width : nullptr;
    book.centre = quantiser.centres + subspace * book.width;
    return book;
}

int64_t gp_search_memory(const gp_program *program, gp_range rows) {
    const gp_search_state &state = *static_cast<gp_search_state *>(program->state);
    const gp_codebook *book = state.quantiser.books;
    if (!book)
        return 0;
    gp_search_args args = args_for(state, *book);
    return centroid_bytes(args) + lay_out(&args, gp_length(rows), nullptr) +
           (book->anchors ? gp_length(rows) * GP_GROUPING_BYTES : 0);
}

int gp_search_ready(const gp_program *program, gp_range rows, gp_error *err) {
    const gp_search_state &state = *static_cast<gp_search_state *>(program->state);
    if (!state.quantiser.books)
        return GP_OK;
    gp_buffer *scratch = reinterpret_cast<gp_cuda *>(program->device)->scratch;
    gp_search_args args = args_for(state, *state.quantiser.books);
    const int rc = gp_cuda_reserve(&scratch[GP_CENTROID_SCRATCH], centroid_bytes(args), err);
    return rc < 0 ? rc
                  : gp_cuda_reserve(&scratch[GP_SLAB_SCRATCH],
                                    lay_out(&args, gp_length(rows), nullptr), err);
}

int gp_search_run(gp_cuda *cuda, const gp_search_state &state, gp_vectors vectors,
                  gp_packing packing, gp_error *err) {
    if (gp_codebook_uses_anchors(state.quantiser.books, vectors.count))
        return search_around_anchors(cuda, state, gp_search_book(state, 0), vectors, err);
    int rc = GP_OK;
    for (int64_t i = 0; i < state.quantiser.subspaces && rc == GP_OK; i++)
        rc = search(cuda, state, gp_search_book(state, i), gp_vectors_part(vectors, i),
                    state.quantiser.subspaces == 1 ? packing : GP_PACK_ONCE, err);
    return rc;
}
