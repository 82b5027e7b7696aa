/* A thread block inflates one stream, one Deflate block after another.
 *
 * One thread reads the header, and all fill the tables. The bits that follow are cut into a chunk
 * for each thread. A thread follows the codes of its chunk from a guess, and does so again until
 * its start agrees with its neighbour's end, which Huffman codes soon bring about. That gives each
 * chunk's place in the output.
 *
 * The output is then made in tiles, whose cells hold a literal or a link to an earlier byte. Each
 * round replaces every link by what it leads to, so a chain of n links is gone after log n rounds.
 */
#include "kernels/cuda/png/kernels.cuh"

#include "kernels/math/deflate/chunks.h"

namespace {

constexpr int THREADS = 1024;
constexpr int CELLS = GP_TILE_BYTES / THREADS;

struct workspace {
    gp_inflate_tables tables;
    union {
        gp_block_header header;
        int exits[THREADS]; /* or -1 for a chunk that stops */
        uint16_t cells[GP_TILE_BYTES];
    };
    int sums[THREADS / WARP];
    int position;           /* after the header */
    int last;               /* of the chunks that count */
    gp_inflate_chunk chunk; /* that one */
};

static_assert(sizeof(workspace) <= 64 << 10, "the most that every GPU has");

/* Every thread has the same values, but for its own sums. */
struct stream {
    gp_inflate_input in;
    uint8_t *out;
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

__device__ void fill_tables(workspace &shared) {
    gp_inflate_tables &tables = shared.tables;
    const gp_block_header &header = shared.header;
    for (int i = threadIdx.x; i < 1 << GP_SYMBOL_INDEX_BITS; i += THREADS)
        tables.symbols[i] = gp_table_entry(i, GP_SYMBOL_INDEX_BITS, &header.symbols, GP_OF_SYMBOLS);
    for (int i = threadIdx.x; i < 1 << GP_DISTANCE_INDEX_BITS; i += THREADS)
        tables.distances[i] =
            gp_table_entry(i, GP_DISTANCE_INDEX_BITS, &header.distances, GP_OF_DISTANCES);
    __syncthreads();
    if (threadIdx.x == 0)
        gp_table_add_subtables(tables.symbols, GP_SYMBOL_INDEX_BITS, &header.symbols,
                               GP_OF_SYMBOLS);
    if (threadIdx.x == WARP)
        gp_table_add_subtables(tables.distances, GP_DISTANCE_INDEX_BITS, &header.distances,
                               GP_OF_DISTANCES);
    __syncthreads();
}

/* Returns the thread's own tokens, which are none after the end of the block. The last chunk that
 * counts is in `shared` after the next barrier. */
__device__ gp_chunk_cursor find_tokens(workspace &shared, stream &s) {
    const int own = threadIdx.x;
    gp_inflate_input in = s.in;
    in.position += own * GP_INFLATE_CHUNK_BITS;
    const int64_t end = in.position + GP_INFLATE_CHUNK_BITS;
    gp_inflate_chunk chunk = {};
    bool stale = true;
    int last;
    do {
        if (stale)
            chunk = gp_chunk_walk(&shared.tables, in, end);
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
    return {in, 0, own <= last ? chunk.bytes : 0};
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
        for (int i = 0; i < CELLS; i++)
            targets[i] = cells[i] > GP_LINK ? gp_link_target(cells[i], i * THREADS + threadIdx.x,
                                                             shared.cells, s.out + first)
                                            : cells[i];
        __syncthreads();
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
    fill_tables(shared);
    for (bool ended = false; !ended;) {
        gp_chunk_cursor cursor = find_tokens(shared, s);
        int bytes;
        cursor.at = s.made + gp_sum_before<THREADS>(shared.sums, cursor.end, &bytes);
        cursor.end += cursor.at;
        const gp_inflate_chunk last = shared.chunk;
        s.in.position = last.exit;
        ended = last.stops;
        if (!last.valid || gp_inflate_overran(&s.in) || bytes > s.size - s.made || s.too_slow())
            return false;
        for (int done = 0; done < bytes; done += GP_TILE_BYTES) {
            if (!__syncthreads_and(
                    gp_chunk_fill(&shared.tables, &cursor, shared.cells, s.made + done)))
                return false;
            resolve_tile(shared, s, s.made + done, min(bytes - done, GP_TILE_BYTES));
        }
        s.made += bytes;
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
            valid &= gp_header_read(&shared.header, &s.in, false);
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

__global__ void __launch_bounds__(THREADS) inflate_kernel(gp_png *const files) {
    extern __shared__ uint32_t memory[];
    workspace &shared = *reinterpret_cast<workspace *>(memory);
    gp_png &file = files[blockIdx.x];
    stream s = {{file.copy, file.size, 0}, file.pixels, file.height * gp_png_filtered_bytes(&file)};
    const bool whole = inflate_blocks(shared, s);
    if (threadIdx.x < GP_PNG_PADDING)
        s.out[s.size + threadIdx.x] = 0;
    __syncthreads();
    const gp_adler_sums sums = gp_adler_of_block<THREADS>(shared.sums, s.sums);
    if (threadIdx.x == 0)
        file.decoded = whole && gp_adler_checksum(sums, s.size) == file.checksum;
}

} // namespace

int gp_png_inflate(const gp_cuda *cuda, gp_png *files, int count, gp_error *err) {
    return gp_cuda_launch(cuda, inflate_kernel, count, THREADS, sizeof(workspace), files, err);
}
