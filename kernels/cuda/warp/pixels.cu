/* GP_STEP_GENERAL_WARP and GP_STEP_REORIENT on CUDA. A thread makes one pixel, straight from global
 * memory. A block is a few rows high, so that its pixels share their taps. */
#include "kernels/cuda/warp/grids.cuh"

#include "kernels/math/wide/reorient.h"
#include "kernels/math/wide/window.h"

namespace {

constexpr int THREADS = 256;

struct pixel_args {
    gp_step step; /* with its terms in device memory */
    gp_samples in;
    gp_range rows;
    void *out;
    gp_extent extent;
    int in_size, out_size;
};

template <gp_step_kind Kind>
__global__ void __launch_bounds__(THREADS, 2)
    pixel_kernel(const __grid_constant__ pixel_args args) {
    const gp_step &step = args.step;
    for (int64_t row = args.rows.begin + (int64_t)blockIdx.y * blockDim.y + threadIdx.y;
         row < args.rows.end; row += (int64_t)gridDim.y * blockDim.y) {
        gp_place place = gp_place_at(&args.extent, row, 0);
        for (int64_t x = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; x < args.extent.size[GP_X];
             x += (int64_t)gridDim.x * blockDim.x) {
            place.at[GP_X] = x;
            const int64_t index = row * step.row_samples + x * args.extent.inner;
            char *out = static_cast<char *>(args.out) +
                        (index - args.rows.begin * step.row_samples) * args.out_size;
            if constexpr (Kind == GP_STEP_REORIENT)
                gp_reorient_pixel(&step, place,
                                  static_cast<const char *>(args.in.data) +
                                      (index - args.in.first) * args.in_size,
                                  out);
            else
                gp_general_warp_pixel(&step, &args.in, place, out);
        }
    }
}

struct pixel_state {
    gp_deforming_tables tables;
    gp_step step;
};

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    pixel_state *state = gp_cuda_new_state<pixel_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    state->step = *step;
    gp_term first;
    return gp_upload_deformation(&state->tables, &state->step.warp.deformation, &first, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const pixel_args args = {static_cast<pixel_state *>(state)->step,
                             {step->load, work->in[0], work->in_first[0]},
                             work->rows,
                             work->out[0],
                             gp_wide_extent(step),
                             gp_dtype_size(step->load.dtype),
                             gp_dtype_size(step->store.dtype)};
    const gp_row_grid shape = gp_cuda_tile_grid(gp_length(work->rows), step->warp.out[GP_X]);
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device),
                          step->kind == GP_STEP_REORIENT ? pixel_kernel<GP_STEP_REORIENT>
                                                         : pixel_kernel<GP_STEP_GENERAL_WARP>,
                          shape.grid, shape.block, 0, args, err);
}

} // namespace

const gp_kernel gp_general_warp_cuda = {prepare, run, gp_free_deforming_state};
const gp_kernel gp_reorient_cuda = {prepare, run, gp_free_deforming_state};
