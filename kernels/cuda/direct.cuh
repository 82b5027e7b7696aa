/* What the kernels of a direct convolution share. A block copies a region of the extended input to
 * shared memory, and each thread keeps a line of sums in registers: N taps along the line then cost
 * LINE + N - 1 loads for LINE * N multiplications. */
#ifndef GP_KERNELS_CUDA_DIRECT_CUH
#define GP_KERNELS_CUDA_DIRECT_CUH

#include "kernels/cuda/lines.cuh"

#include <cuda_pipeline.h>

constexpr int QUAD = 4;                        /* floats in the widest load */
constexpr int TILE_SAMPLES = MAX_GROUP * WARP; /* at most */
constexpr int TILE_ROWS = 2 * LINE;
constexpr int TILE_LINES = TILE_ROWS / LINE;

struct gp_dense_patch {
    int x, y, z; /* from the output */
    int width, height;
    bool carry_first;
    int64_t weights; /* the first, in float4; each column starts a new one */
};

/* A stage's weights. A multiplication that takes its weight from the kernel's parameters reads one
 * register fewer, and so meets no conflicts between register banks; only those that do not fit
 * there are in device memory. */
struct gp_direct_weights {
    float4 near[2][GP_CARRY_TAPS / QUAD]; /* of each pass */
    float4 *far;
    gp_dense_patch *patches;
    int patch_count;
    bool any_zero; /* without one, there is no need to test each weight */
};

/* The grid is tiles and their groups, bands, slices. */
struct gp_direct_args {
    gp_line_args lines;
    gp_range x, y; /* outputs */
    int64_t first_slice;
    int band; /* rows */
    gp_direct_weights weights;
};

struct gp_direct_launch {
    void (*kernel)(gp_direct_args);
    int shared_bytes;
    int block_lines; /* a block is a tile's samples by this many */
};

/* One pass that is a single patch, with near weights. */
gp_direct_launch gp_patch_launch(const gp_line_args &lines);

/* Any one pass, with far weights. */
gp_direct_launch gp_patches_launch(const gp_line_args &lines);

/* One pass along x, with far weights. */
gp_direct_launch gp_rows_launch(const gp_line_args &lines);

/* An x and a y pass, with near weights. Its band may be any multiple of TILE_ROWS. */
gp_direct_launch gp_fused_launch(const gp_line_args &lines);

/* A block's outputs, or inputs that it needs. */
struct gp_region {
    int64_t slice, x, y, channel;
    int pixels, rows;
};

GP_INLINE gp_region gp_block_outputs(const gp_direct_args &args) {
    const gp_line_args &lines = args.lines;
    const unsigned tile = lines.groups == 1 ? blockIdx.x : blockIdx.x / lines.groups;
    const int64_t x = args.x.begin + (int64_t)tile * lines.tile_pixels;
    const int64_t y = args.y.begin + (int64_t)blockIdx.y * args.band;
    return {args.first_slice + blockIdx.z,
            x,
            y,
            (int64_t)(blockIdx.x - tile * lines.groups) * MAX_GROUP,
            (int)min(args.x.end - x, (int64_t)lines.tile_pixels),
            (int)min(args.y.end - y, (int64_t)args.band)};
}

/* This thread's column of a block's outputs. */
struct gp_output {
    int64_t index, channel; /* of its first sample */
    int rows;               /* 0 if it lies outside */
};

GP_INLINE gp_output gp_output_of(const gp_line_args &args, const gp_region &outputs) {
    const gp_place place = gp_place_of(args, (int)threadIdx.x);
    const int64_t channel = outputs.channel + place.channel;
    const bool inside = place.pixel < outputs.pixels && channel < args.plan.inner;
    return {gp_line_row(args, outputs.slice, outputs.y) +
                (outputs.x + place.pixel) * args.plan.inner + channel,
            channel, inside ? outputs.rows : 0};
}

/* Writes nothing if `row` is negative. */
GP_INLINE void gp_write_line(const gp_line_args &args, const gp_output &output, int row,
                             float (&values)[LINE]) {
    gp_finish_line(args, output.index + row * args.pitch, output.channel,
                   row < 0 ? 0 : output.rows - row, values);
}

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

GP_INLINE unsigned gp_shared_address(const float *shared) {
    return (unsigned)__cvta_generic_to_shared(shared);
}

/* Starts a copy of one float or of a quad. Memory works best in whole lines, so a halo's few
 * samples fetch the rest of theirs into the cache, for the block next door. */
