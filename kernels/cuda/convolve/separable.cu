/* Passes along x, alone or fused with one along y. For them a thread's line lies along a row, and a
 * warp's lanes down the rows; odd pitches keep both directions free of bank conflicts. The sums
 * turn back into columns through shared memory.
 *
 * For two fused passes, a block moves down a band of rows and keeps the results of the x pass in a
 * ring. For an x pass alone, a few long rows are folded into an image. */
#include "kernels/cuda/convolve/direct.cuh"

namespace {

static_assert(TILE_ROWS == WARP);

constexpr int HELD_PITCH = TILE_SAMPLES + 1;
constexpr int HELD_BLOCK = LINE * HELD_PITCH; /* floats under one row of lines */
constexpr int SEGMENT = 64;                   /* taps that rows_kernel stages for at once */

/* A row holds its channels one after another, each starting in its own share of the banks. */
__host__ __device__ gp_staging staging_for(const gp_line_args &args, int taps) {
    const int pixels = args.tile_pixels + taps - 1;
    const int share = (WARP + args.group - 1) / args.group;
    const int channel = pixels + ((share - pixels) & (WARP - 1));
    return {((args.group - 1) * channel + pixels) | 1, 1, channel};
}

/* Adds a pass's taps to a line of sums. `next` gives the first of each LINE samples in turn. */
template <int Pitch, class Next>
GP_INLINE void add_pass(float (&sums)[LINE], const float4 *weights, int taps, bool any_zero,
                        Next next) {
    const float *head = next();
#pragma unroll 1
    for (; taps >= LINE && !any_zero; taps -= LINE, weights += LINE / QUAD) {
        const float *tail = next();
        gp_add_taps<LINE, Pitch, false>(sums, head, tail, weights);
        head = tail;
    }
#pragma unroll 1
    for (; taps > 0; taps -= LINE, weights += LINE / QUAD) {
        const float *tail = next();
        gp_with_constant<1, LINE>(
            taps, [&]<int N>() { gp_add_taps<N, Pitch>(sums, head, tail, weights); });
        head = tail;
    }
}

/* The channel and first pixel of the nth line in a row. */
GP_INLINE gp_group_place line_along_x(const gp_line_args &args, int n) {
    const gp_group_place place = gp_place_of(args, n);
    return {place.pixel * LINE, place.channel};
}

GP_INLINE void add_along_x(float (&sums)[LINE], gp_group_place line, const float *staged,
                           gp_staging steps, const float4 *weights, int taps, bool any_zero) {
    staged += gp_lane() * steps.row + line.channel * steps.channel + line.pixel - LINE;
    add_pass<1>(sums, weights, taps, any_zero, [&] { return staged += LINE; });
}

/* `row` receives this lane's row of the tile. */
GP_INLINE void hold(const gp_line_args &args, const float (&sums)[LINE], gp_group_place line,
                    float *row) {
    row += line.pixel * args.group + line.channel;
    if (args.group == 1) {
#pragma unroll
        for (int i = 0; i < LINE; i++)
            row[i] = sums[i];
    } else {
#pragma unroll
        for (int i = 0; i < LINE; i++)
            row[i * args.group] = sums[i];
    }
}

__global__ void __launch_bounds__(TILE_THREADS, 3)
    rows_kernel(const __grid_constant__ gp_direct_args args) {
    extern __shared__ float shared[];
    const gp_line_args &lines = args.lines;
    const gp_stencil &stencil = lines.plan.passes[0];
    const int taps = (int)stencil.size[GP_X];
    const gp_staging steps = staging_for(lines, min(taps, SEGMENT));
    const gp_group_place line = line_along_x(lines, gp_warp_index());
    float sums[LINE] = {};
    float totals[LINE] = {};
    for (int t = 0; t < taps; t += SEGMENT) {
        const int count = min(taps - t, SEGMENT);
        gp_region region = gp_block_outputs(args);
        region.x += t - stencil.before[GP_X];
        region.pixels += count - 1;
        gp_stage<TILE_LINES>(lines, region, shared, steps);
        gp_await_staging();
        if (t > 0 && t % GP_CARRY_TAPS == 0)
            gp_carry_line(totals, sums);
        add_along_x(sums, line, shared, steps, args.weights.far + t / QUAD, count,
                    args.weights.any_zero);
        __syncthreads();
    }
    if (taps > GP_CARRY_TAPS)
        gp_add_totals(sums, totals);
    hold(lines, sums, line, shared + gp_lane() * HELD_PITCH);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < LINE; i++)
        sums[i] = shared[threadIdx.y * HELD_BLOCK + i * HELD_PITCH + threadIdx.x];
    gp_write_line(lines, gp_output_of(lines, gp_block_outputs(args)), (int)threadIdx.y * LINE,
                  sums);
}

