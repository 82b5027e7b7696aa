/* Both passes in one kernel, x first.
 *
 * Each warp makes a tile of the output by itself. It copies the raw input under the tile to shared
 * memory, then walks down: a thread keeps its columns' x weights and the last few filtered rows in
 * registers, and stores whole 32-bit words at any alignment. */
#ifndef GP_KERNELS_CUDA_RESAMPLE_GROW_KERNEL_CUH
#define GP_KERNELS_CUDA_RESAMPLE_GROW_KERNEL_CUH

#include "kernels/cuda/common/native.cuh"
#include "kernels/cuda/resample/resample.cuh"
#include "kernels/math/colour.h"

#include <cuda_pipeline.h>

constexpr int GROW_WARPS = 4;
constexpr int GROW_MAX_TAPS = 6;    /* lanczos3 */
constexpr int GROW_MAX_BAND = WARP; /* each lane holds one row's y weights */
constexpr int GROW_COPY_BYTES = 16;

/* A thread's samples in a row; longer filters leave fewer registers for them. */
constexpr __host__ __device__ int grow_samples(int taps) {
    return taps <= 2 ? 8 : 4;
}

/* The input under a strip of tiles, in bytes from the start of a row. */
struct alignas(8) grow_strip {
    int begin, bytes;
};

struct grow_args : gp_frame_args {
    int out_samples, pixel_bytes;
    int y_taps, band_rows, bands, strips;
    uint32_t tiles;

    /* The pitch equals in_row_bytes modulo GROW_COPY_BYTES, so that aligned pieces of every row
     * land on aligned places. */
    int shared_pitch, warp_shared_bytes;

    grow_strip *strip_table;
    int *x_offsets;   /* of each output sample's first tap, in bytes */
    float *x_weights; /* [taps][out_samples] */
    int *y_first;
    float *y_weights; /* [rows][taps] */

    bool has_gain;
    gp_gain gain;
};

/* `shifted` is for output rows that do not start on a word. */
enum class grow_mode { aligned, shifted, rgba };

/* Copies the aligned pieces that cover each row; `shared` is as far off alignment as `in`. */
GP_INLINE void grow_stage(const grow_args &args, char *shared, const char *in, int rows,
                          int bytes) {
    constexpr int lanes_per_row = 8;
    const int lane = threadIdx.x % WARP;
#pragma unroll 1
    for (int r = lane / lanes_per_row; r < rows; r += WARP / lanes_per_row) {
        const char *row = in + (uint64_t)r * args.in_row_bytes;
#pragma unroll 1
        for (int at =
                 lane % lanes_per_row * GROW_COPY_BYTES - (int)((uintptr_t)row % GROW_COPY_BYTES);
             at < bytes; at += lanes_per_row * GROW_COPY_BYTES)
            __pipeline_memcpy_async(shared + r * args.shared_pitch + at, row + at, GROW_COPY_BYTES);
    }
    __pipeline_commit();
}

/* A thread's columns. */
template <gp_dtype In, int Taps, int Samples, bool Rgba> struct grow_columns {
    int offsets[Samples]; /* of the first tap in staged row 0 */
    float weights[Taps][Samples];
    float window[Taps][Samples];

    /* Filters a staged row along x into the end of the window. */
    __device__ __forceinline__ void push(const char *row, int pixel_bytes) {
#pragma unroll
        for (int i = 0; i < Samples; i++) {
#pragma unroll
            for (int t = 0; t < Taps - 1; t++)
                window[t][i] = window[t + 1][i];
            window[Taps - 1][i] = 0.0F;
        }
#pragma unroll
        for (int t = 0; t < Taps; t++, row += pixel_bytes) {
#pragma unroll
            for (int i = 0; i < Samples; i++) {
                const int lead = Rgba ? i / 4 * 4 : i; /* a pixel's channels share their taps */
                float sample = gp_load_widened<In>(row + offsets[lead] + (i - lead));
                if (Rgba && i % 4 != 3)
                    sample *= gp_integer_value(gp_load_widened<In>(row + offsets[lead] + 3));
                window[Taps - 1][i] =
                    gp_native_tap<In>(weights[t][lead], sample, window[Taps - 1][i]);
            }
        }
    }

    __device__ __forceinline__ void mix(const float (&y_weights)[Taps], float *values) const {
#pragma unroll
        for (int i = Samples - 1; i >= 0; i--) {
            values[i] = 0.0F;
#pragma unroll
            for (int t = 0; t < Taps; t++)
                values[i] = gp_native_tap<In>(y_weights[t], window[t][i], values[i]);
            if (Rgba && i % 4 != 3)
                values[i] = gp_unpremultiply(values[i], values[i | 3]);
        }
    }
};

/* Stores a thread's words of a tile's row, a warp's width apart. `room` is the bytes from its first
 * word to the tile's end. If `Shifted`, each word borrows bytes from the lane before to become
 * aligned, and words that are not whole are left out. */
