/* GP_STEP_BYTE_RESAMPLE on CUDA. A block makes a tile that is a warp wide. It runs the first pass
 * into shared memory, and the second from there.
 *
 * Both passes load whole words. Along x a thread makes a pixel, four taps at a time. Along y it
 * makes four neighbouring bytes. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/byte_filter.h"

namespace {

constexpr int THREADS = 256;
constexpr int WORD = sizeof(uint32_t);
constexpr int TALLEST_TILE = 32;
constexpr int GOOD_SHARED = 16 << 10;
constexpr int MOST_SHARED = 40 << 10;
constexpr int SPARE_BYTES = 32; /* The last taps of a row have no weight, but are loaded. */

struct byte_axis {
    const int *first;
    const int *weights; /* Along x they are [taps / 4][out][4], and along y [out][taps]. */
    int out, taps;
};

struct bytes_args {
    byte_axis x, y;
    const uint8_t *in; /* where row 0 of the first image would be */
    uint8_t *out;      /* likewise */
    int64_t in_pitch, out_pitch, in_image_bytes, out_image_bytes;
    int y_begin, y_end, columns, tile_height, shared_pitch;
    bool premultiplies, unpremultiplies;
};

GP_INLINE uint32_t byte_of(uint32_t word, int index) {
    return __byte_perm(word, 0, 0x4440 + index);
}

/* The word holds whole pixels. */
template <int Channels, bool Divides> GP_INLINE uint32_t apply_alpha(uint32_t word) {
    uint32_t result = 0;
#pragma unroll
    for (int i = 0; i < WORD; i++) {
        const uint32_t alpha = byte_of(word, i | (Channels - 1));
        const uint32_t colour = byte_of(word, i);
        result |= (i % Channels == Channels - 1 ? alpha
                   : Divides                    ? gp_unpremultiply_byte(colour, alpha)
                                                : gp_premultiply_byte(colour, alpha))
                  << (8 * i);
    }
    return result;
}

GP_INLINE int misalignment(const uint8_t *bytes) {
    return (int)(reinterpret_cast<uintptr_t>(bytes) % WORD);
}

template <int Count> GP_INLINE uint32_t pack(const int (&sums)[Count]) {
    uint32_t word = 0;
#pragma unroll
    for (int i = 0; i < Count; i++)
        word |= gp_byte_of_sum(sums[i]) << (8 * i);
    return word;
}

/* `window` is the first tap of output `o`. */
template <int Channels>
GP_INLINE uint32_t filter_across(const byte_axis &axis, int o, const uint8_t *window,
                                 bool premultiplies) {
    const int shift = misalignment(window);
    const uint32_t *words = reinterpret_cast<const uint32_t *>(window - shift);
    const int4 *weights = reinterpret_cast<const int4 *>(axis.weights) + o;
    int sums[Channels];
#pragma unroll
    for (int c = 0; c < Channels; c++)
        sums[c] = GP_HALF_LEVEL;
    uint32_t low = *words;
    for (int t = 0; t < axis.taps; t += QUAD, weights += axis.out) {
        const int4 four = __ldg(weights);
        const int weight[QUAD] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (int k = 0; k < Channels; k++) {
            const uint32_t high = *++words;
            uint32_t word = __funnelshift_r(low, high, 8 * shift);
            low = high;
            if (Channels % 2 == 0 && premultiplies)
                word = apply_alpha<Channels, false>(word);
#pragma unroll
            for (int i = 0; i < WORD; i++)
                sums[(k * WORD + i) % Channels] +=
                    weight[(k * WORD + i) / Channels] * (int)byte_of(word, i);
        }
    }
    return pack(sums);
}

template <int Channels, bool Aligned>
GP_INLINE uint32_t filter_down(const byte_axis &axis, int o, const uint8_t *window, int64_t pitch,
                               bool premultiplies) {
    const int *weights = axis.weights + (int64_t)o * axis.taps;
    int sums[WORD] = {GP_HALF_LEVEL, GP_HALF_LEVEL, GP_HALF_LEVEL, GP_HALF_LEVEL};
#pragma unroll 4
    for (int t = 0; t < axis.taps; t++, window += pitch) {
        const int shift = Aligned ? 0 : misalignment(window);
        const uint32_t *words = reinterpret_cast<const uint32_t *>(window - shift);
        uint32_t word = Aligned ? words[0] : __funnelshift_r(words[0], words[1], 8 * shift);
        if (Channels % 2 == 0 && premultiplies)
            word = apply_alpha<Channels, false>(word);
        const int weight = __ldg(weights + t);
#pragma unroll
        for (int i = 0; i < WORD; i++)
            sums[i] += weight * (int)byte_of(word, i);
    }
    return pack(sums);
}

