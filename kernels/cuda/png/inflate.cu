/* A thread block inflates one stream, one Deflate block after another.
 *
 * One thread reads the header, and all fill the tables. The bits that follow are cut into a chunk
 * for each thread. A thread follows the codes of its chunk from a guess, and does so again until
 * its start agrees with its neighbour's end, which Huffman codes soon bring about. That gives each
 * chunk's tokens, and its place in the output.
 *
 * The output is then made in tiles, whose cells hold a literal or a link to an earlier byte. Each
 * round replaces every link by what it leads to, so a chain of n links is gone after log n rounds.
 */
#include "kernels/cuda/png/kernels.cuh"

#include "kernels/math/deflate/chunks.h"

namespace {

constexpr int THREADS = 1024;
constexpr int CELLS = GP_TILE_BYTES / THREADS;

constexpr int TOKENS = THREADS * (GP_INFLATE_CHUNK_BITS + 1); /* a column for each thread */

struct inflate_args {
    gp_png *files;
    uint32_t *tokens;
};

struct workspace {
    gp_inflate_tables tables;
    union {
        struct {
            gp_block_header header;
            gp_sorted_code symbols, distances;
        };
        uint16_t cells[GP_TILE_BYTES];
    };
    union {
        int exits[THREADS];  /* or -1 for a chunk that stops */
        int starts[THREADS]; /* in the output */
    };
    uint8_t counts[THREADS];
    int sums[THREADS / WARP];
    int position;           /* after the header */
    int last;               /* of the chunks that count */
    gp_inflate_chunk chunk; /* that one */
};

static_assert(sizeof(workspace) <= GP_LEAST_SHARED);

/* Every thread has the same values, but for its own sums. */
struct stream {
    gp_inflate_input in;
    uint8_t *out;
    uint32_t *tokens;
    int size, made;
    int rounds; /* and headers, which each take about as long */
    gp_adler_sums sums;

    __device__ void put(int at, uint32_t byte) {
        out[at] = (uint8_t)byte;
        gp_adler_add(&sums, byte, size - at);
    }

    /* Many tiny blocks, or codes of nearly one length, are far faster on the host. */
    __device__ bool too_slow() const {
        return rounds > 256 + (int)(in.position >> 12) + (made >> 16);
    }
};

/* False if the header's lengths make no codes. */
__device__ bool fill_tables(workspace &shared) {
    gp_inflate_tables &tables = shared.tables;
    const gp_block_header &header = shared.header;
    const bool far = threadIdx.x >= THREADS / 2;
    const int task = threadIdx.x % (THREADS / 2);
    gp_sorted_code *code = far ? &shared.distances : &shared.symbols;
    if (task < GP_SORTING_TASKS)
        gp_code_sort_task(code, header.lengths + (far ? header.symbols : 0),
                          far ? header.distances : header.symbols, task);
    __syncthreads();
    if (!__syncthreads_and(task > 0 || gp_code_check(code, true)))
        return false;
    for (int i = threadIdx.x; i < GP_COUNT(tables.symbols); i += THREADS)
        tables.symbols[i] = gp_table_entry(i, GP_SYMBOL_INDEX_BITS, &shared.symbols, GP_OF_SYMBOLS);
    for (int i = threadIdx.x; i < GP_COUNT(tables.distances); i += THREADS)
        tables.distances[i] =
            gp_table_entry(i, GP_DISTANCE_INDEX_BITS, &shared.distances, GP_OF_DISTANCES);
    __syncthreads();
    return true;
}

/* Returns the thread's own chunk, which is empty after the end of the block. The last chunk that
 * counts is in `shared` after the next barrier. */
__device__ gp_inflate_chunk find_tokens(workspace &shared, stream &s) {
    const int own = threadIdx.x;
    gp_inflate_input in = s.in;
    in.position += own * GP_INFLATE_CHUNK_BITS;
    const int end = (int)in.position + GP_INFLATE_CHUNK_BITS;
    gp_inflate_chunk chunk = {};
    bool stale = true;
    int last = THREADS - 1;
    do {
        if (stale)
            chunk = gp_chunk_walk(&shared.tables, in, end, s.tokens + own, THREADS);
        shared.exits[own] = chunk.stops ? -1 : chunk.exit;
        if (own == 0)
            shared.last = THREADS - 1;
        __syncthreads();
        const int before = own ? shared.exits[own - 1] : -1;
        stale = before >= 0 && before != in.position;
        in.position = stale ? before : in.position;
        if (chunk.stops)
            atomicMin(&shared.last, own);
        __syncthreads();
        last = shared.last;
        s.rounds++;
    } while (__syncthreads_or(stale && own <= last));
    if (own == last)
        shared.chunk = chunk;
    return own <= last ? chunk : gp_inflate_chunk{};
}

/* The chunks that reach into the tile share the threads. False if a match reaches too far back. */
__device__ bool fill_tile(workspace &shared, const stream &s, int first, int start, int end) {
    const int lowest = __syncthreads_count(end <= first);
    const int chunks = __syncthreads_count(start < min(first + GP_TILE_BYTES, s.made)) - lowest;
    const int chunk = lowest + threadIdx.x % chunks;
    const int sharers = THREADS / chunks;
    const int count = threadIdx.x < sharers * chunks ? shared.counts[chunk] : 0;
    const int offset = shared.starts[chunk] - first;
    const uint32_t *tokens = s.tokens + chunk;
    bool valid = true;
    for (int group = threadIdx.x / chunks; group < count; group += QUAD * sharers) {
        uint32_t loaded[QUAD][2];
#pragma unroll
        for (int i = 0; i < 2 * QUAD; i++)
            loaded[i / 2][i % 2] = tokens[min(group + i / 2 * sharers + i % 2, count) * THREADS];
#pragma unroll
        for (int i = 0; i < QUAD; i++)
            valid &= gp_token_fill(loaded[i][0], loaded[i][1], offset, first, shared.cells);
    }
    return __syncthreads_and(valid);
}

__device__ void resolve_tile(workspace &shared, stream &s, int first, int count) {
    uint32_t cells[CELLS];
    bool linked = false;
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
        const int index = i * THREADS + threadIdx.x;
        cells[i] = index < count ? shared.cells[index] : 0;
        linked |= cells[i] > GP_LINK;
    }
    while (__syncthreads_or(linked)) {
        uint32_t targets[CELLS];
#pragma unroll
        for (int i = 0; i < CELLS && linked; i++)
            targets[i] = cells[i] > GP_LINK ? gp_link_target(cells[i], i * THREADS + threadIdx.x,
                                                             shared.cells, s.out + first)
                                            : cells[i];
        __syncthreads();
        if (!linked)
            continue;
        linked = false;
#pragma unroll
        for (int i = 0; i < CELLS; i++) {
            cells[i] = gp_link_join(cells[i], targets[i]);
            shared.cells[i * THREADS + threadIdx.x] = (uint16_t)cells[i];
            linked |= cells[i] > GP_LINK;
        }
    }
#pragma unroll
    for (int i = 0; i < CELLS; i++) {
        if (i * THREADS + threadIdx.x < count)
            s.put(first + i * THREADS + threadIdx.x, cells[i]);
    }
}

