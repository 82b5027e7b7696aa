/* Both passes in one kernel, y first.
 *
 * A block walks down a strip of columns. Each thread reads its samples of an input row once and
 * adds them to every output row that is still open, so the cost of a sample does not depend on the
 * ratio. Finished rows collect in shared memory, and each batch of them is filtered along x. */
#ifndef GP_KERNELS_CUDA_SHRINK_KERNEL_CUH
#define GP_KERNELS_CUDA_SHRINK_KERNEL_CUH

#include "kernels/cuda/native.cuh"
#include "kernels/math/colour.h"

#include <cuda_pipeline.h>

#ifndef K_BATCH
#define K_BATCH 8
#endif
#ifndef K_ITEM
#define K_ITEM 4
#endif
#ifndef K_BLOCKS
#define K_BLOCKS 2
#endif
#ifndef K_G1
#define K_G1 8
#endif
#ifndef K_G6
#define K_G6 4
#endif
#ifndef K_LD
#define K_LD __ldg
#endif

constexpr int SHRINK_BATCH = K_BATCH; /* output rows between x passes */
constexpr int SHRINK_MAX_THREADS = 256;
constexpr int SHRINK_MAX_OPEN = 6;   /* lanczos3 */
constexpr int SHRINK_LOOKAHEAD = 32; /* visits staged beyond the batch */
constexpr int QUAD = 4;              /* samples are loaded, and pixels filtered, in fours */

constexpr __host__ __device__ int shrink_quads(gp_dtype in) {
    return in == GP_U8 ? 2 : 1;
}

/* One input row's turn. weights[k] is for the k-th oldest open output. */
template <int Open> struct alignas(16) shrink_visit {
    uint32_t row;
    uint32_t closes; /* the oldest output is complete after this */
    float weights[Open];
};

/* An output row's place among the visits. */
struct alignas(16) shrink_span {
    int begin, end;
    int oldest; /* the oldest open output at `begin` */
};

struct shrink_args {
    const char *in; /* where row 0 of the first image would be */
    char *out;      /* likewise */
    int64_t in_image_bytes, out_image_bytes;
    uint32_t in_row_bytes, out_row_bytes;
    int in_samples, channels, out_width;
    int y_begin, y_end, band_rows, bands;
    int strips, strip_pixels;
    int prefetch;

    void *visits;
    shrink_span *spans;
    int *starts;     /* each output's first pixel, a multiple of QUAD */
    float4 *weights; /* [steps][out_width] */
    int steps;

    gp_dtype out_dtype;
    bool unpremultiply, has_gains;
    gp_gain gains[4];
};

enum class shrink_mode { aligned, unaligned, rgba };

/* Four samples on their way from memory. An unaligned row needs the words around them. */
template <gp_dtype In, shrink_mode Mode> struct shrink_quad {
    static constexpr int words = gp_size_of<In>;
    static constexpr bool shifted = Mode == shrink_mode::unaligned && In != GP_F32;
    uint32_t raw[words + shifted];

    __device__ __forceinline__ void load(const char *address) {
        if constexpr (Mode == shrink_mode::unaligned) {
            const auto *from = reinterpret_cast<const uint32_t *>((uintptr_t)address & ~3ULL);
#pragma unroll
            for (int i = 0; i < words + shifted; i++)
                raw[i] = __ldg(from + i);
        } else if constexpr (words == 1) {
            raw[0] = K_LD(reinterpret_cast<const uint32_t *>(address));
        } else if constexpr (words == 2) {
            const uint2 pair = K_LD(reinterpret_cast<const uint2 *>(address));
            memcpy(raw, &pair, sizeof pair);
        } else {
            const uint4 four = K_LD(reinterpret_cast<const uint4 *>(address));
            memcpy(raw, &four, sizeof four);
        }
    }

    /* `shift` is the address in bits; only its low five count. */
    __device__ __forceinline__ void widen(uint32_t shift, float *samples) const {
        uint32_t word[words];
#pragma unroll
        for (int i = 0; i < words; i++)
            word[i] = shifted ? __funnelshift_r(raw[i], raw[i + shifted], shift) : raw[i];
#pragma unroll
        for (int i = 0; i < QUAD; i++) {
            const uint32_t holder = word[i * words / QUAD];
            samples[i] = gp_widen<In>(words == 1   ? __byte_perm(holder, 0, 0x4440 + i)
                                      : words == 2 ? (i % 2 ? holder >> 16 : holder & 0xffff)
                                                   : holder);
        }
        if constexpr (Mode == shrink_mode::rgba) {
#pragma unroll
            for (int i = 0; i < 3; i++)
                samples[i] *= gp_integer_value(samples[3]);
        }
    }
};

