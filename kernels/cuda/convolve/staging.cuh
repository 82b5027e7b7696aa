/* Copying a region of a convolution's extended input to shared memory, as float32. */
#ifndef GP_KERNELS_CUDA_CONVOLVE_STAGING_CUH
#define GP_KERNELS_CUDA_CONVOLVE_STAGING_CUH

#include "kernels/cuda/common/async.cuh"
#include "kernels/cuda/common/quads.cuh"
#include "kernels/cuda/convolve/lines.cuh"

constexpr int TILE_SAMPLES = MAX_GROUP * WARP; /* at most */
constexpr int TILE_ROWS = 2 * LINE;
constexpr int TILE_LINES = TILE_ROWS / LINE;
constexpr int TILE_THREADS = TILE_SAMPLES * TILE_LINES; /* at most */

/* A block's outputs, or inputs that it needs. */
struct gp_region {
    int64_t slice, x, y, channel;
    int pixels, rows;
};

GP_INLINE int gp_warp_index() {
    return (int)((threadIdx.y * blockDim.x + threadIdx.x) / WARP);
}

/* For a value that the warp shares. Told so, the compiler keeps using uniform registers after a
 * branch on it. */
GP_INLINE int gp_uniform(unsigned value) {
    return __shfl_sync(WHOLE_WARP, (int)value, 0);
}

GP_INLINE int gp_lane() {
    return (int)(threadIdx.x % WARP);
}

/* Floats from one staged sample to the next. */
struct gp_staging {
    int row, pixel, channel;
};

/* The index of a region's first sample if it needs no border, and each of its rows is one run of
 * float32 or of packed samples; or -1. */
GP_INLINE int64_t gp_plain_start(const gp_line_args &args, const gp_region &region) {
    const int64_t *size = args.plan.size;
    const bool plain =
        (args.plain_in || args.packed_in) && (region.slice | region.x | region.y) >= 0 &&
        region.x + region.pixels <= size[GP_X] && region.y + region.rows <= size[GP_Y];
    return plain ? gp_line_row(args, region.slice, region.y) + region.x * args.group : -1;
}

GP_INLINE const float *gp_plain_input(const gp_line_args &args, int64_t index) {
    return static_cast<const float *>(args.in.data) + (index - args.in.first);
}

/* As gp_stage, from gp_plain_start. */
template <int BlockLines>
GP_INLINE void gp_stage_plain(const gp_line_args &args, int64_t start, int samples, int rows,
                              float *shared, gp_staging steps) {
    const int first = BlockLines == 1 ? 0 : (int)threadIdx.y;
    const float *top = gp_plain_input(args, start + first * args.pitch);
    const int64_t stride = BlockLines * args.pitch * (int64_t)sizeof(float);
#pragma unroll 1
    for (int n = (int)threadIdx.x; n < samples; n += (int)blockDim.x) {
        const gp_group_place place = gp_place_of(args, n);
        const char *from = reinterpret_cast<const char *>(top + n);
        unsigned to = gp_shared_address(shared + first * steps.row + place.pixel * steps.pixel +
                                        place.channel * steps.channel);
        const auto copy = [&] {
            gp_copy_async<1>(to, from);
            from += stride;
            to += BlockLines * steps.row * sizeof(float);
        };
        int row = first;
        if (rows >= TILE_ROWS) {
#pragma unroll
            for (int i = 0; i < TILE_ROWS / BlockLines; i++)
                copy();
            row += TILE_ROWS;
        }
#pragma unroll 1
        for (; row < rows; row += BlockLines)
            copy();
    }
}

/* The same for packed samples. A thread takes one quad of every few rows. Where a row is staged as
 * it lies, up to three samples follow it. */
