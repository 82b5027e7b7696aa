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

#ifndef K_ITEM
#define K_ITEM 8
#endif
#ifndef K_REGS
#define K_REGS 128
#endif
#ifndef K_G1
#define K_G1 8
#endif
#ifndef K_G6
#define K_G6 4
#endif
#ifndef K_BATCH
#define K_BATCH 8
#endif
#ifndef K_Q
#define K_Q 2
#endif

constexpr int SHRINK_BATCH = K_BATCH; /* output rows between x passes */
constexpr int SHRINK_MAX_THREADS = 256;
constexpr int SHRINK_MAX_OPEN = 6;   /* lanczos3 */
constexpr int SHRINK_LOOKAHEAD = 16; /* visits staged beyond the batch */
constexpr int QUAD = 4;              /* samples are loaded, and pixels filtered, in fours */

/* In shared memory each quad of columns has a spare float4, then one for each row of the batch. The
 * odd pitch spreads neighbouring threads over the banks, and rows above the band go to the spare. */
constexpr int SHRINK_PITCH = SHRINK_BATCH + 1;

extern __shared__ float4 shrink_shared[]; /* the batch, then the staged visits */

static_assert(SHRINK_MAX_THREADS * sizeof(float4) + QUAD <= GP_CUDA_SLACK);

