/* GP_STEP_COLOUR on CUDA. Photographs take the fixed method, whose kernel keeps the tables in
 * shared memory and moves four pixels at a time as whole words. Everything else is a thread for
 * each pixel, with the tables read through the cache. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/colour_space.h"

namespace {

constexpr int THREADS = 256;
constexpr int FIXED_THREADS = 512;
constexpr int GROUP = sizeof(uint32_t); /* So many pixels fill whole words. */
constexpr int LEAST_GROUPS = 8;         /* for a thread, to repay loading the tables */

struct colour_args {
    gp_colour_conversion plan;
    gp_dtype from, to;
    const void *in;
    void *out;
    gp_range pixels;
};

__global__ void __launch_bounds__(THREADS) any_kernel(const __grid_constant__ colour_args args) {
    const int64_t i = args.pixels.begin + (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (i < args.pixels.end)
        gp_convert_colour(&args.plan, args.from, args.to, args.out, args.in, i);
}

struct fixed_args {
    int32_t matrix[3][3];
    const uint32_t *tables, *in;
    uint32_t *out;
    int64_t groups;
};

template <int Channels>
__global__ void __launch_bounds__(FIXED_THREADS)
    fixed_kernel(const __grid_constant__ fixed_args args) {
    extern __shared__ uint32_t table_words[];
    for (int i = threadIdx.x; i < (int)(sizeof(gp_fixed_tables) / GROUP); i += FIXED_THREADS)
        table_words[i] = args.tables[i];
    __syncthreads();
    const auto *tables = reinterpret_cast<const gp_fixed_tables *>(table_words);
    for (int64_t group = (int64_t)blockIdx.x * FIXED_THREADS + threadIdx.x; group < args.groups;
         group += (int64_t)gridDim.x * FIXED_THREADS) {
        uint32_t in[Channels];
        uint32_t out[Channels] = {};
#pragma unroll
        for (int w = 0; w < Channels; w++)
            in[w] = __ldg(args.in + group * Channels + w);
        const auto level = [&](int i) { return in[i / GROUP] >> 8 * (i % GROUP) & 0xff; };
#pragma unroll
        for (int i = 0; i < GROUP * Channels; i += Channels) {
            const gp_fixed_pixel pixel =
                gp_convert_fixed(tables, args.matrix, level(i), level(i + 1), level(i + 2));
#pragma unroll
            for (int c = 0; c < Channels; c++)
                out[(i + c) / GROUP] |= (c < 3 ? pixel.of[c % 3] : level(i + c))
                                        << 8 * ((i + c) % GROUP);
        }
#pragma unroll
        for (int w = 0; w < Channels; w++)
            args.out[group * Channels + w] = out[w];
    }
}

struct colour_state {
    gp_tables tables;
    gp_colour_conversion plan;
    int resident_blocks;
};

auto fixed_kernel_for(const gp_colour_conversion &plan) {
    return plan.extra ? fixed_kernel<4> : fixed_kernel<3>;
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    colour_state *state = gp_cuda_new_state<colour_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_colour_conversion &plan = state->plan = step->colour;
    const int rc = plan.tables ? gp_tables_add_bytes(&state->tables, &state->plan.tables,
                                                     step->colour.tables, plan.table_bytes, err)
                               : GP_OK;
    if (rc < 0 || plan.method != GP_COLOUR_FIXED || plan.extra > 1)
        return rc;
    return gp_cuda_resident_blocks(
        state->tables.cuda, reinterpret_cast<const void *>(fixed_kernel_for(plan)), FIXED_THREADS,
        sizeof(gp_fixed_tables), &state->resident_blocks, err);
}

int launch_fixed(const colour_state *state, const gp_step *step, const colour_args &all,
                 gp_error *err) {
    fixed_args args = {.tables = static_cast<const uint32_t *>(state->plan.tables),
                       .in = static_cast<const uint32_t *>(all.in),
                       .out = static_cast<uint32_t *>(all.out),
                       .groups = all.pixels.end / GROUP};
    memcpy(args.matrix, static_cast<const gp_fixed_tables *>(step->colour.tables)->matrix,
           sizeof args.matrix);
    const int64_t blocks =
        gp_min(gp_ceil_div(args.groups, FIXED_THREADS * LEAST_GROUPS), state->resident_blocks);
    return gp_cuda_launch(state->tables.cuda, fixed_kernel_for(state->plan), (unsigned)blocks,
                          FIXED_THREADS, sizeof(gp_fixed_tables), args, err);
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    const colour_state *state = static_cast<colour_state *>(opaque);
    colour_args args = {.plan = state->plan,
                        .from = step->load.dtype,
                        .to = step->store.dtype,
                        .in = gp_work_input(work, step, gp_step_needs(step, work->rows).begin),
                        .out = work->out[0],
                        .pixels = {0, gp_length(work->rows)}};
    const bool aligned =
        (reinterpret_cast<uintptr_t>(args.in) | reinterpret_cast<uintptr_t>(args.out)) % GROUP == 0;
    int rc = GP_OK;
    if (state->resident_blocks && aligned && args.pixels.end >= GROUP) {
        rc = launch_fixed(state, step, args, err);
        args.pixels.begin = args.pixels.end / GROUP * GROUP;
    }
    const unsigned blocks = (unsigned)gp_ceil_div(gp_length(args.pixels), THREADS);
    return rc < 0 || !blocks
               ? rc
               : gp_cuda_launch(state->tables.cuda, any_kernel, blocks, THREADS, 0, args, err);
}

} // namespace

const gp_kernel gp_colour_cuda = {prepare, run, gp_cuda_free_state};