constexpr int SHRINK_ITEM_ROWS = K_ITEM; /* rows that share one thread's x weights */

template <gp_dtype Out, int C>
GP_INLINE void shrink_store(const shrink_args &args, char *row, int x, int rows,
                            const float (&sums)[SHRINK_ITEM_ROWS][C]) {
    char *pixel = row + (uint32_t)x * (C * gp_size_of<Out>);
#pragma unroll
    for (int r = 0; r < SHRINK_ITEM_ROWS; r++, pixel += args.out_row_bytes) {
        if (r < rows) {
#pragma unroll
            for (int c = 0; c < C; c++)
                gp_store_native<Out>(pixel + c * gp_size_of<Out>, sums[r][c]);
        }
    }
}

template <int C>
GP_INLINE void shrink_encode(const shrink_args &args, char *row, int x, int rows,
                             float (&sums)[SHRINK_ITEM_ROWS][C]) {
    if (C == 4 && args.unpremultiply) {
#pragma unroll
        for (int i = 0; i < SHRINK_ITEM_ROWS * 3; i++)
            sums[i / 3][i % 3 % C] = gp_unpremultiply(sums[i / 3][i % 3 % C], sums[i / 3][C - 1]);
    }
    if (args.has_gains) {
#pragma unroll
        for (int i = 0; i < SHRINK_ITEM_ROWS * C; i++)
            sums[i / C][i % C] =
                fmaf(sums[i / C][i % C], args.gains[i % C].gain, args.gains[i % C].bias);
    }
    if (args.out_dtype == GP_U8)
        shrink_store<GP_U8>(args, row, x, rows, sums);
    else if (args.out_dtype == GP_U16)
        shrink_store<GP_U16>(args, row, x, rows, sums);
    else if (args.out_dtype == GP_F16)
        shrink_store<GP_F16>(args, row, x, rows, sums);
    else
        shrink_store<GP_F32>(args, row, x, rows, sums);
}

/* Filters `rows` rows of shared memory along x. Windows start on multiples of four pixels so that
 * every load is 16 bytes; up to a ratio of 4, neighbouring threads then never collide on a bank. */
template <gp_dtype In, int C>
GP_INLINE void shrink_filter_x(const shrink_args &args, const float4 *batch, int pitch, int rows,
                               int x_begin, int pixels, int first_pixel, char *out) {
    int x = threadIdx.x;
    for (int top = 0;; x += blockDim.x) {
        while (x >= pixels && top < rows) {
            x -= pixels;
            top += SHRINK_ITEM_ROWS;
        }
        if (top >= rows)
            return;
        const float4 *weights = args.weights + x_begin + x;
        float4 next = __ldg(weights);
        const float4 *in =
            batch + top * pitch + (uint32_t)(__ldg(args.starts + x_begin + x) - first_pixel) / QUAD * C;
        float sums[SHRINK_ITEM_ROWS][C] = {};
#pragma unroll 1
        for (int left = args.steps; left > 0; left--, in += C) {
            const float weight[QUAD] = {next.x, next.y, next.z, next.w};
            weights += args.out_width;
            if (left > 1)
                next = __ldg(weights);
#pragma unroll
            for (int r = 0; r < SHRINK_ITEM_ROWS; r++) {
#pragma unroll
                for (int k = 0; k < C; k++) {
                    const float4 four = in[r * pitch + k];
                    const float samples[QUAD] = {four.x, four.y, four.z, four.w};
#pragma unroll
                    for (int i = 0; i < QUAD; i++) {
                        float &sum = sums[r][(k * QUAD + i) % C];
                        sum = gp_native_tap<In>(weight[(k * QUAD + i) / C], samples[i], sum);
                    }
                }
            }
        }
        shrink_encode(args, out + (int64_t)top * args.out_row_bytes, x_begin + x, rows - top, sums);
    }
}

