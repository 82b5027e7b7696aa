/* GP_STEP_SPLINE on CUDA. After the convolution, a thread takes one column of one band of rows. On
 * finite data it reads two coefficients and is done. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/wide/spline.h"

namespace {

struct repair_args {
    gp_spline spline;
    gp_samples in;
    gp_range rows;
    int64_t row_samples;
    void *out;
};

template <gp_dtype T, class Sample>
__global__ void __launch_bounds__(256) repair_kernel(const __grid_constant__ repair_args args) {
    const int64_t height = gp_spline_band(&args.spline);
    for (int64_t top = args.rows.begin + ((int64_t)blockIdx.y * blockDim.y + threadIdx.y) * height;
         top < args.rows.end; top += (int64_t)gridDim.y * blockDim.y * height) {
        const gp_range band = {top, min(top + height, args.rows.end)};
        const bool one_image = gp_spline_in_one_image(&args.spline, band);
        Sample *out = static_cast<Sample *>(args.out) + (top - args.rows.begin) * args.row_samples;
        for (int64_t column = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
             column < args.row_samples; column += (int64_t)gridDim.x * blockDim.x)
            gp_spline_repair_band(&args.spline, &args.in, band, one_image, column, T, out);
    }
}

const gp_kernel &convolution_of(const gp_step *step) {
    return step->store.dtype == GP_F64 ? gp_wide_convolve_cuda : gp_convolve_cuda;
}

int prepare(gp_device *device, const gp_step *step, void **state, gp_error *err) {
    return convolution_of(step).prepare(device, step, state, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const int rc = convolution_of(step).run(device, step, state, work, err);
    if (rc < 0)
        return rc;
    const repair_args args = {gp_spline_of(step),
                              {step->load, work->in[0], work->in_first[0]},
                              work->rows,
                              step->row_samples,
                              work->out[0]};
    const gp_row_grid shape = gp_cuda_row_grid(
        gp_ceil_div(gp_length(work->rows), gp_spline_band(&args.spline)), step->row_samples);
    const auto kernel =
        step->store.dtype == GP_F64 ? repair_kernel<GP_F64, double> : repair_kernel<GP_F32, float>;
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), kernel, shape.grid, shape.block, 0,
                          args, err);
}

int64_t memory(const gp_program *program, gp_range rows) {
    const gp_kernel &kernel = convolution_of(program->step);
    return kernel.memory ? kernel.memory(program, rows) : 0;
}

} // namespace

const gp_kernel gp_spline_cuda = {prepare, run, gp_cuda_free_state, memory};
