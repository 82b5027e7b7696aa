/* The general method runs a kernel for each axis, with float32 between them. It takes any ratio and
 * any number of channels, and it writes any type. A steep y goes through steep.cu, and so does
 * a steep x after it, with the samples transposed between them. */
#include "kernels/cuda/convert/convert.cuh"
#include "kernels/cuda/resample/resample.cuh"
#include "kernels/cuda/resample/steep.cuh"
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
    steep_axis steep_x, steep_y;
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
    const gp_resample &plan = step->resample;
    int rc = GP_OK;
    /* A narrow image would leave most of a warp idle. */
    if (plan.y.steep && plan.x.in * plan.inner >= WARP && gp_resample_fits_int(plan))
        rc = steep_prepare(&state->tables, plan.y, step->load.dtype, &state->steep_y, err);
    if (rc == GP_OK && state->steep_y.device.runs && plan.x.steep)
        rc = steep_prepare(&state->tables, plan.x, GP_F32, &state->steep_x, err);
    if (rc == GP_OK && !state->steep_x.device.runs)
        rc = upload_axis(&state->tables, &state->x, plan.x, err);
    if (rc == GP_OK && !state->steep_y.device.runs)
        rc = upload_axis(&state->tables, &state->y, plan.y, err);
    if (rc == GP_OK)
        rc = gp_tables_add(&state->tables, &state->store.gains, step->store.gains,
                           step->store.channels.count, err);
    return rc;
}

void release(void *opaque) {
    passes_state *state = static_cast<passes_state *>(opaque);
    steep_free(&state->steep_x);
    steep_free(&state->steep_y);
}

/* If `across` is not 0, the results are transposed into rows of that length. */
int run_steep_y(gp_cuda *cuda, const gp_step *step, const passes_state *state, const pass_args &y,
                int64_t across, gp_error *err) {
    const int64_t row_bytes = y.in_pitch * gp_dtype_size(step->load.dtype);
    const steep_pass pass = {.in = static_cast<const char *>(y.in) -
                                   step->resample.y.first[y.y_begin] * row_bytes,
                             .in_row_bytes = row_bytes,
                             .in_image_bytes = step->resample.y.in * row_bytes,
                             .images = y.images,
                             .columns = y.in_pitch,
                             .outputs = {y.y_begin, y.y_begin + y.height},
                             .group_columns = y.in_pitch,
                             .group_used = y.in_pitch,
                             .row_stride = across ? 1 : y.in_pitch,
                             .group_stride = 0,
                             .column_stride = across ? across : 1,
                             .out = y.out,
                             .store = GP_STORE_PLAIN,
                             .out_index = 0};
    return steep_run_pass(cuda, state->steep_y, pass, &cuda->scratch[3], err);
}

/* Each pixel of a row has become a row, with a group of columns for each channel. */
int run_steep_x(gp_cuda *cuda, const gp_step *step, const passes_state *state, const pass_args &x,
                int64_t across, gp_error *err) {
    const steep_pass pass = {.in = static_cast<const char *>(x.in),
                             .in_row_bytes = x.inner * across * (int64_t)sizeof(float),
                             .in_image_bytes = 0,
                             .images = 1,
                             .columns = x.inner * across,
                             .outputs = {0, step->resample.x.out},
                             .group_columns = across,
                             .group_used = x.images * x.height,
                             .row_stride = x.inner,
                             .group_stride = 1,
                             .column_stride = x.row_samples,
                             .out = x.out,
                             .store = x.store,
                             .out_index = x.out_index};
    return steep_run_pass(cuda, state->steep_x, pass, &cuda->scratch[3], err);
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
    const int64_t rows = first.images * first.height;
    const int64_t across = state->steep_x.device.runs ? gp_round_up(rows, QUAD) : 0;
    int rc =
        gp_cuda_reserve(between, gp_max(rows, across) * first.row_samples * sizeof(float), err);
    first.out = between->data;
    if (rc == GP_OK)
        rc = state->steep_y.device.runs
                 ? run_steep_y(cuda, step, state, first, across, err)
                 : launch_pass(cuda, plan.y_first, step->load.dtype, first, err);
    if (rc < 0)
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
    return across ? run_steep_x(cuda, step, state, second, across, err)
                  : launch_pass(cuda, !plan.y_first, GP_F32, second, err);
}

int64_t scratch_samples(const gp_step *step, int64_t in_height, int64_t height) {
    const gp_resample &plan = step->resample;
    const int64_t sums = plan.y.steep ? QUAD + steep_sum_rows(in_height, height) : 0;
    return plan.y_first ? (height + sums) * plan.x.in * plan.inner : in_height * step->row_samples;
}

} // namespace

const gp_resample_method gp_resample_passes = {narrow, prepare, run, scratch_samples, release};
