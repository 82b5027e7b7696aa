/* Both passes in one kernel, x first.
 *
 * Each warp makes a tile of the output by itself. It copies the raw input under the tile to shared
 * memory, then walks down: a thread keeps its columns' x weights and the last few filtered rows in
 * registers, and stores whole 32-bit words. */
#ifndef GP_KERNELS_CUDA_GROW_KERNEL_CUH
#define GP_KERNELS_CUDA_GROW_KERNEL_CUH

#include "kernels/cuda/native.cuh"
#include "kernels/math/colour.h"

#include <cuda_pipeline.h>

#ifndef K_WARPS
#define K_WARPS 4
#endif
#ifndef K_V2
#define K_V2 8
#endif
#ifndef K_ST
#define K_ST(p, v) (*(p) = (v))
#endif

constexpr int GROW_WARPS = K_WARPS;
constexpr int GROW_MAX_TAPS = 6;     /* lanczos3 */
constexpr int GROW_MAX_BAND = WARP;  /* each lane holds one row's y weights */
constexpr int GROW_COPY_BYTES = 16;

/* A thread's samples in a row; longer filters leave fewer registers for them. */
constexpr __host__ __device__ int grow_samples(int taps) {
    return taps <= 2 ? K_V2 : 4;
}

/* The input under a strip of tiles, in bytes from the start of a row. */
struct alignas(8) grow_strip {
    int begin, bytes;
};

struct grow_args {
    const char *in; /* where row 0 of the first image would be */
    char *out;      /* likewise */
    int64_t in_image_bytes, out_image_bytes;
    uint32_t in_row_bytes;
    int out_row_bytes, out_samples, pixel_bytes;
    int y_begin, y_end, y_taps, band_rows, bands, strips;
    uint32_t tiles;
    int shared_pitch, shared_rows;

    /* Rows that do not start on a word: tiles overlap by one word, which a tile shifts into its
     * second word instead of storing. */
    bool shifted;

    grow_strip *strip_table;
    int *x_offsets;   /* of each output sample's first tap, in bytes */
    float *x_weights; /* [taps][out_samples] */
    int *y_first;
    float *y_weights; /* [rows][taps] */

    bool has_gain;
    gp_gain gain;
};

/* The first output sample of a strip; -1 word for the first shifted one. */
constexpr __host__ __device__ int grow_strip_start(int strip, int taps, int per_word, bool shifted) {
    const int overlap = shifted ? per_word : 0;
    return strip * (WARP * grow_samples(taps) - overlap) - overlap;
}

/* Copies whole aligned pieces, so a row lands `address % 16` bytes into its place. */
GP_INLINE void grow_stage(const grow_args &args, char *shared, const char *in, int rows, int bytes) {
    constexpr int lanes_per_row = 8;
    const int lane = threadIdx.x % WARP;
    for (int r = lane / lanes_per_row; r < rows; r += WARP / lanes_per_row) {
        const char *row = in + (uint64_t)r * args.in_row_bytes;
        const int skew = (int)((uintptr_t)row % GROW_COPY_BYTES);
#pragma unroll 1
        for (int at = lane % lanes_per_row * GROW_COPY_BYTES; at < skew + bytes;
             at += lanes_per_row * GROW_COPY_BYTES)
            __pipeline_memcpy_async(shared + r * args.shared_pitch + at, row - skew + at,
                                    GROW_COPY_BYTES);
    }
    __pipeline_commit();
}

template <gp_dtype In> GP_INLINE float grow_load(const char *address) {
    if constexpr (gp_size_of<In> == 1)
        return gp_widen<In>(*reinterpret_cast<const uint8_t *>(address));
    else if constexpr (gp_size_of<In> == 2)
        return gp_widen<In>(*reinterpret_cast<const uint16_t *>(address));
    else
        return *reinterpret_cast<const float *>(address);
}

/* A thread's columns. */
template <gp_dtype In, int Taps, bool Rgba> struct grow_columns {
    static constexpr int samples = grow_samples(Taps);
    int offsets[samples];
    float weights[Taps][samples];
    float window[Taps][samples];

    /* Filters a staged row along x into the end of the window. */
    __device__ __forceinline__ void push(const char *row, int pixel_bytes) {
#pragma unroll
        for (int i = 0; i < samples; i++) {
#pragma unroll
            for (int t = 0; t < Taps - 1; t++)
                window[t][i] = window[t + 1][i];
            window[Taps - 1][i] = 0.0F;
        }
#pragma unroll
        for (int t = 0; t < Taps; t++, row += pixel_bytes) {
#pragma unroll
            for (int i = 0; i < samples; i++) {
                const int lead = Rgba ? i / 4 * 4 : i; /* a pixel's channels share their taps */
                float sample = grow_load<In>(row + offsets[lead] + (i - lead));
                if (Rgba && i % 4 != 3)
                    sample *= gp_integer_value(grow_load<In>(row + offsets[lead] + 3));
                window[Taps - 1][i] =
                    gp_native_tap<In>(weights[t][lead], sample, window[Taps - 1][i]);
            }
        }
    }

    __device__ __forceinline__ void mix(const float (&y_weights)[Taps], float *values) const {
#pragma unroll
        for (int i = samples - 1; i >= 0; i--) {
            values[i] = 0.0F;
#pragma unroll
            for (int t = 0; t < Taps; t++)
                values[i] = gp_native_tap<In>(y_weights[t], window[t][i], values[i]);
            if (Rgba && i % 4 != 3)
                values[i] = gp_unpremultiply(values[i], values[i | 3]);
        }
    }
};

