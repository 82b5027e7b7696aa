/* GP_STEP_WARP on CUDA. This file chooses the kernel and its grid.
 *
 * staged.cu takes an affine map on 2 or 3 axes with any filter but nearest. The input must have up
 * to 4 channels of u8, u16, i16 or floats, and the box under a tile must fit in shared memory.
 * volume.cu takes the commonest deformations of a scan. gather.cu takes anything else. */
#include "kernels/cuda/warp/grids.cuh"
#include "kernels/cuda/warp/warp.cuh"

namespace {

struct warp_state {
    gp_deforming_tables tables;
    gp_warp_kernel kernel;
    gp_warp_args args;
};

/* Of the least power of two that reaches `count`, up to `most`. */
int bits_for(int64_t count, int most) {
    int bits = 0;
    while (bits < most && (int64_t)1 << bits < count)
        bits++;
    return bits;
}

void choose_gather_tile(gp_warp_args *args) {
    constexpr int run_bits = 4;
    constexpr int cell_bits = 6;
    static_assert(1 << cell_bits == GP_WARP_CELL);
    const gp_warp &plan = args->plan;
    const int slowest = plan.axes == 3 ? GP_Z : GP_Y;
    args->channel_bits = plan.inner > 4 ? bits_for(plan.inner, WARP_BITS) : 0;
    /* With one channel, setting up is much of a thread's work, so it gets twice the outputs. */
    const int widest = plan.axes == 2 && plan.inner == 1 ? cell_bits : WARP_BITS;
    int left = BLOCK_BITS - args->channel_bits;
    for (int axis = 0; axis < slowest; left -= args->side_bits[axis++])
        args->side_bits[axis] =
            bits_for(plan.out[axis], plan.axes == 1 ? left : (int)gp_min(left, widest));
    args->side_bits[slowest] = (int)gp_min(left + run_bits, cell_bits);
    /* Turned, a row of 32 outputs has its taps in too many cache lines. */
    if (plan.axes == 2 && plan.taps > 1 && !args->channel_bits && args->side_bits[GP_X] == widest)
        args->fold_bits = plan.inner == 1 ? 2 : 1;
}

void set_run(gp_warp_args *args) {
    const int slowest = args->plan.axes == 3 ? GP_Z : GP_Y;
    args->run_bits = BLOCK_BITS - args->channel_bits;
    for (int axis = 0; axis < slowest; axis++)
        args->run_bits -= args->side_bits[axis];
    for (int row = 0; row < GP_MAX_SPATIAL; row++) /* wraps only if no thread has a second output */
        args->run_steps[row] =
            (int64_t)((uint64_t)args->plan.steps[row][slowest] << args->run_bits);
    args->run_bytes = args->out_strides[slowest] * args->out_size << args->run_bits;
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    warp_state *state = gp_cuda_new_state<warp_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    gp_warp_args &args = state->args;
    gp_warp &plan = args.plan = step->warp;
    if (plan.axes == 1)
        plan.in[GP_Y] = plan.out[GP_Y] = plan.images;
    args.in.load = step->load;
    args.store = step->store;
    args.in_size = gp_dtype_size(step->load.dtype);
    args.out_size = gp_dtype_size(step->store.dtype);
    args.alpha = gp_warp_alpha(step);
    args.plain_out = !step->store.alpha && !step->store.gains;
    args.gain_each = args.store.gains && args.store.channels.count == plan.inner &&
                     args.store.channels.stride == 1;
    args.in_strides[0] = args.out_strides[0] = plan.inner;
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        args.plain_firsts[axis] = (unsigned)gp_clamp(plan.in[axis] - plan.taps + 1, 0, GP_NEAR);
        const gp_range firsts = {plan.bounds[axis].begin >> 1, (plan.bounds[axis].end - 1) >> 1};
        args.reached[axis] = {(unsigned)firsts.begin, gp_length(firsts) < GP_NEAR
                                                          ? (unsigned)gp_length(firsts)
                                                          : UINT32_MAX};
        args.in_strides[axis + 1] = args.in_strides[axis] * plan.in[axis];
        args.out_strides[axis + 1] = args.out_strides[axis] * plan.out[axis];
    }
    state->kernel = gp_warp_staged_kernel(reinterpret_cast<gp_cuda *>(device), &args);
    if (!state->kernel)
        state->kernel = gp_warp_volume_kernel(*step, &args);
    if (!state->kernel) {
        state->kernel = gp_warp_gather_kernel(*step);
        choose_gather_tile(&args);
    }
    set_run(&args);
    gp_term first = {};
    const int rc = gp_upload_deformation(&state->tables, &plan.deformation, &first, err);
    args.grid = first.grid;
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables.tables, &args.store.gains, step->store.gains,
                                  step->store.channels.count, err);
}

int64_t tiles_along(const gp_warp_args &args, int axis) {
    const gp_range tiles = gp_warp_tiles(args.box.along[axis], 1 << args.side_bits[axis]);
    return tiles.end - tiles.begin;
}

/* Takes as much off the front of `whole` as one grid can hold. */
gp_range take(gp_range *whole, int side_bits, int64_t tiles) {
    const gp_range part = {whole->begin,
                           gp_min(((whole->begin >> side_bits) + tiles) << side_bits, whole->end)};
    whole->begin = part.end;
    return part;
}

int launch(const gp_cuda *cuda, const warp_state &state, gp_warp_args args, const gp_box &box,
           gp_error *err) {
    int rc = GP_OK;
    args.box = box;
    for (gp_range z = box.along[GP_Z]; z.begin < z.end;) {
        args.box.along[GP_Z] = take(&z, args.side_bits[GP_Z], MAX_GRID);
        args.tiles_deep = (unsigned)tiles_along(args, GP_Z);
        for (gp_range images = box.images; images.begin < images.end;) {
            const gp_range some = args.box.images = take(&images, 0, MAX_GRID / args.tiles_deep);
            for (gp_range y = box.along[GP_Y]; y.begin < y.end && rc == GP_OK;) {
                args.box.along[GP_Y] = take(&y, args.side_bits[GP_Y], MAX_GRID);
                const dim3 grid((unsigned)tiles_along(args, GP_X),
                                (unsigned)tiles_along(args, GP_Y),
                                (unsigned)(some.end - some.begin) * args.tiles_deep);
                rc = gp_cuda_launch(cuda, state.kernel, grid, BLOCK_THREADS, args.layout.bytes,
                                    args, err);
            }
        }
    }
    return rc;
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    const warp_state *state = static_cast<warp_state *>(opaque);
    gp_warp_args args = state->args;
    args.in = {step->load, work->in[0], work->in_first[0]};
    args.layout.misalignment = (int)((uintptr_t)work->in[0] / args.in_size % sizeof(float4));
    args.out = work->out[0];
    if (args.grid.values)
        args.in_end = static_cast<const char *>(
            gp_work_input(work, step, gp_step_needs(step, work->rows).end));
    args.pixels_aligned =
        ((uintptr_t)work->in[0] / args.in_size - work->in_first[0]) % args.plan.inner == 0 &&
        (uintptr_t)work->out[0] / args.out_size % args.plan.inner == 0;
    args.out_first = work->rows.begin * step->row_samples;
    int rc = GP_OK;
    for (gp_range rows = work->rows; rows.begin < rows.end && rc == GP_OK;)
        rc = launch(reinterpret_cast<gp_cuda *>(device), *state, args,
                    gp_take_box(args.plan.out, &rows), err);
    return rc;
}

} // namespace

const gp_kernel gp_warp_cuda = {prepare, run, gp_free_deforming_state};
