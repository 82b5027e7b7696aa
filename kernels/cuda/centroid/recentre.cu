/* GP_STEP_RECENTRE on CUDA. It is a small part of a round, so a thread takes a whole cluster. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/recentre.h"

namespace {

constexpr int THREADS = 8; /* Each reads its own lines of memory, so they are spread thinly. */

struct recentre_args {
    gp_recentre plan;
    gp_step_shape shape;
    int64_t first;
    double *sums;
    gp_movement *movements;
};

__global__ void recentre_kernel(const __grid_constant__ recentre_args args) {
    if (const int64_t i = (int64_t)blockIdx.x * THREADS + threadIdx.x; i < args.shape.rows)
        args.movements[i] =
            gp_recentre_cluster(&args.plan, args.first + i, args.sums + i * args.shape.row_samples);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const recentre_args args = {step->recentre,
                                {gp_length(work->rows), step->row_samples},
                                work->rows.begin,
                                static_cast<double *>(work->out[0]),
                                static_cast<gp_movement *>(work->out[1])};
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), recentre_kernel,
                          (unsigned)gp_ceil_div(args.shape.rows, THREADS), THREADS, 0, args, err);
}

} // namespace

const gp_kernel gp_recentre_cuda = {nullptr, run};