/* Stores words that belong `at` bytes into a row, and at each warp's width after that, as aligned
 * words. Only the two ends of a row go byte by byte. */
template <int Words>
GP_INLINE void grow_store_shifted(char *row, int row_bytes, int at, const uint32_t (&words)[Words]) {
    const int lane = threadIdx.x % WARP;
    const int skew = (int)((uintptr_t)row % 4);
#pragma unroll
    for (int w = 0; w < Words; w++) {
        const uint32_t passed = lane == WARP - 1 && w > 0 ? words[w - (w > 0)] : words[w];
        const uint32_t before = __shfl_sync(WHOLE_WARP, passed, lane + WARP - 1);
        const uint32_t word = __funnelshift_l(before, words[w], skew * 8);
        const int position = at + w * WARP * 4 - skew;
        if ((w == 0 && lane == 0) || position >= row_bytes)
            continue;
        if (position >= 0 && position + 4 <= row_bytes) {
            K_ST(reinterpret_cast<uint32_t *>(row + position), word);
        } else {
#pragma unroll 1
            for (int b = max(-position, 0); b < min(row_bytes - position, 4); b++)
                row[position + b] = (char)(word >> b * 8);
        }
    }
}

template <gp_dtype In, gp_dtype Out, int Taps, bool Rgba>
__global__ __launch_bounds__(GROW_WARPS *WARP) void grow_kernel(
    const __grid_constant__ grow_args args) {
    constexpr int samples = grow_samples(Taps);
    constexpr int per_word = 4 / gp_size_of<Out>;
    constexpr int words = samples / per_word;
    extern __shared__ uint4 grow_shared[];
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
    const int rows = __shfl_sync(WHOLE_WARP, own_first, WARP - 1) + args.y_taps - top;
    const char *in =
        args.in + image * args.in_image_bytes + (uint64_t)top * args.in_row_bytes + span.begin;
    char *shared =
        reinterpret_cast<char *>(grow_shared) + warp * args.shared_rows * args.shared_pitch;
    grow_stage(args, shared, in, rows, span.bytes);

    float own_weights[Taps];
#pragma unroll
    for (int t = 0; t < Taps; t++)
        own_weights[t] = args.y_weights[own_y * Taps + t];
    const bool shifted = per_word > 1 && !Rgba && args.shifted;
    const int own_sample = grow_strip_start(strip, Taps, per_word, shifted) + lane * per_word;
    grow_columns<In, Taps, Rgba> mine = {};
#pragma unroll
    for (int i = 0; i < samples; i++) {
        const int sample = min(max(own_sample + i / per_word * WARP * per_word + i % per_word, 0),
                               args.out_samples - 1);
        mine.offsets[i] = args.x_offsets[sample] - span.begin;
#pragma unroll
        for (int t = 0; t < Taps; t++)
            mine.weights[t][i] = args.x_weights[t * args.out_samples + sample];
    }
    __pipeline_wait_prior(0);
    __syncwarp();

    const int at = own_sample * gp_size_of<Out>;
    char *out = args.out + image * args.out_image_bytes + (int64_t)y_begin * args.out_row_bytes;
    int pushed = 0;
    for (int y = 0; y < height; y++, out += args.out_row_bytes) {
        const int needed = __shfl_sync(WHOLE_WARP, own_first, y) - top + Taps;
#pragma unroll 1
        for (; pushed < needed; pushed++) {
            const int r = min(pushed, rows - 1); /* taps beyond y_taps weigh nothing */
            const uint32_t skew = ((uint32_t)(uintptr_t)in + r * args.in_row_bytes) % GROW_COPY_BYTES;
            mine.push(shared + r * args.shared_pitch + skew, args.pixel_bytes);
        }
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
        uint32_t packed[words];
#pragma unroll
        for (int w = 0; w < words; w++)
            packed[w] = gp_pack<Out>(values + w * per_word);
        if (shifted) {
            grow_store_shifted(out, args.out_row_bytes, at, packed);
            continue;
        }
#pragma unroll
        for (int w = 0; w < words; w++) {
            if (at + w * WARP * 4 < args.out_row_bytes)
                K_ST(reinterpret_cast<uint32_t *>(out + at) + w * WARP, packed[w]);
        }
    }
}

#endif