template <int BlockLines, bool AsItLies, gp_dtype T>
GP_INLINE void gp_stage_packed(const gp_line_args &args, int64_t start, int samples, int rows,
                               float *shared, gp_staging steps) {
    constexpr int batch = 6; /* loads in flight */
    const int threads = (int)blockDim.x * BlockLines;
    const int thread = (int)(threadIdx.y * blockDim.x + threadIdx.x);
    const int quads = (samples + QUAD - 1) / QUAD;
    const int ways = (int)__fdividef((float)threads + 0.5F, (float)quads);
    int row = (int)__fdividef((float)thread + 0.5F, (float)quads);
    const int n = (thread - row * quads) * QUAD;
    int places[QUAD];
#pragma unroll
    for (int k = 0; k < QUAD; k++) {
        const gp_group_place place = gp_place_of(args, n + k);
        places[k] = AsItLies ? n + k : place.pixel * steps.pixel + place.channel * steps.channel;
    }
    uintptr_t from =
        (uintptr_t)args.in.data + (start - args.in.first + row * args.pitch + n) * gp_size_of<T>;
    shared += row * steps.row;
#pragma unroll 1
    for (row = row < ways ? row : rows; row < rows;) {
        gp_raw_quad<T> raw[batch];
        /* The last row is read again, since a test before each load would make them queue. */
#pragma unroll
        for (int i = 0; i < batch; i++) {
            raw[i] = gp_load_quad<T>(from);
            if (row + (i + 1) * ways < rows)
                from += ways * args.pitch * gp_size_of<T>;
        }
        gp_with_constant<0, 1>(args.in.load.alpha, [&]<int HasAlpha>() {
#pragma unroll
            for (int i = 0; i < batch; i++, row += ways, shared += ways * steps.row) {
                const float4 quad = gp_unpack_quad<T>(raw[i], HasAlpha ? args.in.load.alpha : 0);
                const float values[] = {quad.x, quad.y, quad.z, quad.w};
                if (AsItLies && row < rows)
                    *reinterpret_cast<float4 *>(shared + n) = quad;
#pragma unroll
                for (int k = 0; k < QUAD; k++) {
                    if (!AsItLies && row < rows && n + k < samples)
                        shared[places[k]] = values[k];
                }
            }
        });
    }
}

/* Stages the first `count` of these rows. The whole warp must call this. */
GP_INLINE void gp_stage_line(const gp_line_args &args, const gp_column &column, const gp_rows &rows,
                             int count, float *to, int pitch) {
    if (args.in.load.dtype == GP_F32 && !args.in.load.alpha && rows.first >= 0) {
        const float *from = gp_plain_input(args, rows.first + column.offset);
#pragma unroll 1
        for (int i = 0; i < count; i++, from += rows.stride, to += pitch) {
            if (column.constant)
                *to = column.fill;
            else
                gp_copy_async<1>(gp_shared_address(to), from);
        }
        return;
    }
    float values[LINE];
    gp_load_line(args, column, rows, values);
#pragma unroll
    for (int i = 0; i < LINE; i++) {
        if (i < count)
            to[i * pitch] = values[i];
    }
}

/* As gp_stage, for any region. */
template <int BlockLines>
GP_INLINE void gp_stage_loaded(const gp_line_args &args, const gp_region &region, float *shared,
                               gp_staging steps) {
    const int share = (region.rows + BlockLines - 1) / BlockLines;
    const int begin = BlockLines == 1 ? 0 : gp_uniform(threadIdx.y) * share;
    const int end = min(begin + share, region.rows);
    for (int row = begin; row < end;) {
        const gp_rows rows = gp_rows_at(args, region.slice, region.y + row, min(end - row, LINE));
#pragma unroll 1
        for (int n = gp_uniform(threadIdx.x); n < region.pixels * args.group;
             n += (int)blockDim.x) {
            const gp_group_place place = gp_place_of(args, n + gp_lane());
            const gp_column column =
                gp_column_at(args, region.x + min(place.pixel, region.pixels - 1),
                             region.channel + place.channel);
            float *to = shared + row * steps.row + place.pixel * steps.pixel +
                        place.channel * steps.channel;
            gp_stage_line(args, column, rows, place.pixel < region.pixels ? rows.count : 0, to,
                          steps.row);
        }
        row += gp_uniform(rows.count);
    }
}

/* Starts to copy a region, as float32, to shared memory. The block is `BlockLines` tall. `AsItLies`
 * says that the steps are the input's own along a row, and that rows are aligned to quads. */
template <int BlockLines, bool AsItLies = false>
GP_INLINE void gp_stage(const gp_line_args &args, const gp_region &region, float *shared,
                        gp_staging steps) {
    const int64_t start = gp_plain_start(args, region);
    const int samples = region.pixels * args.group;
    const gp_dtype dtype = args.in.load.dtype;
    const auto packed = [&]<gp_dtype T>() {
        gp_stage_packed<BlockLines, AsItLies, T>(args, start, samples, region.rows, shared, steps);
    };
    if (start >= 0 && args.plain_in)
        gp_stage_plain<BlockLines>(args, start, samples, region.rows, shared, steps);
    else if (start < 0 || samples > QUAD * BlockLines * (int)blockDim.x)
        gp_stage_loaded<BlockLines>(args, region, shared, steps);
    else if (dtype == GP_U8)
        packed.template operator()<GP_U8>();
    else if (dtype == GP_U16)
        packed.template operator()<GP_U16>();
    else if (dtype == GP_I16)
        packed.template operator()<GP_I16>();
    else
        packed.template operator()<GP_F16>();
    __syncwarp();
}

#endif
