/* Packing PNG, with the arithmetic of kernels/math/deflate/.
 *
 * filter_kernel makes each band's bytes and their checksum. In candidate_kernel a thread block
 * gives each position of one segment its candidate, from a hash table of its own. In parse_kernel a
 * warp turns those into tokens. In plan_kernel a thread block makes the codes of one Deflate block.
 * All three are done first for each band's trials, which choose its search. place_kernel then finds
 * where each block starts, and code_kernel writes the bits. */
#include "kernels/cuda/png/kernels.cuh"

#include "kernels/math/deflate/tokens.h"

namespace {

constexpr int THREADS = GP_LITLEN_SYMBOLS; /* one for each symbol to rank */
constexpr int TABLE_BYTES = sizeof(int) << GP_HASH_BITS;
static_assert(TABLE_BYTES <= GP_LEAST_SHARED);
constexpr int MOST_SEGMENTS = GP_LARGEST_BAND / GP_SEGMENT_BYTES + 1;
constexpr int TRIALS = (int)GP_SEARCHES * GP_EXCERPTS;
constexpr int FEWEST_SEGMENTS = (GP_BLOCK_TOKENS - 1) / GP_SEGMENT_BYTES + 1; /* of a full block */

/* Zeroed before the first kernel. */
struct band_state {
    int plain_sum, weighted_sum;
    int trial_bits[GP_SEARCHES];
    int counts[MOST_SEGMENTS]; /* of the tokens of each trial's excerpt, and then of each segment */
    int blocks;
};

struct block_state {
    gp_deflate_block plan;
    int first_segment, end_segment;
    int position; /* in the band's bits */
};

struct pack_args {
    gp_png_encoding encoding;
    int band_count;
    int segments, blocks; /* for which each band has room */
    band_state *band_states;
    block_state *block_states;
    uint8_t *bytes;
    uint16_t *tokens;
};

/* What a thread knows of the band that it works on. */
struct band_view {
    const gp_png_picture *picture;
    gp_band band;
    int first_row;
    bool last;
    band_state *state;
    block_state *blocks;
    uint16_t *tokens;

    __device__ band_view(const pack_args &args, int index) : picture(args.encoding.pictures) {
        while (picture + 1 < args.encoding.pictures + args.encoding.count &&
               picture[1].first_band <= index)
            picture++;
        const int row_bytes = 1 + picture->pitch;
        const int height = gp_band_height(row_bytes);
        const int64_t room = args.segments * GP_SEGMENT_BYTES;
        first_row = (index - picture->first_band) * height;
        last = first_row + height >= picture->height;
        band = gp_band_of(args.bytes + index * (room + GP_BAND_PADDING),
                          min(height, picture->height - first_row) * row_bytes,
                          picture->pixel_bytes, row_bytes, true);
        state = args.band_states + index;
        blocks = args.block_states + index * args.blocks;
        tokens = args.tokens + index * room;
    }