GP_INLINE void store_bytes(uint8_t *out, uint32_t word, int count) {
    if (count >= WORD && misalignment(out) == 0) {
        *reinterpret_cast<uint32_t *>(out) = word;
        return;
    }
#pragma unroll
    for (int i = 0; i < WORD; i++) {
        if (i < count)
            out[i] = (uint8_t)(word >> (8 * i));
    }
}

template <int Channels>
GP_INLINE void store_result(const bytes_args &args, uint8_t *out, uint32_t word, int count) {
    if (Channels % 2 == 0 && args.unpremultiplies)
        word = apply_alpha<Channels, true>(word);
    store_bytes(out, word, count);
}

struct tile {
    const uint8_t *in; /* row 0 of its image */
    uint8_t *out;      /* its own first pixel */
    int left, top, width, height;
};

template <int Channels>
GP_INLINE void run_x_first(const bytes_args &args, const tile &t, uint8_t *shared) {
    constexpr int row_words = WARP * Channels / WORD;
    const int first_row = args.y.first[t.top];
    const int rows = args.y.first[t.top + t.height - 1] + args.y.taps - first_row;
    const int x = threadIdx.x % WARP;
    const int o = t.left + min(x, t.width - 1);
    const uint8_t *column = t.in + first_row * args.in_pitch + args.x.first[o] * Channels;
    for (int row = threadIdx.x / WARP; row < rows; row += THREADS / WARP)
        store_bytes(
            shared + (row * WARP + x) * Channels,
            filter_across<Channels>(args.x, o, column + row * args.in_pitch, args.premultiplies),
            Channels);
    __syncthreads();
    for (int i = threadIdx.x; i < t.height * row_words; i += THREADS) {
        const int y = i / row_words;
        const int at = i % row_words * WORD;
        const uint8_t *window =
            shared + (args.y.first[t.top + y] - first_row) * WARP * Channels + at;
        store_result<Channels>(
            args, t.out + y * args.out_pitch + at,
            filter_down<Channels, true>(args.y, t.top + y, window, WARP * Channels, false),
            t.width * Channels - at);
    }
}

template <int Channels>
GP_INLINE void run_y_first(const bytes_args &args, const tile &t, uint8_t *shared) {
    const int first_pixel = args.x.first[t.left];
    const int pixels = args.x.first[t.left + t.width - 1] + args.x.taps - first_pixel;
    const int row_words = (pixels * Channels + WORD - 1) / WORD;
    for (int i = threadIdx.x; i < t.height * row_words; i += THREADS) {
        const int y = i / row_words;
        const int at = i % row_words * WORD;
        const uint8_t *window =
            t.in + args.y.first[t.top + y] * args.in_pitch + first_pixel * Channels + at;
        *reinterpret_cast<uint32_t *>(shared + y * args.shared_pitch + at) =
            filter_down<Channels, false>(args.y, t.top + y, window, args.in_pitch,
                                         args.premultiplies);
    }
    __syncthreads();
    const int x = threadIdx.x % WARP;
    for (int y = threadIdx.x / WARP; x < t.width && y < t.height; y += THREADS / WARP) {
        const uint8_t *window =
            shared + y * args.shared_pitch + (args.x.first[t.left + x] - first_pixel) * Channels;
        store_result<Channels>(args, t.out + y * args.out_pitch + x * Channels,
                               filter_across<Channels>(args.x, t.left + x, window, false),
                               Channels);
    }
}

template <int Channels, bool YFirst>
__global__ void __launch_bounds__(THREADS) bytes_kernel(const __grid_constant__ bytes_args args) {
    extern __shared__ uint32_t between[];
    const int left = (int)(blockIdx.x % args.columns) * WARP;
    const int top = args.y_begin + (int)(blockIdx.x / args.columns) * args.tile_height;
    const tile t = {args.in + blockIdx.y * args.in_image_bytes,
                    args.out + blockIdx.y * args.out_image_bytes + top * args.out_pitch +
                        left * Channels,
                    left,
                    top,
                    min(WARP, args.x.out - left),
                    min(args.tile_height, args.y_end - top)};
    if constexpr (YFirst)
        run_y_first<Channels>(args, t, reinterpret_cast<uint8_t *>(between));
    else
        run_x_first<Channels>(args, t, reinterpret_cast<uint8_t *>(between));
}