template <int Floats> GP_INLINE void gp_copy_async(unsigned to, const void *from) {
#if __CUDA_ARCH__ >= 800
    if (Floats == QUAD)
        asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16;" ::"r"(to), "l"(from));
    else
        asm volatile("cp.async.ca.shared.global.L2::256B [%0], [%1], 4;" ::"r"(to), "l"(from));
#else
    __pipeline_memcpy_async(__cvta_shared_to_generic(to), from, Floats * sizeof(float));
#endif
}

/* The index of a region's first sample if it can be copied as it lies, with no decoding and no
 * border; or -1. */
GP_INLINE int64_t gp_plain_start(const gp_line_args &args, const gp_region &region) {
    const int64_t *size = args.plan.size;
    const bool plain = args.plain_in && (region.slice | region.x | region.y) >= 0 &&
                       region.x + region.pixels <= size[GP_X] &&
                       region.y + region.rows <= size[GP_Y];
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
        const gp_place place = gp_place_of(args, n);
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

/* Stages the first `count` of these rows. The whole warp must call this. */
GP_INLINE void gp_stage_line(const gp_line_args &args, const gp_column &column, const gp_rows &rows,
                             int count, float *to, int pitch) {
    if (args.in.decode.dtype == GP_F32 && !args.in.decode.alpha && rows.first >= 0) {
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
    gp_decode_line(args, column, rows, values);
#pragma unroll
    for (int i = 0; i < LINE; i++) {
        if (i < count)
            to[i * pitch] = values[i];
    }
}

/* As gp_stage, for any region. */
template <int BlockLines>
GP_INLINE void gp_stage_decoded(const gp_line_args &args, const gp_region &region, float *shared,
                                gp_staging steps) {
    const int share = (region.rows + BlockLines - 1) / BlockLines;
    const int begin = BlockLines == 1 ? 0 : gp_uniform(threadIdx.y) * share;
    const int end = min(begin + share, region.rows);
    for (int row = begin; row < end;) {
        const gp_rows rows = gp_rows_at(args, region.slice, region.y + row, min(end - row, LINE));
#pragma unroll 1
        for (int n = gp_uniform(threadIdx.x); n < region.pixels * args.group;
             n += (int)blockDim.x) {
            const gp_place place = gp_place_of(args, n + gp_lane());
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

/* Starts to copy a region, decoded, to shared memory. The block is `BlockLines` tall. */
template <int BlockLines>
GP_INLINE void gp_stage(const gp_line_args &args, const gp_region &region, float *shared,
                        gp_staging steps) {
    if (const int64_t start = gp_plain_start(args, region); start >= 0)
        gp_stage_plain<BlockLines>(args, start, region.pixels * args.group, region.rows, shared,
                                   steps);
    else
        gp_stage_decoded<BlockLines>(args, region, shared, steps);
    __syncwarp();
}

GP_INLINE void gp_await_staging() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
}

/* Adds N taps to a line of sums. The first LINE samples start at `head`, the rest at `tail`. */
template <int N, int Pitch, bool AnyZero = true>
GP_INLINE void gp_add_taps(float (&sums)[LINE], const float *head, const float *tail,
                           const float4 *weights) {
    float4 quads[(N + QUAD - 1) / QUAD];
#pragma unroll
    for (int i = 0; i < (N + QUAD - 1) / QUAD; i++)
        quads[i] = weights[i];
    float samples[LINE + N - 1];
#pragma unroll
    for (int i = 0; i < LINE + N - 1; i++)
        samples[i] = i < LINE ? head[i * Pitch] : tail[(i - LINE) * Pitch];
#pragma unroll
    for (int t = 0; t < N; t++) {
        const float4 quad = quads[t / QUAD];
        const float weight = t % 4 == 0   ? quad.x
                             : t % 4 == 1 ? quad.y
                             : t % 4 == 2 ? quad.z
                                          : quad.w;
#pragma unroll
        for (int i = 0; i < LINE; i++)
            sums[i] = AnyZero ? gp_tap(weight, samples[i + t], sums[i])
                              : fmaf(weight, samples[i + t], sums[i]);
    }
}

GP_INLINE void gp_carry_line(float (&totals)[LINE], float (&sums)[LINE]) {
#pragma unroll
    for (int i = 0; i < LINE; i++)
        gp_carry(&totals[i], &sums[i]);
}

GP_INLINE void gp_add_totals(float (&sums)[LINE], const float (&totals)[LINE]) {
#pragma unroll
    for (int i = 0; i < LINE; i++)
        sums[i] += totals[i];
}

#endif
