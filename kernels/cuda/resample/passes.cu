/* The general method runs a kernel for each axis, with float32 between them. It takes any ratio and
 * any number of channels, and it writes any type. */
#include "kernels/cuda/convert/convert.cuh"
#include "kernels/cuda/resample/resample.cuh"
#include "kernels/math/filter.h"

namespace {

/* The output is dense: [images][height][row_samples]. */
struct pass_args {
    gp_axis axis;    /* in device memory */
    int64_t y_begin; /* the first output, if along y */
    int64_t images, height, row_samples, inner;
    const void *in;
    int64_t in_pitch, in_image_pitch;
    void *out;
    gp_store store;
    int64_t out_index; /* of the first sample, in the whole output */
};

/* A thread makes several samples that share their weights: along y, columns a block's width apart;
 * along x, neighbouring rows. */
template <gp_dtype In, bool AlongY>
__global__ void pass_kernel(const __grid_constant__ pass_args args) {
    constexpr int lines = GP_FILTER_LINES;
    constexpr int down = AlongY ? 1 : lines;
    constexpr int across = AlongY ? lines : 1;
    const gp_axis &axis = args.axis;
    const int64_t rows = args.images * args.height;
    for (int64_t top = ((int64_t)blockIdx.y * blockDim.y + threadIdx.y) * down; top < rows;
         top += (int64_t)gridDim.y * blockDim.y * down) {
        /* Lines beyond an edge repeat the one before. */
        int64_t row_starts[down];
        int64_t image = top / args.height;
        int64_t y = top - image * args.height;
        const int64_t y_out = args.y_begin + y;
#pragma unroll
        for (int k = 0; k < down; k++) {
            const int64_t y_in = AlongY ? axis.first[y_out] - axis.first[args.y_begin] : y;
            row_starts[k] = image * args.in_image_pitch + y_in * args.in_pitch;
            if (top + k + 1 < rows && ++y == args.height) {
                y = 0;
                image++;
            }
        }
        for (int64_t left = (int64_t)blockIdx.x * blockDim.x * across + threadIdx.x;
             left < args.row_samples; left += (int64_t)gridDim.x * blockDim.x * across) {
            const int64_t o = AlongY ? y_out : left / args.inner;
            const int64_t shift = AlongY ? 0 : (axis.first[o] - o) * args.inner;
            int64_t starts[lines];
            int64_t places[lines];
            int64_t i = left;
#pragma unroll
            for (int k = 0; k < lines; k++) {
                starts[k] = row_starts[k % down] + shift + i;
                places[k] = min(top + k % down, rows - 1) * args.row_samples + i;
                i += AlongY && i + blockDim.x < args.row_samples ? blockDim.x : 0;
            }
            float values[lines];
            gp_filter_lines(&axis, o, In, args.in, starts, AlongY ? args.in_pitch : args.inner,
                            lines, values);
#pragma unroll
            for (int k = 0; k < lines; k++)
                gp_sample_store(args.store.dtype, args.out, places[k],
                                gp_apply_gain(args.store, args.out_index + places[k], values[k]));
        }
    }
}

template <bool AlongY>
int launch_along(const gp_cuda *cuda, gp_dtype in, const pass_args &args, gp_error *err) {
    const auto kernel = in == GP_U8    ? pass_kernel<GP_U8, AlongY>
                        : in == GP_U16 ? pass_kernel<GP_U16, AlongY>
                        : in == GP_F16 ? pass_kernel<GP_F16, AlongY>
                                       : pass_kernel<GP_F32, AlongY>;
    const gp_row_grid shape =
        gp_cuda_row_grid(gp_ceil_div(args.images * args.height, AlongY ? 1 : GP_FILTER_LINES),
                         gp_ceil_div(args.row_samples, AlongY ? GP_FILTER_LINES : 1));
    return gp_cuda_launch(cuda, kernel, shape.grid, shape.block, 0, args, err);
}

int launch_pass(const gp_cuda *cuda, bool along_y, gp_dtype in, const pass_args &args,
                gp_error *err) {
    return (along_y ? launch_along<true> : launch_along<false>)(cuda, in, args, err);
}

struct passes_state {
    gp_tables tables;
    gp_axis x, y;
    gp_store store;
};

void narrow(gp_step *step) {
    if (!gp_is_native(step->load.dtype) || step->load.alpha || step->load.srgb_white != 0.0F)
        step->load = GP_LOAD_PLAIN;
    if (step->store.alpha || step->store.srgb_white != 0.0F)
        step->store = GP_STORE_PLAIN;
}

int upload_axis(gp_tables *tables, gp_axis *copy, const gp_axis &axis, gp_error *err) {
    *copy = axis;
    const int rc = gp_tables_add(tables, &copy->first, axis.first, axis.out, err);
    return rc < 0 ? rc
                  : gp_tables_add(tables, &copy->weights, axis.weights, axis.out * axis.taps, err);
}

int prepare(const gp_cuda *cuda, const gp_step *step, void **opaque, gp_error *err) {
    passes_state *state = gp_cuda_new_state<passes_state>(&cuda->base, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    state->store = step->store;
    int rc = upload_axis(&state->tables, &state->x, step->resample.x, err);
    if (rc == GP_OK)
        rc = upload_axis(&state->tables, &state->y, step->resample.y, err);
    if (rc == GP_OK)
        rc = gp_tables_add(&state->tables, &state->store.gains, step->store.gains,
                           step->store.channels.count, err);
    return rc;
}

int run(gp_cuda *cuda, const gp_step *step, const void *opaque, const gp_frame &frame,
        gp_error *err) {
    const passes_state *state = static_cast<const passes_state *>(opaque);
    const gp_resample &plan = step->resample;
    const gp_block &block = frame.block;
    const gp_range inputs = gp_axis_needs(&plan.y, block.y);
    const int64_t in_pitch = plan.x.in * plan.inner;
    const int64_t height = block.y.end - block.y.begin;

    pass_args first = {.axis = plan.y_first ? state->y : state->x,
                       .y_begin = block.y.begin,
                       .images = block.images.end - block.images.begin,
                       .height = plan.y_first ? height : inputs.end - inputs.begin,
                       .row_samples = plan.y_first ? in_pitch : step->row_samples,
                       .inner = plan.inner,
                       .in = frame.in,
                       .in_pitch = in_pitch,
                       .in_image_pitch = plan.y.in * in_pitch,
                       .out = nullptr,
                       .store = GP_STORE_PLAIN,
                       .out_index = 0};
    gp_buffer *between = &cuda->scratch[2];
    int rc = gp_cuda_reserve(between,
                             first.images * first.height * first.row_samples * sizeof(float), err);
    first.out = between->data;
    if (rc < 0 || (rc = launch_pass(cuda, plan.y_first, step->load.dtype, first, err)) < 0)
        return rc;

    pass_args second = first;
    second.axis = plan.y_first ? state->x : state->y;
    second.height = height;
    second.row_samples = step->row_samples;
    second.in = between->data;
    second.in_pitch = first.row_samples;
    second.in_image_pitch = first.height * first.row_samples;
    second.out = frame.out;
    second.store = state->store;
    second.out_index = (block.images.begin * plan.y.out + block.y.begin) * step->row_samples;
    return launch_pass(cuda, !plan.y_first, GP_F32, second, err);
}

} // namespace

const gp_resample_method gp_resample_passes = {narrow, prepare, run, true};