template <gp_dtype Out, int Words, bool Shifted>
GP_INLINE void grow_store(char *address, int room, const float *values) {
    const int lane = threadIdx.x % WARP;
    const int skew = Shifted ? (int)((uintptr_t)address % 4) : 0;
    uint32_t previous = 0;
#pragma unroll
    for (int w = 0; w < Words; w++) {
        const uint32_t own = gp_pack<Out>(values + w * 4 / gp_size_of<Out>);
        uint32_t word = own;
        if (Shifted) {
            const uint32_t passed = lane == WARP - 1 ? previous : own;
            word = __funnelshift_l(__shfl_sync(WHOLE_WARP, passed, lane + WARP - 1), own, skew * 8);
            previous = own;
        }
        if (room + skew >= w * WARP * 4 + 4 && (w > 0 || lane > 0 || skew == 0))
            reinterpret_cast<uint32_t *>(address - skew)[w * WARP] = word;
    }
}

template <gp_dtype In, gp_dtype Out, int Taps, grow_mode Mode>
__global__
__launch_bounds__(GROW_WARPS *WARP) void grow_kernel(const __grid_constant__ grow_args args) {
    constexpr int size = gp_size_of<Out>;
    constexpr int per_word = 4 / size;
    constexpr int in_words = grow_samples(Taps);
    /* When shifted, a few lanes make one more sample each, to fill in the two ends of the tile. */
    constexpr bool shifted = Mode == grow_mode::shifted;
    constexpr int end_samples = per_word - 1;
    constexpr int samples = in_words + shifted;
    extern __shared__ uint4 grow_shared[];
    char *const shared = reinterpret_cast<char *>(grow_shared);
    const int lane = threadIdx.x % WARP;
    const int warp = __shfl_sync(WHOLE_WARP, threadIdx.x / WARP, 0); /* known to be uniform */
    const uint32_t tile = blockIdx.x * GROW_WARPS + warp;
    if (tile >= args.tiles)
        return;
    const int strip = tile % args.strips;
    const int y_begin = args.y_begin + tile / args.strips % args.bands * args.band_rows;
    const int height = min(args.band_rows, args.y_end - y_begin);
    const int64_t image = tile / args.strips / args.bands;

    const int own_y = y_begin + min(lane, height - 1);
    const int own_first = args.y_first[own_y];
    const grow_strip span = args.strip_table[strip];
    const int top = __shfl_sync(WHOLE_WARP, own_first, 0);
    const int last_first = __shfl_sync(WHOLE_WARP, own_first, WARP - 1) - top;
    const char *in =
        args.in + image * args.in_image_bytes + (uint64_t)top * args.in_row_bytes + span.begin;
    const int staged = warp * args.warp_shared_bytes + (int)((uintptr_t)in % GROW_COPY_BYTES);
    grow_stage(args, shared + staged, in, last_first + args.y_taps, span.bytes);

    float own_weights[Taps];
#pragma unroll
    for (int t = 0; t < Taps; t++)
        own_weights[t] = args.y_weights[own_y * Taps + t];
    const int x_begin = strip * WARP * in_words;
    const int width = min(WARP * in_words, args.out_samples - x_begin);
    const int own_end =
        min(max(lane < end_samples ? lane : width - 2 * end_samples + lane, 0), width - 1);
    grow_columns<In, Taps, samples, Mode == grow_mode::rgba> mine = {};
#pragma unroll
    for (int i = 0; i < samples; i++) {
        const int x =
            i == in_words ? own_end : (i / per_word * WARP + lane) * per_word + i % per_word;
        const int sample = x_begin + min(x, width - (Mode == grow_mode::rgba ? 4 : 1));
        mine.offsets[i] = staged + args.x_offsets[sample] - span.begin;
#pragma unroll
        for (int t = 0; t < Taps; t++)
            mine.weights[t][i] = args.x_weights[t * args.out_samples + sample];
    }
    char *out = args.out + image * args.out_image_bytes + (int64_t)y_begin * args.out_row_bytes +
                x_begin * size + lane * 4;
    const int own_last = lane < height ? own_first - top + Taps - 1 : -1;
    __pipeline_wait_prior(0);
    __syncwarp();

    /* Taps that only pad the filter read rows that were never staged, and weigh nothing. */
    int y = 0;
#pragma unroll(Taps == 2 ? 2 : 1)
    for (int r = 0; r < last_first + Taps; r++) {
        const int ready = y + __popc(__ballot_sync(WHOLE_WARP, own_last == r));
        mine.push(shared + r * args.shared_pitch, args.pixel_bytes);
#pragma unroll 1
        for (; y < ready; y++, out += args.out_row_bytes) {
            float y_weights[Taps];
#pragma unroll
            for (int t = 0; t < Taps; t++)
                y_weights[t] = __shfl_sync(WHOLE_WARP, own_weights[t], y);
            float values[samples];
            mine.mix(y_weights, values);
            if (In != Out && args.has_gain) {
#pragma unroll
                for (int i = 0; i < samples; i++)
                    values[i] = fmaf(values[i], args.gain.gain, args.gain.bias);
            }
            grow_store<Out, in_words / per_word, shifted>(out, width * size - lane * 4, values);
            if (shifted && lane < 2 * end_samples)
                gp_store_native<Out>(out + (own_end * size - lane * 4), values[samples - 1]);
        }
    }
}

#endif
