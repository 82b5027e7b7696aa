/* GP_STEP_LUCY_PHASE on CUDA. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/deconvolve.h"

namespace {

constexpr int THREADS = 256;
constexpr int SAMPLES = 8; /* for each thread, whose loads are in flight together */

struct phase_args {
    gp_lucy plan;
    const float *a, *b;
    float *out;
    int64_t count;
};

__global__ void __launch_bounds__(THREADS) phase_kernel(const __grid_constant__ phase_args args) {
    const int64_t first = (int64_t)blockIdx.x * THREADS * SAMPLES + threadIdx.x;
    float a[SAMPLES] = {};
    float b[SAMPLES] = {};
#pragma unroll
    for (int k = 0; k < SAMPLES; k++) {
        if (const int64_t i = first + k * THREADS; i < args.count) {
            a[k] = args.a[i];
            b[k] = args.b[i];
        }
    }
#pragma unroll
    for (int k = 0; k < SAMPLES; k++) {
        if (const int64_t i = first + k * THREADS; i < args.count)
            args.out[i] = gp_lucy_sample(&args.plan, args.plan.phase, a[k], b[k],
                                         gp_lucy_is_visible(&args.plan, args.a, i));
    }
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const int64_t first = work->rows.begin * step->row_samples;
    const float *a = static_cast<const float *>(gp_work_input(work, step, first));
    const phase_args args = {
        step->lucy, a,
        work->in[1] ? static_cast<const float *>(work->in[1]) + (first - work->in_first[1]) : a,
        static_cast<float *>(work->out[0]), gp_length(work->rows) * step->row_samples};
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), phase_kernel,
                          (unsigned)gp_ceil_div(args.count, THREADS * SAMPLES), THREADS, 0, args,
                          err);
}

} // namespace

const gp_kernel gp_lucy_phase_cuda = {nullptr, run};