constexpr __host__ __device__ int shrink_quads(gp_dtype in) {
    return in == GP_U8 ? K_Q : 1;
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
    int channels, out_width;
    int y_begin, y_end, band_rows, bands;
    int strips, strip_pixels;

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

    __device__ __forceinline__ void load(const char *row, int index) {
        if constexpr (Mode == shrink_mode::unaligned) {
            const auto *from = reinterpret_cast<const uint32_t *>((uintptr_t)row & ~3ULL);
#pragma unroll
            for (int i = 0; i < words + shifted; i++)
                raw[i] = __ldg(from + index * words + i);
        } else if constexpr (words == 1) {
            raw[0] = __ldg(reinterpret_cast<const uint32_t *>(row) + index);
        } else if constexpr (words == 2) {
            const uint2 pair = __ldg(reinterpret_cast<const uint2 *>(row) + index);
            memcpy(raw, &pair, sizeof pair);
        } else {
            const uint4 four = __ldg(reinterpret_cast<const uint4 *>(row) + index);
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
        if (r == rows)
            break;
#pragma unroll
        for (int c = 0; c < C; c++)
            gp_store_native<Out>(pixel + c * gp_size_of<Out>, sums[r][c]);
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
GP_INLINE void shrink_filter_x(const shrink_args &args, int rows,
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
            shrink_shared + 1 + top + (uint32_t)(__ldg(args.starts + x_begin + x) - first_pixel) / QUAD * (C * SHRINK_PITCH);
        float sums[SHRINK_ITEM_ROWS][C] = {};
#pragma unroll 1
        for (int left = args.steps; left > 0; left--, in += C * SHRINK_PITCH) {
            const float weight[QUAD] = {next.x, next.y, next.z, next.w};
            weights += args.out_width;
            if (left > 1)
                next = __ldg(weights);
#pragma unroll
            for (int k = 0; k < C; k++) {
#pragma unroll
                for (int r = 0; r < SHRINK_ITEM_ROWS; r++) {
                    const float4 four = in[k * SHRINK_PITCH + r];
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

    const char *column; /* the first quad; the next is a warp's width on */
    uint32_t row_bytes;
    quad next[group][quads];
    float sums[Open][samples];
    int batch; /* the first quad's row 0, in shrink_shared */
    int slot;       /* the oldest open output's row in the batch; negative above the band */

    __device__ __forceinline__ void load(const visit *visits) {
#pragma unroll
        for (int g = 0; g < group; g++) {
            const char *row = column + (uint64_t)visits[g].row * row_bytes;
#pragma unroll
            for (int q = 0; q < quads; q++)
                next[g][q].load(row, q * WARP);
        }
    }

    __device__ __forceinline__ void add(const visit &turn, const float (&x)[samples]) {
#pragma unroll
        for (int i = 0; i < Open * samples; i++)
            sums[i / samples][i % samples] = gp_native_tap<In>(
                turn.weights[i / samples], x[i % samples], sums[i / samples][i % samples]);
    }

    __device__ __forceinline__ void add_and_close(const visit &turn, const float (&x)[samples]) {
        float4 *place = shrink_shared + batch + max(slot++, -1);
#pragma unroll
        for (int q = 0; q < quads; q++) {
            const auto done = [&](int i) {
                return gp_native_tap<In>(turn.weights[0], x[q * QUAD + i], sums[0][q * QUAD + i]);
            };
            place[q * WARP * SHRINK_PITCH] = make_float4(done(0), done(1), done(2), done(3));
        }
        /* Each sum moves down a place as it is updated, which costs nothing. */
#pragma unroll
        for (int i = samples; i < Open * samples; i++)
            sums[i / samples - 1][i % samples] = gp_native_tap<In>(
                turn.weights[i / samples], x[i % samples], sums[i / samples][i % samples]);
#pragma unroll
        for (int i = 0; i < samples; i++)
            sums[Open - 1][i] = 0.0F;
    }

    /* The first rows are already in `next`, and those after the last are left there. The last visit
     * closes an output. */
    __device__ __forceinline__ void walk(const visit *visits, int count) {
        visit turn = visits[0];
        for (;; visits += group, count -= group) {
            quad current[group][quads];
            memcpy(current, next, sizeof current);
            load(visits + min(count, group));
#pragma unroll
            for (int g = 0; g < group; g++) {
                const visit following = visits[g + 1];
                const uint32_t shift = ((uint32_t)(uintptr_t)column + turn.row * row_bytes) * 8;
                float x[samples];
#pragma unroll
                for (int q = 0; q < quads; q++)
                    current[g][q].widen(shift, x + q * QUAD);
                if (turn.closes) {
                    add_and_close(turn, x);
                    if (count == g + 1)
                        return;
                } else {
                    add(turn, x);
                }
                turn = following;
            }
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
__global__ __maxnreg__(K_REGS) void shrink_kernel(
    const __grid_constant__ shrink_args args) {
    using columns = shrink_columns<In, Open, Mode>;
    auto *visits = reinterpret_cast<typename columns::visit *>(shrink_shared + blockDim.x * columns::quads * SHRINK_PITCH);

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

    /* Threads beyond the row's end read on into the next row or the slack, to no effect. */
    const int first_pixel = args.starts[x_begin];
    const int own_quad = threadIdx.x / WARP * WARP * columns::quads + threadIdx.x % WARP;
    columns mine = {};
    mine.column = args.in + image * args.in_image_bytes +
                  (first_pixel * args.channels + own_quad * QUAD) * gp_size_of<In>;
    mine.row_bytes = args.in_row_bytes;
    mine.batch = 1 + own_quad * SHRINK_PITCH;
    mine.slot = opening.oldest - y_begin;
    /* Or the compiler works these out again for every row. */
    asm("" : "+l"(mine.column), "+r"(mine.batch));

    __pipeline_wait_prior(0);
    __syncthreads();
    mine.load(visits);
    for (int y = y_begin; y < y_end; y += SHRINK_BATCH) {
        const int next_end = args.spans[min(y + 2 * SHRINK_BATCH, y_end) - 1].end;
        mine.walk(visits, end - begin);
        mine.slot = 0;
        begin = end;
        end = next_end;
        __syncthreads();

        shrink_stage(visits, args.visits, begin, end, last_visit);
        char *out = args.out + image * args.out_image_bytes + (int64_t)y * args.out_row_bytes;
        const int rows = min(SHRINK_BATCH, y_end - y);
        if (Mode == shrink_mode::rgba || args.channels == 4)
            shrink_filter_x<In, 4>(args, rows, x_begin, pixels, first_pixel, out);
        else if (args.channels == 3)
            shrink_filter_x<In, 3>(args, rows, x_begin, pixels, first_pixel, out);
        else if (args.channels == 2)
            shrink_filter_x<In, 2>(args, rows, x_begin, pixels, first_pixel, out);
        else
            shrink_filter_x<In, 1>(args, rows, x_begin, pixels, first_pixel, out);
        __pipeline_wait_prior(0);
        __syncthreads();
    }
}

#endif