    /* Of a segment, or of the band's end. */
    __device__ int start(int segment) const {
        return min(segment * GP_SEGMENT_BYTES, band.size);
    }
};

__global__ void __launch_bounds__(THREADS) filter_kernel(const __grid_constant__ pack_args args) {
    __shared__ int sums[THREADS / WARP];
    const band_view view(args, blockIdx.y);
    const gp_png_picture picture = *view.picture;
    uint8_t *out = const_cast<uint8_t *>(view.band.bytes);
    gp_adler_sums own = {};
    for (int i = view.start(blockIdx.x) + threadIdx.x; i < view.start(blockIdx.x + 1);
         i += THREADS) {
        const uint8_t byte = gp_filtered_byte(&picture, view.first_row + i / (1 + picture.pitch),
                                              i % (1 + picture.pitch));
        out[i] = byte;
        gp_adler_add(&own, byte, view.band.size - i);
    }
    if (blockIdx.x == 0 && threadIdx.x < GP_BAND_PADDING)
        out[view.band.size + threadIdx.x] = 0;
    const gp_adler_sums all = gp_adler_of_block<THREADS>(sums, own);
    if (threadIdx.x == 0) {
        atomicAdd(&view.state->plain_sum, (int)(all.plain % GP_ADLER_MODULUS));
        atomicAdd(&view.state->weighted_sum, (int)(all.weighted % GP_ADLER_MODULUS));
    }
}

GP_MATH int trial_bits(void *state, int kind) {
    return static_cast<band_state *>(state)->trial_bits[kind];
}

/* A segment, or the end of a trial's excerpt. It is empty if the band has no such one. */
struct stretch {
    gp_band band;
    gp_search search;
    int begin, end;
    uint16_t *tokens; /* Before those, it holds the distance to each position's candidate. */
};

template <bool TRIAL> __device__ stretch stretch_of(const band_view &view, int number) {
    if (!TRIAL)
        return {view.band, gp_choose_search(&view.band, trial_bits, view.state), view.start(number),
                view.start(number + 1), view.tokens + number * GP_SEGMENT_BYTES};
    if (!gp_band_has_trials(&view.band))
        return {};
    return {gp_excerpt_of(&view.band, number % GP_EXCERPTS),
            gp_search_of(&view.band, number / GP_EXCERPTS), GP_EXCERPT_BYTES - GP_TRIED_BYTES,
            GP_EXCERPT_BYTES, view.tokens + number * GP_TRIED_BYTES};
}

__device__ int slot_of(const stretch &s, int position) {
    return (int)(gp_key_hash(s.band.bytes + position, s.search.key) >> (64 - GP_HASH_BITS));
}

/* The active lanes that have this one's slot. Where the slots differ, __match_any_sync is slower.
 */
__device__ unsigned lanes_alike(int slot, bool active) {
    unsigned alike = __ballot_sync(WHOLE_WARP, active);
#pragma unroll
    for (int bit = 0; bit < GP_HASH_BITS; bit++)
        alike &= __ballot_sync(WHOLE_WARP, slot >> bit & 1) ^ ((slot >> bit & 1) - 1);
    return alike;
}

/* The window is entered in any order. Within the segment, the warps take turns at the table. */
template <bool TRIAL>
__global__ void __launch_bounds__(THREADS)
    candidate_kernel(const __grid_constant__ pack_args args) {
    extern __shared__ int latest[];
    const stretch s = stretch_of<TRIAL>(band_view(args, blockIdx.y), blockIdx.x);
    if (s.begin == s.end)
        return;
    const int step = s.search.step;
    const int lane = threadIdx.x % WARP;
    for (int i = threadIdx.x; i < 1 << GP_HASH_BITS; i += THREADS)
        latest[i] = -GP_DEFLATE_WINDOW - 1;
    __syncthreads();
#pragma unroll 4
    for (int back = (threadIdx.x + 1) * step; back <= min(s.begin, GP_DEFLATE_WINDOW);
         back += THREADS * step)
        atomicMax(&latest[slot_of(s, s.begin - back)], s.begin - back);
    __syncthreads();
    for (int first = s.begin; first < s.end; first += THREADS * step) {
        const int position = first + threadIdx.x * step;
        const bool active = position < s.end;
        const int slot = active ? slot_of(s, position) : 0;
        const unsigned alike = lanes_alike(slot, active);
        int candidate = 0;
        for (int turn = 0; turn < THREADS / WARP; turn++) {
            if (threadIdx.x / WARP == turn) {
                candidate = latest[slot];
                __syncwarp();
                if (alike >> lane == 1)
                    latest[slot] = position;
            }
            __syncthreads();
        }
        const unsigned earlier = alike & ((1U << lane) - 1);
        const int distance =
            earlier ? (lane - gp_highest_bit(earlier)) * step : position - candidate;
        if (active)
            s.tokens[position - s.begin] = (uint16_t)(distance <= GP_DEFLATE_WINDOW ? distance : 0);
    }
}

__device__ int add_literals(uint16_t *tokens, const uint8_t *bytes, int count) {
    for (int i = threadIdx.x; i < count; i += WARP)
        tokens[i] = bytes[i];
    return count;
}

/* Each lane finds the match at a position of its own, and the warp then takes those that no earlier
 * one covers. There are never more tokens than bytes, so they replace only candidates that have
 * been passed. */
template <bool TRIAL>
__global__ void __launch_bounds__(WARP) parse_kernel(const __grid_constant__ pack_args args) {
    const band_view view(args, blockIdx.y);
    const stretch s = stretch_of<TRIAL>(view, blockIdx.x);
    const int step = s.search.step;
    int count = 0;
    int done = s.begin;
    for (int first = s.begin; first < s.end; first = max(first + WARP * step, done / step * step)) {
        const int own = first + threadIdx.x * step;
        const int distance = own >= done && own < s.end ? s.tokens[own - s.begin] : 0;
        gp_match found = {};
        if (distance)
            found = gp_choose_match(gp_match_length, &s.band, s.search, own, s.end, distance);
        while (const unsigned lanes = __ballot_sync(WHOLE_WARP, found.length && own >= done)) {
            const int lane = gp_lowest_bit(lanes);
            const int position = first + lane * step;
            gp_match match = {__shfl_sync(WHOLE_WARP, found.length, lane),
                              __shfl_sync(WHOLE_WARP, found.distance, lane)};
            const int back =
                gp_match_backwards(&s.band, s.search, position, match, position - done);
            count += add_literals(s.tokens + count, s.band.bytes + done, position - done - back);
            done = position + match.length;
            match.length += back;
            if (threadIdx.x == 0)
                gp_put_match(s.tokens + count, match);
            count += GP_MATCH_TOKENS;
        }
    }
    count += add_literals(s.tokens + count, s.band.bytes + done, s.end - done);
    if (threadIdx.x == 0)
        view.state->counts[blockIdx.x] = count;
}

struct plan_workspace {
    uint32_t counts[GP_NO_SYMBOL + 1];
    int extra_bits;
    gp_huffman_work work;
    gp_deflate_block block;
};

/* Plans one block of `size` bytes from the band's runs of tokens, which lie `pitch` apart. Thread 0
 * then has the plan. */
__device__ void plan(plan_workspace &shared, const band_view &view, int first, int end, int pitch,
                     int size) {
    const int own = threadIdx.x;
    for (int i = own; i <= GP_NO_SYMBOL; i += THREADS)
        shared.counts[i] = i == GP_END_OF_BLOCK;
    if (own == 0)
        shared.extra_bits = 0;
    __syncthreads();
    int extra_bits = 0;
    for (int run = first; run < end; run++) {
        const int count = view.state->counts[run];
#pragma unroll 4
        for (int i = own; i < count; i += THREADS) {
            const gp_deflate_symbol meant = gp_token_symbol(view.tokens[run * pitch + i]);
            extra_bits += meant.extra.count;
            if (meant.symbol != GP_NO_SYMBOL)
                atomicAdd(&shared.counts[meant.symbol], 1);
        }
    }
    atomicAdd(&shared.extra_bits, extra_bits);
    __syncthreads();

    /* A block has its end and at least one more symbol, so none need fill up. */
    const uint32_t key = gp_rank_key(shared.counts, own);
    int rank = 0;
    for (int i = 0; i < GP_LITLEN_SYMBOLS; i++)
        rank += shared.counts[i] && gp_rank_key(shared.counts, i) < key;
    if (shared.counts[own])
        shared.work.ranked[rank] = key;
    const int used = __syncthreads_count(shared.counts[own]);
    if (own == 0) {
        shared.work.used = used;
        gp_plan_block(&shared.block, &shared.work, shared.counts, shared.extra_bits, size);
    }
}

__global__ void __launch_bounds__(THREADS)
    plan_trial_kernel(const __grid_constant__ pack_args args) {
    __shared__ plan_workspace shared;
    const band_view view(args, blockIdx.y);
    if (!gp_band_has_trials(&view.band))
        return;
    plan(shared, view, blockIdx.x * GP_EXCERPTS, (blockIdx.x + 1) * GP_EXCERPTS, GP_TRIED_BYTES,
         GP_TRIAL_BYTES);
    if (threadIdx.x == 0)
        view.state->trial_bits[blockIdx.x] = shared.block.bits;
}

__global__ void __launch_bounds__(THREADS) plan_kernel(const __grid_constant__ pack_args args) {
    __shared__ plan_workspace shared;
    const band_view view(args, blockIdx.y);
    int first = 0;
    int end = 0;
    for (int block = 0; block <= blockIdx.x; block++) {
        first = end;
        for (int tokens = 0; tokens < GP_BLOCK_TOKENS && view.start(end) < view.band.size;)
            tokens += view.state->counts[end++];
    }
    if (first == end)
        return;
    plan(shared, view, first, end, GP_SEGMENT_BYTES, view.start(end) - view.start(first));
    __syncthreads();
    block_state &out = view.blocks[blockIdx.x];
    const gp_deflate_block &block = shared.block;
    for (int i = threadIdx.x; i < GP_BLOCK_SYMBOLS; i += THREADS)
        out.plan.lengths[i] = block.lengths[i];
    for (int i = threadIdx.x; i < block.header_count; i += THREADS)
        out.plan.header[i] = block.header[i];
    if (threadIdx.x > 0)
        return;
    out.plan.type = block.type;
    out.plan.bits = block.bits;
    out.plan.header_count = block.header_count;
    out.first_segment = first;
    out.end_segment = end;
    if (view.start(end) == view.band.size)
        view.state->blocks = blockIdx.x + 1;
}

/* Into words that are 0 there. */
__device__ void put_bits(uint32_t *words, int position, uint64_t value) {
    const int shift = position % 32;
    const uint32_t parts[] = {(uint32_t)(value << shift), (uint32_t)(value << shift >> 32),
                              (uint32_t)(value >> 32 >> (32 - shift))};
#pragma unroll
    for (int i = 0; i < 3; i++) {
        if (parts[i])
            atomicOr(words + position / 32 + i, parts[i]);
    }
}

/* Where the bytes of a stored block that starts at this bit begin. Its size comes just before. */
__device__ int stored_start(int position) {
    return (position + 3 + 7) / 8 * 8 + 32;
}

__device__ void put_stored_size(uint32_t *words, int position, uint32_t size) {
    put_bits(words, stored_start(position) - 32, size | ~size << 16);
}

__global__ void __launch_bounds__(WARP) place_kernel(const __grid_constant__ pack_args args) {
    const int index = blockIdx.x * WARP + threadIdx.x;
    if (index >= args.band_count)
        return;
    const band_view view(args, index);
    int position = 0;
    for (block_state *block = view.blocks; block < view.blocks + view.state->blocks; block++) {
        const int size = view.start(block->end_segment) - view.start(block->first_segment);
        block->position = position;
        position = block->plan.type == GP_BLOCK_STORED ? stored_start(position) + 8 * size
                                                       : position + block->plan.bits;
    }
    const bool fills_byte = position % 8 && !view.last;
    const uint32_t size = ((fills_byte ? stored_start(position) : position) + 7) / 8;
    const uint32_t first_word = atomicAdd(args.encoding.words_used, (size + 3) / 4);
    if (fills_byte)
        put_stored_size(args.encoding.words + first_word, position, 0);
    const gp_adler_sums sums = {(uint64_t)view.state->plain_sum,
                                (uint64_t)view.state->weighted_sum};
    args.encoding.bands[index] = {first_word, size, gp_adler_checksum(sums, view.band.size)};
}

struct code_workspace {
    gp_bits codes[GP_NO_SYMBOL + 1];
    gp_bits table[GP_TOKEN_KINDS];
    int sums[THREADS / WARP];
};

/* Writes each thread's bits in turn, and returns the position after them all. */
__device__ int put_in_turn(code_workspace &shared, uint32_t *words, int position, uint64_t value,
                           int count) {
    int total;
    put_bits(words, position + gp_sum_before<THREADS>(shared.sums, count, &total), value);
    __syncthreads();
    return position + total;
}

__device__ void put_coded(const band_view &view, const block_state &block, uint32_t *words) {
    constexpr int GROUP = 4; /* tokens for a thread, whose bits fit a word */
    __shared__ code_workspace shared;
    const gp_deflate_block &plan = block.plan;
    const int own = threadIdx.x;
    if (own == 0)
        gp_canonical_codes(plan.lengths, GP_LITLEN_SYMBOLS, shared.codes);
    if (own == WARP) {
        gp_canonical_codes(plan.lengths + GP_LITLEN_SYMBOLS, GP_DISTANCE_SYMBOLS,
                           shared.codes + GP_LITLEN_SYMBOLS);
        shared.codes[GP_NO_SYMBOL] = {};
    }
    __syncthreads();
    for (int token = own; token < GP_TOKEN_KINDS; token += THREADS)
        shared.table[token] = gp_token_code(shared.codes, token);
    __syncthreads();

    int position = block.position + 3;
    for (int first = 0; plan.type == GP_BLOCK_DYNAMIC && first < plan.header_count;
         first += THREADS) {
        const gp_bits field =
            first + own < plan.header_count ? plan.header[first + own] : gp_bits{};
        position = put_in_turn(shared, words, position, field.value, field.count);
    }
    for (int segment = block.first_segment; segment < block.end_segment; segment++) {
        const uint16_t *tokens = view.tokens + segment * GP_SEGMENT_BYTES;
        const int end = view.state->counts[segment];
        for (int first = 0; first < end; first += THREADS * GROUP) {
            uint64_t value = 0;
            int count = 0;
#pragma unroll
            for (int i = 0; i < GROUP; i++) {
                const int index = first + own * GROUP + i;
                const gp_bits code = shared.table[index < end ? tokens[index] : GP_EMPTY_TOKEN];
                value |= (uint64_t)code.value << count;
                count += code.count;
            }
            position = put_in_turn(shared, words, position, value, count);
        }
    }
    if (own == 0)
        put_bits(words, position, shared.codes[GP_END_OF_BLOCK].value);
}

__global__ void __launch_bounds__(THREADS) code_kernel(const __grid_constant__ pack_args args) {
    const band_view view(args, blockIdx.y);
    if (blockIdx.x >= view.state->blocks)
        return;
    const block_state &block = view.blocks[blockIdx.x];
    uint32_t *words = args.encoding.words + args.encoding.bands[blockIdx.y].first_word;
    const bool last = view.last && blockIdx.x == view.state->blocks - 1;
    if (threadIdx.x == 0)
        put_bits(words, block.position, last | block.plan.type << 1);
    if (block.plan.type != GP_BLOCK_STORED)
        return put_coded(view, block, words);
    const int first = view.start(block.first_segment);
    const int size = view.start(block.end_segment) - first;
    if (threadIdx.x == 0)
        put_stored_size(words, block.position, size);
    for (int i = 4 * threadIdx.x; i < size; i += 4 * THREADS)
        put_bits(words, stored_start(block.position) + 8 * i,
                 gp_low_bits(gp_load_word(view.band.bytes + first + i), 8 * min(size - i, 4)));
}

/* Points the arguments into the device's scratch memory, and zeroes what must be. */
int prepare(gp_cuda *cuda, pack_args &args, gp_error *err) {
    const gp_png_encoding &encoding = args.encoding;
    for (const gp_png_picture *picture = encoding.pictures;
         picture < encoding.pictures + encoding.count; picture++) {
        const int64_t row_bytes = 1 + picture->pitch;
        const int64_t bytes = gp_min(gp_band_height(row_bytes), picture->height) * row_bytes;
        args.segments = (int)gp_max(args.segments, gp_ceil_div(bytes, GP_SEGMENT_BYTES));
        args.band_count += gp_png_band_count(picture);
    }
    args.blocks = (int)gp_ceil_div(args.segments, FEWEST_SEGMENTS);
    const int64_t bands = args.band_count;
    const int64_t room = args.segments * GP_SEGMENT_BYTES;
    const int64_t bytes =
        bands * (room * (int64_t)sizeof(uint16_t) + room + GP_BAND_PADDING +
                 (int64_t)(sizeof(band_state) + args.blocks * sizeof(block_state)));
    const int rc = gp_cuda_reserve(&cuda->scratch[2], gp_buffer_roomy(bytes), err);
    if (rc < 0)
        return rc;
    args.tokens = static_cast<uint16_t *>(cuda->scratch[2].data);
    args.bytes = reinterpret_cast<uint8_t *>(args.tokens + bands * room);
    args.band_states =
        reinterpret_cast<band_state *>(args.bytes + bands * (room + GP_BAND_PADDING));
    args.block_states = reinterpret_cast<block_state *>(args.band_states + bands);
    const int64_t words = encoding.words + encoding.room - encoding.words_used;
    const int cleared = gp_cuda_clear(cuda, args.band_states, bands * sizeof(band_state), err);
    return cleared < 0 ? cleared
                       : gp_cuda_clear(cuda, encoding.words_used, words * sizeof(uint32_t), err);
}

} // namespace