/* A thread's columns of the y pass. */
template <gp_dtype In, int Open, shrink_mode Mode> struct shrink_columns {
    static constexpr int quads = shrink_quads(In);
    static constexpr int samples = quads * QUAD;
    using visit = shrink_visit<Open>;
    using quad = shrink_quad<In, Mode>;
    static constexpr int group = Open <= 2 && sizeof(quad) * quads <= 8 ? K_G1 : K_G6; /* loads in flight */

    const char *column[quads];
    uint32_t row_bytes;
    quad next[group][quads];
    float sums[Open][samples];
    float4 *batch; /* this thread's place in row 0 */
    int pitch;
    int slot; /* the oldest open output's row in the batch; negative above the band */

    __device__ __forceinline__ void load(const visit *visits) {
#pragma unroll
        for (int g = 0; g < group; g++) {
            const uint32_t row = visits[g].row;
#pragma unroll
            for (int q = 0; q < quads; q++)
                next[g][q].load(column[q] + (uint64_t)row * row_bytes);
        }
    }

    __device__ __forceinline__ void add(const visit turn, const quad (&row)[quads]) {
        float x[samples];
        const uint32_t shift = ((uint32_t)(uintptr_t)column[0] + turn.row * row_bytes) * 8;
#pragma unroll
        for (int q = 0; q < quads; q++)
            row[q].widen(shift, x + q * QUAD);
        if (!turn.closes) {
#pragma unroll
            for (int i = 0; i < Open * samples; i++)
                sums[i / samples][i % samples] = gp_native_tap<In>(
                    turn.weights[i / samples], x[i % samples], sums[i / samples][i % samples]);
            return;
        }
        /* Each sum moves down a place as it is updated, which costs nothing. */
        float done[samples];
#pragma unroll
        for (int i = 0; i < samples; i++)
            done[i] = gp_native_tap<In>(turn.weights[0], x[i], sums[0][i]);
        if (slot >= 0) {
#pragma unroll
            for (int q = 0; q < quads; q++)
                batch[slot * pitch + q * WARP] = make_float4(
                    done[q * QUAD], done[q * QUAD + 1], done[q * QUAD + 2], done[q * QUAD + 3]);
        }
        slot++;
#pragma unroll
        for (int i = samples; i < Open * samples; i++)
            sums[i / samples - 1][i % samples] = gp_native_tap<In>(
                turn.weights[i / samples], x[i % samples], sums[i / samples][i % samples]);
#pragma unroll
        for (int i = 0; i < samples; i++)
            sums[Open - 1][i] = 0.0F;
    }

    /* The first rows are already in `next`, and those after the last are left there. */
    __device__ __forceinline__ void walk(const visit *visits, int count, const char *ahead,
                                         int prefetch) {
        while (count > 0) {
            const int now = min(count, group);
            quad current[group][quads];
            memcpy(current, next, sizeof current);
            load(visits + now);
            if (prefetch) {
                const char *address =
                    ahead + (uint64_t)visits[prefetch + threadIdx.x % group].row * row_bytes;
                asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
            }
#pragma unroll
            for (int g = 0; g < group; g++) {
                if (g < now)
                    add(visits[g], current[g]);
            }
            visits += now;
            count -= now;
        }
    }
};

/* Starts copying visits [begin, end) and the lookahead to shared memory, repeating `last`. */
template <class Visit>
GP_INLINE void shrink_stage(Visit *to, const void *visits, int begin, int end, int last) {
    for (int i = threadIdx.x; i < end - begin + SHRINK_LOOKAHEAD; i += blockDim.x) {
        const auto *from =
            reinterpret_cast<const uint4 *>(static_cast<const Visit *>(visits) + min(begin + i, last));
#pragma unroll
        for (int k = 0; k < (int)(sizeof(Visit) / sizeof(uint4)); k++)
            __pipeline_memcpy_async(reinterpret_cast<uint4 *>(to + i) + k, from + k, sizeof(uint4));
    }
    __pipeline_commit();
}