/* The blocks of held rows by which the outputs lag behind the x pass. */
__host__ __device__ int lag_of(const gp_convolve &plan) {
    return ((int)plan.passes[1].size[GP_Y] - 1 + LINE - 1) / LINE;
}

__device__ int wrapped(int block, int blocks) {
    return block >= blocks ? block - blocks : block;
}

/* A block marches down its band, and keeps the x pass's rows in a ring. The next inputs arrive
 * while the y pass runs. */
__global__ void __launch_bounds__(TILE_THREADS, 4)
    fused_kernel(const __grid_constant__ gp_direct_args args) {
    extern __shared__ float ring[];
    const gp_line_args &lines = args.lines;
    const gp_direct_weights &weights = args.weights;
    const gp_stencil &across = lines.plan.passes[0];
    const gp_stencil &down = lines.plan.passes[1];
    const gp_region outputs = gp_block_outputs(args);
    const gp_line_output output = gp_output_of(lines, outputs);
    const gp_staging steps = staging_for(lines, (int)across.size[GP_X]);
    const int blocks = lag_of(lines.plan) + TILE_LINES;
    float *staged = ring + blocks * HELD_BLOCK;
    const int inputs = outputs.rows + (int)down.size[GP_Y] - 1;
    int oldest = 0; /* the block that the y pass starts from, and the x pass then replaces */
    for (int row = 0;; row += TILE_ROWS) {

        if (row < inputs)
            gp_stage<TILE_LINES>(lines,
                                 {outputs.slice, outputs.x - across.before[GP_X],
                                  outputs.y - down.before[GP_Y] + row, outputs.channel,
                                  outputs.pixels + (int)across.size[GP_X] - 1,
                                  min(inputs - row, TILE_ROWS)},
                                 staged, steps);
        const int first = row - blocks * LINE;
        if (first + TILE_ROWS > 0) {
            const int line = (int)threadIdx.y;
            int block = oldest + line - 1;
            float sums[LINE] = {};
            add_pass<HELD_PITCH>(sums, weights.near[1], (int)down.size[GP_Y], weights.any_zero,
                                 [&] {
                                     block = wrapped(block + 1, blocks);
                                     return ring + block * HELD_BLOCK + threadIdx.x;
                                 });
            gp_write_line(lines, output, first + line * LINE, sums);
        }
        if (first + TILE_ROWS >= outputs.rows)
            return;
        gp_await_staging();
        float *held = ring + wrapped(oldest + gp_lane() / LINE, blocks) * HELD_BLOCK +
                      gp_lane() % LINE * HELD_PITCH;
        if (row < inputs) {
            const gp_group_place line = line_along_x(lines, gp_warp_index());
            float sums[LINE] = {};
            add_along_x(sums, line, staged, steps, weights.near[0], (int)across.size[GP_X],
                        weights.any_zero);
            hold(lines, sums, line, held);
        }
        oldest = wrapped(oldest + TILE_LINES, blocks);
        __syncthreads();
    }
}

} // namespace

gp_direct_launch gp_rows_launch(const gp_line_args &lines) {
    const int taps = (int)gp_min(lines.plan.passes[0].size[GP_X], SEGMENT);
    const int pitch = (int)gp_max(staging_for(lines, taps).row, HELD_PITCH);
    return {rows_kernel, TILE_ROWS * pitch * (int)sizeof(float), TILE_LINES};
}

gp_direct_launch gp_fused_launch(const gp_line_args &lines) {
    const int staged = TILE_ROWS * staging_for(lines, (int)lines.plan.passes[0].size[GP_X]).row;
    const int held = (lag_of(lines.plan) + TILE_LINES) * HELD_BLOCK;
    return {fused_kernel, (staged + held) * (int)sizeof(float), TILE_LINES};
}
