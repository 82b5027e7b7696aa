/* What the kernels of a direct convolution share. A block stages its inputs, and each thread keeps
 * a line of sums in registers: N taps along the line then cost LINE + N - 1 loads for LINE * N
 * multiplications. */
#ifndef GP_KERNELS_CUDA_CONVOLVE_DIRECT_CUH
#define GP_KERNELS_CUDA_CONVOLVE_DIRECT_CUH

#include "kernels/cuda/convolve/staging.cuh"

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

/* Beyond this many, the fused kernel repays turning its sums through shared memory. */
constexpr int SHORT_TAPS = 11;

/* One pass that is a single patch, or an x and a y pass of up to SHORT_TAPS; with near weights. */
gp_direct_launch gp_patch_launch(const gp_line_args &lines);

/* Any one pass, with far weights. */
gp_direct_launch gp_patches_launch(const gp_line_args &lines);

/* One pass along x, with far weights. */
gp_direct_launch gp_rows_launch(const gp_line_args &lines);

/* An x and a y pass, with near weights. Its band may be any multiple of TILE_ROWS. */
gp_direct_launch gp_fused_launch(const gp_line_args &lines);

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
struct gp_line_output {
    int64_t index, channel; /* of its first sample */
    int rows;               /* 0 if it lies outside */
};

GP_INLINE gp_line_output gp_output_of(const gp_line_args &args, const gp_region &outputs) {
    const gp_group_place place = gp_place_of(args, (int)threadIdx.x);
    const int64_t channel = outputs.channel + place.channel;
    const bool inside = place.pixel < outputs.pixels && channel < args.plan.inner;
    return {gp_line_row(args, outputs.slice, outputs.y) +
                (outputs.x + place.pixel) * args.plan.inner + channel,
            channel, inside ? outputs.rows : 0};
}

/* Writes nothing if `row` is negative. */
GP_INLINE void gp_write_line(const gp_line_args &args, const gp_line_output &output, int row,
                             float (&values)[LINE]) {
    gp_finish_line(args, output.index + row * args.pitch, output.channel,
                   row < 0 ? 0 : output.rows - row, values);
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
