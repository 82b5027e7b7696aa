/* A pass of any shape, or two short ones: a block stages the inputs under one patch at a time, and
 * adds the patch's columns to its lines.
 *
 * A pass of up to 16 x 16 taps needs one staging, and its weights are kernel parameters. So are
 * those of two short passes, where the sums of the x pass stay in registers. A larger pass needs a
 * staging for each patch of 16 x 16 taps. */
#include "kernels/cuda/convolve/direct.cuh"

namespace {

/* A narrow image stages shorter rows, so that more of its small blocks fit a multiprocessor. */
constexpr int WIDE_PITCH = TILE_SAMPLES + (GP_PATCH - 1) * MAX_GROUP + QUAD;
constexpr int NARROW_PITCH = WIDE_PITCH / 2;

/* Returns the region's first sample. Where all rows are aligned it copies whole quads, which take
 * up to three more samples on either side. Each eight lanes then keep to one cache line. */
template <int BlockLines, int Pitch>
GP_INLINE const float *stage_region(const gp_line_args &args, const gp_region &region,
                                    float *shared) {
    const int64_t start = args.plain_in ? gp_plain_start(args, region) : -1;
    if (start < 0 || args.pitch % QUAD || (uintptr_t)gp_plain_input(args, 0) % sizeof(float4)) {
        gp_stage<BlockLines, true>(args, region, shared, {Pitch, args.group, 1});
        return shared;
    }
    constexpr int across = 8;
    const int samples = region.pixels * args.group;
    const float *corner = gp_plain_input(args, start);
    const int lead = (int)((uintptr_t)corner / sizeof(float)) &
                     (samples + across * QUAD <= Pitch ? across * QUAD - 1 : QUAD - 1);
    const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
    const int step = (int)(blockDim.x / across) * BlockLines;
    const int first = (int)(thread % across) * QUAD;
    int row = (int)(thread / across);
    const float *from = corner + row * args.pitch + (first - lead);
    unsigned to = gp_shared_address(shared + row * Pitch + first);
#pragma unroll 1
    for (; row < region.rows;
         row += step, from += step * args.pitch, to += step * Pitch * sizeof(float)) {
#pragma unroll
        for (int i = 0; i < Pitch; i += across * QUAD) {
            if (i == 0 ? first + QUAD > lead && first < lead + samples : first + i < lead + samples)
                gp_copy_async<QUAD>(to + i * sizeof(float), from + i);
        }
    }
    __syncwarp();
    return shared + lead;
}

/* Returns the first sample in this thread's column. */
template <int BlockLines, int Pitch>
GP_INLINE const float *stage_patch(const gp_line_args &args, gp_region region,
                                   const gp_dense_patch &patch) {
    extern __shared__ __align__(128) float shared[];
    region.x += patch.x;
    region.y += patch.y;
    region.pixels += patch.width - 1;
    region.rows += patch.height - 1;
    const float *samples = stage_region<BlockLines, Pitch>(args, region, shared);
    gp_await_staging();
    return samples + threadIdx.x;
}

template <bool AnyZero, int Pitch>
GP_INLINE void add_patch(const gp_line_args &args, const gp_dense_patch &patch,
                         const float4 *weights, const float *samples, float (&sums)[LINE]) {
    gp_with_constant<1, LINE>(patch.height, [&]<int N>() {
        int left = patch.width;
#pragma unroll 1
        do {
            gp_add_taps<N, Pitch, AnyZero>(sums, samples, samples + LINE * Pitch, weights);
            samples += args.group;
            weights += (N + QUAD - 1) / QUAD;
        } while (--left);
    });
}

/* An x and a y pass over one patch. The x pass's sums stay in registers. */
template <bool AnyZero, int Pitch>
GP_INLINE void add_passes(const gp_direct_args &args, const gp_dense_patch &patch,
                          const float *samples, float (&sums)[LINE]) {
    gp_with_constant<1, SHORT_TAPS>(patch.height, [&]<int N>() {
        const float *weight = &args.weights.near[0]->x;
        float across[LINE + N - 1] = {};
        int left = patch.width;
#pragma unroll 1
        do {
            if (!AnyZero || *weight != 0.0F) {
#pragma unroll
                for (int i = 0; i < LINE + N - 1; i++)
                    across[i] = fmaf(*weight, samples[i * Pitch], across[i]);
            }
            samples += args.lines.group;
            weight++;
        } while (--left);
        gp_add_taps<N, 1, AnyZero>(sums, across, across + LINE, args.weights.near[1]);
    });
}

/* With no sums to keep while it stages, a thread can take its column's lines in turn. That halves
 * the work of setting up, and the smaller blocks keep more copies in flight. */
template <int Passes, int Pitch>
__global__ void __launch_bounds__(TILE_SAMPLES, 8)
    patch_kernel(const __grid_constant__ gp_direct_args args) {
    const gp_stencil &across = args.lines.plan.passes[0];
    const gp_stencil &down = args.lines.plan.passes[Passes - 1];
    const gp_dense_patch patch = {-(int)across.before[GP_X],
                                  -(int)down.before[GP_Y],
                                  0,
                                  (int)across.size[GP_X],
                                  (int)down.size[GP_Y],
                                  false,
                                  0};
    const gp_region outputs = gp_block_outputs(args);
    const float *samples = stage_patch<1, Pitch>(args.lines, outputs, patch);
    const gp_line_output output = gp_output_of(args.lines, outputs);
#pragma unroll 1
    for (int row = 0; row < outputs.rows; row += LINE) {
        float sums[LINE] = {};
        gp_with_constant<0, 1>(args.weights.any_zero, [&]<int AnyZero>() {
            if constexpr (Passes == 1)
                add_patch<AnyZero, Pitch>(args.lines, patch, args.weights.near[0],
                                          samples + row * Pitch, sums);
            else
                add_passes<AnyZero, Pitch>(args, patch, samples + row * Pitch, sums);
        });
        gp_write_line(args.lines, output, row, sums);
        __syncwarp();
    }
}

__global__ void __launch_bounds__(TILE_THREADS, 3)
    patches_kernel(const __grid_constant__ gp_direct_args args) {
    const gp_convolve &plan = args.lines.plan;
    const gp_region outputs = gp_block_outputs(args);
    const int64_t image = outputs.slice / plan.size[GP_Z];
    const int64_t z = outputs.slice - image * plan.size[GP_Z];
    float sums[LINE] = {};
    float totals[LINE] = {};
    bool carried = false;
    for (int i = 0; i < args.weights.patch_count; i++) {
        const gp_dense_patch patch = args.weights.patches[i];
        gp_region region = outputs;
        region.slice = gp_extended_slice(plan, image, z + patch.z);
        __syncthreads();
        const float *samples = stage_patch<TILE_LINES, WIDE_PITCH>(args.lines, region, patch);
        if (patch.carry_first)
            gp_carry_line(totals, sums);
        carried |= patch.carry_first;
        gp_with_constant<0, 1>(args.weights.any_zero, [&]<int AnyZero>() {
            add_patch<AnyZero, WIDE_PITCH>(args.lines, patch, args.weights.far + patch.weights,
                                           samples + threadIdx.y * LINE * WIDE_PITCH, sums);
        });
    }
    if (carried)
        gp_add_totals(sums, totals);
    gp_write_line(args.lines, gp_output_of(args.lines, outputs), (int)threadIdx.y * LINE, sums);
}

int shared_bytes(const gp_line_args &lines, int pitch) {
    const gp_stencil &down = lines.plan.passes[lines.plan.pass_count - 1];
    const int rows = TILE_ROWS + (int)gp_min(down.size[GP_Y], GP_PATCH) - 1;
    return rows * pitch * (int)sizeof(float);
}

} // namespace

gp_direct_launch gp_patch_launch(const gp_line_args &lines) {
    const bool one = lines.plan.pass_count == 1;
    if ((lines.tile_pixels + GP_PATCH - 1) * lines.group <= NARROW_PITCH)
        return {one ? patch_kernel<1, NARROW_PITCH> : patch_kernel<2, NARROW_PITCH>,
                shared_bytes(lines, NARROW_PITCH), 1};
    return {one ? patch_kernel<1, WIDE_PITCH> : patch_kernel<2, WIDE_PITCH>,
            shared_bytes(lines, WIDE_PITCH), 1};
}

gp_direct_launch gp_patches_launch(const gp_line_args &lines) {
    return {patches_kernel, shared_bytes(lines, WIDE_PITCH), TILE_LINES};
}