int gp_png_pack(gp_device *device, const gp_png_encoding *encoding, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    pack_args args = {*encoding};
    int rc = prepare(cuda, args, err);
    const int bands = args.band_count;
    const struct {
        void (*kernel)(pack_args);
        dim3 grid;
        int threads, shared_bytes;
    } launches[] = {{filter_kernel, dim3(args.segments, bands), THREADS},
                    {candidate_kernel<true>, dim3(TRIALS, bands), THREADS, TABLE_BYTES},
                    {parse_kernel<true>, dim3(TRIALS, bands), WARP},
                    {plan_trial_kernel, dim3(GP_SEARCHES, bands), THREADS},
                    {candidate_kernel<false>, dim3(args.segments, bands), THREADS, TABLE_BYTES},
                    {parse_kernel<false>, dim3(args.segments, bands), WARP},
                    {plan_kernel, dim3(args.blocks, bands), THREADS},
                    {place_kernel, dim3((unsigned)gp_ceil_div(bands, WARP)), WARP},
                    {code_kernel, dim3(args.blocks, bands), THREADS}};
    for (const auto &launch : launches) {
        if (rc == GP_OK)
            rc = gp_cuda_launch(cuda, launch.kernel, launch.grid, launch.threads,
                                launch.shared_bytes, args, err);
    }
    return rc;
}