struct bytes_state {
    gp_tables tables;
    bytes_args args;
    int shared_bytes;
};

/* Both axes' tables go in one upload, since a folder of mixed sizes plans for nearly every file. */
int upload_axes(bytes_state *state, const gp_resample &plan, gp_error *err) {
    const gp_axis &x = plan.x;
    const gp_axis &y = plan.y;
    const int64_t y_weights = gp_round_up(x.taps, QUAD) * x.out;
    const int64_t x_first = y_weights + y.taps * y.out;
    const int64_t y_first = x_first + x.out;
    const gp_host_table<int> table(y_first + y.out);
    if (!table.items)
        return GP_FAIL_MEMORY(err);
    for (int64_t o = 0; o < x.out; o++) {
        table[x_first + o] = (int)x.first[o];
        for (int64_t t = 0; t < x.taps; t++)
            table[(t / QUAD * x.out + o) * QUAD + t % QUAD] = x.byte_weights[o * x.taps + t];
    }
    memcpy(&table[y_weights], y.byte_weights, y.taps * y.out * sizeof(int));
    for (int64_t o = 0; o < y.out; o++)
        table[y_first + o] = (int)y.first[o];
    int *copy;
    const int rc = gp_tables_add(&state->tables, &copy, table.items, y_first + y.out, err);
    state->args.x = {copy + x_first, copy, (int)x.out, (int)x.taps};
    state->args.y = {copy + y_first, copy + y_weights, (int)y.out, (int)y.taps};
    return rc;
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    bytes_state *state = gp_cuda_new_state<bytes_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_resample &plan = step->byte_resample.base;
    bytes_args &args = state->args;
    args.in_pitch = plan.x.in * plan.inner;
    args.out_pitch = step->row_samples;
    args.in_image_bytes = args.in_pitch * plan.y.in;
    args.out_image_bytes = args.out_pitch * plan.y.out;
    args.columns = (int)gp_ceil_div(plan.x.out, WARP);
    args.premultiplies = step->byte_resample.premultiplies;
    args.unpremultiplies = step->byte_resample.unpremultiplies;
    args.shared_pitch =
        (int)gp_round_up((plan.y_first ? gp_axis_widest(&plan.x, WARP) : WARP) * plan.inner, WORD);
    /* Tiles repeat the x pass where their windows overlap, so wide windows get more room. */
    const int64_t room =
        gp_clamp(plan.y_first ? 0 : 4 * plan.y.taps * args.shared_pitch, GOOD_SHARED, MOST_SHARED);
    for (args.tile_height = TALLEST_TILE;; args.tile_height /= 2) {
        const int64_t rows =
            plan.y_first ? args.tile_height : gp_axis_widest(&plan.y, args.tile_height);
        state->shared_bytes = (int)rows * args.shared_pitch + SPARE_BYTES;
        if (state->shared_bytes <= room || args.tile_height == 1)
            return upload_axes(state, plan, err);
    }
}

template <bool YFirst> auto kernel_for(int64_t channels) {
    return channels == 1   ? bytes_kernel<1, YFirst>
           : channels == 2 ? bytes_kernel<2, YFirst>
           : channels == 3 ? bytes_kernel<3, YFirst>
                           : bytes_kernel<4, YFirst>;
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    const bytes_state *state = static_cast<bytes_state *>(opaque);
    const gp_resample &plan = step->byte_resample.base;
    const auto kernel = plan.y_first ? kernel_for<true>(plan.inner) : kernel_for<false>(plan.inner);
    int rc = GP_OK;
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK;) {
        gp_range rows = {row, gp_min(work->rows.end, row + MAX_GRID * plan.y.out)};
        const gp_block block = gp_take_block(plan.y.out, &rows);
        bytes_args args = state->args;
        args.in = static_cast<const uint8_t *>(
            gp_work_input(work, step, block.images.begin * args.in_image_bytes));
        args.out =
            static_cast<uint8_t *>(gp_work_output(work, step, block.images.begin * plan.y.out));
        args.y_begin = (int)block.y.begin;
        args.y_end = (int)block.y.end;
        const dim3 grid(
            (unsigned)(args.columns * gp_ceil_div(gp_length(block.y), args.tile_height)),
            (unsigned)gp_length(block.images));
        rc = gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), kernel, grid, THREADS,
                            state->shared_bytes, args, err);
        row = rows.begin;
    }
    return rc;
}

} // namespace

const gp_kernel gp_byte_resample_cuda = {prepare, run, gp_cuda_free_state};