__device__ bool inflate_coded(workspace &shared, stream &s) {
    if (!fill_tables(shared))
        return false;
    for (bool ended = false; !ended;) {
        const gp_inflate_chunk own = find_tokens(shared, s);
        int bytes;
        const int start = s.made + gp_sum_before<THREADS>(shared.sums, own.bytes, &bytes);
        shared.starts[threadIdx.x] = start;
        shared.counts[threadIdx.x] = (uint8_t)own.count;
        const gp_inflate_chunk last = shared.chunk;
        s.in.position = last.exit;
        ended = last.stops;
        if (!last.valid || gp_inflate_overran(&s.in) || bytes > s.size - s.made || s.too_slow())
            return false;
        s.made += bytes;
        for (int first = s.made - bytes; first < s.made; first += GP_TILE_BYTES) {
            if (!fill_tile(shared, s, first, start, start + own.bytes))
                return false;
            resolve_tile(shared, s, first, min(s.made - first, GP_TILE_BYTES));
        }
    }
    return true;
}

__device__ bool copy_stored(stream &s, int bytes) {
    const uint8_t *from = s.in.bytes + s.in.position / 8;
    s.in.position += 8 * bytes;
    if (gp_inflate_overran(&s.in) || bytes > s.size - s.made)
        return false;
    for (int i = threadIdx.x; i < bytes; i += THREADS)
        s.put(s.made + i, from[i]);
    s.made += bytes;
    return true;
}

__device__ bool inflate_blocks(workspace &shared, stream &s) {
    for (bool last = false; !last; s.rounds++) {
        __syncthreads();
        bool valid = !s.too_slow();
        if (threadIdx.x == 0) {
            valid &= gp_header_read(&shared.header, &s.in);
            shared.position = (int)s.in.position;
        }
        if (!__syncthreads_and(valid))
            return false;
        s.in.position = shared.position;
        last = shared.header.last;
        if (!(shared.header.type == GP_BLOCK_STORED ? copy_stored(s, shared.header.size)
                                                    : inflate_coded(shared, s)))
            return false;
    }
    return s.made == s.size && (s.in.position + 7) / 8 == s.in.size;
}

__global__ void __launch_bounds__(THREADS) inflate_kernel(const inflate_args args) {
    extern __shared__ uint32_t memory[];
    workspace &shared = *reinterpret_cast<workspace *>(memory);
    gp_png &file = args.files[blockIdx.x];
    stream s = {{file.copy, file.size, 0},
                file.pixels,
                args.tokens + blockIdx.x * TOKENS,
                file.height * gp_png_filtered_bytes(&file)};
    const bool whole = inflate_blocks(shared, s);
    if (threadIdx.x < GP_PNG_PADDING)
        s.out[s.size + threadIdx.x] = 0;
    __syncthreads();
    const gp_adler_sums sums = gp_adler_of_block<THREADS>(shared.sums, s.sums);
    if (threadIdx.x == 0)
        file.decoded = whole && gp_adler_checksum(sums, s.size) == file.checksum;
}

} // namespace

int gp_png_inflate(gp_cuda *cuda, gp_png *files, int count, gp_error *err) {
    /* A multiprocessor runs one block, so more at once would only take memory. */
    constexpr int64_t each = TOKENS * sizeof(uint32_t);
    const int most =
        (int)gp_clamp(gp_memory_budget_of(cuda->free_bytes) / 8 / each, 1, cuda->multiprocessors);
    int rc = gp_cuda_reserve(&cuda->scratch[2], most * each, err);
    for (int done = 0; done < count && rc == GP_OK; done += most) {
        const inflate_args args = {files + done, static_cast<uint32_t *>(cuda->scratch[2].data)};
        rc = gp_cuda_launch(cuda, inflate_kernel, min(count - done, most), THREADS,
                            sizeof(workspace), args, err);
    }
    return rc;
}