template <gp_dtype In, int Open, shrink_mode Mode>
__global__ __launch_bounds__(SHRINK_MAX_THREADS, K_BLOCKS) void shrink_kernel(
    const __grid_constant__ shrink_args args) {
    using columns = shrink_columns<In, Open, Mode>;
    extern __shared__ float4 shrink_shared[];
    const int pitch = blockDim.x * columns::quads;
    auto *visits = reinterpret_cast<typename columns::visit *>(shrink_shared + SHRINK_BATCH * pitch);

    const int x_begin = blockIdx.x % args.strips * args.strip_pixels;
    const int pixels = min(args.strip_pixels, args.out_width - x_begin);
    const int y_begin = args.y_begin + blockIdx.x / args.strips % args.bands * args.band_rows;
    const int y_end = min(y_begin + args.band_rows, args.y_end);
    const int64_t image = blockIdx.x / args.strips / args.bands;

    const shrink_span opening = args.spans[y_begin];
    const int last_visit = args.spans[y_end - 1].end - 1;
    int begin = opening.begin;
    int end = args.spans[min(y_begin + SHRINK_BATCH, y_end) - 1].end;
    shrink_stage(visits, args.visits, begin, end, last_visit);

    /* Threads beyond the strip load its last samples again, which needs no test in the loop. */
    const int first_pixel = args.starts[x_begin];
    const int end_pixel = args.starts[x_begin + pixels - 1] + args.steps * QUAD;
    const int last_quad =
        (min(end_pixel * args.channels, args.in_samples) - 1 - first_pixel * args.channels) / QUAD;
    const char *strip =
        args.in + image * args.in_image_bytes + first_pixel * args.channels * gp_size_of<In>;
    const int warp_quad = threadIdx.x / WARP * WARP * columns::quads;
    const int own_quad = warp_quad + threadIdx.x % WARP;
    columns mine = {};
#pragma unroll
    for (int q = 0; q < columns::quads; q++)
        mine.column[q] = strip + min(own_quad + q * WARP, last_quad) * QUAD * gp_size_of<In>;
    mine.row_bytes = args.in_row_bytes;
    mine.batch = shrink_shared + own_quad;
    mine.pitch = pitch;
    mine.slot = opening.oldest - y_begin;
    const char *ahead = strip + min(warp_quad + (int)threadIdx.x % WARP / columns::group * columns::group * columns::quads, last_quad) * QUAD * gp_size_of<In>;

    __pipeline_wait_prior(0);
    __syncthreads();
    mine.load(visits);
    for (int y = y_begin; y < y_end; y += SHRINK_BATCH) {
        const int next_end = args.spans[min(y + 2 * SHRINK_BATCH, y_end) - 1].end;
        mine.walk(visits, end - begin, ahead, args.prefetch);
        mine.slot = 0;
        begin = end;
        end = next_end;
        __syncthreads();

        shrink_stage(visits, args.visits, begin, end, last_visit);
        char *out = args.out + image * args.out_image_bytes + (int64_t)y * args.out_row_bytes;
        const int rows = min(SHRINK_BATCH, y_end - y);
        if (Mode == shrink_mode::rgba || args.channels == 4)
            shrink_filter_x<In, 4>(args, shrink_shared, pitch, rows, x_begin, pixels, first_pixel, out);
        else if (args.channels == 3)
            shrink_filter_x<In, 3>(args, shrink_shared, pitch, rows, x_begin, pixels, first_pixel, out);
        else if (args.channels == 2)
            shrink_filter_x<In, 2>(args, shrink_shared, pitch, rows, x_begin, pixels, first_pixel, out);
        else
            shrink_filter_x<In, 1>(args, shrink_shared, pitch, rows, x_begin, pixels, first_pixel, out);
        __pipeline_wait_prior(0);
        __syncthreads();
    }
}

#endif
