/* GP_STEP_MIX on CUDA. A thread makes one pixel, so that a warp reads each weight together. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/mix.h"

namespace {

constexpr int THREADS = 256;

struct mix_args {
    gp_mix mix;
    gp_dtype from, to;
    const void *in;
    void *out;
    int64_t pixels;
};

__global__ void __launch_bounds__(THREADS) mix_kernel(const __grid_constant__ mix_args args) {
    const int64_t pixel = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (pixel >= args.pixels)
        return;
    for (int c = 0; c < args.mix.channels; c++)
        gp_sample_store_wide(args.to, args.out, pixel * args.mix.channels + c,
                             gp_mix_channel(&args.mix, args.from, args.in, pixel, c));
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const mix_args args = {.mix = step->mix,
                           .from = step->load.dtype,
                           .to = step->store.dtype,
                           .in = gp_work_input(work, step, work->rows.begin * step->mix.channels),
                           .out = work->out[0],
                           .pixels = gp_length(work->rows)};
    const unsigned blocks = (unsigned)gp_ceil_div(args.pixels, THREADS);
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), mix_kernel, blocks, THREADS, 0, args,
                          err);
}

} // namespace

const gp_kernel gp_mix_cuda = {nullptr, run};
