/* Tables and launch shape for grow_kernel.cuh. */
#include "kernels/cuda/resample/grow_kernel.cuh"
#include "kernels/cuda/resample/resample.cuh"

namespace {

constexpr int WARP_SHARED_WANTED = 7 << 10; /* leaves room for 28 warps on a multiprocessor */
constexpr int MIN_BAND = 8;

using kernel_fn = void (*)(grow_args);

struct kernel_pair {
    kernel_fn aligned, shifted;
};

struct grow_state {
    gp_tables tables;
    grow_args args;
    kernel_pair kernels;
};

template <gp_dtype In, gp_dtype Out, int Taps>
constexpr kernel_pair pair = {
    grow_kernel<In, Out, Taps, grow_mode::aligned>,
    grow_kernel<In, Out, Taps, Out == GP_F32 ? grow_mode::aligned : grow_mode::shifted>};

/* Null for dtypes that have no kernels. */
template <int Taps> const kernel_pair *find_kernels(gp_dtype in, gp_dtype out, bool rgba) {
    constexpr kernel_fn premultiplying = grow_kernel<GP_U8, GP_U8, Taps, grow_mode::rgba>;
    static const struct {
        gp_dtype in, out;
        bool rgba;
        kernel_pair kernels;
    } table[] = {
        {GP_U8, GP_U8, true, {premultiplying, premultiplying}},
        {GP_U8, GP_U8, false, pair<GP_U8, GP_U8, Taps>},
        {GP_U8, GP_F16, false, pair<GP_U8, GP_F16, Taps>},
        {GP_U8, GP_F32, false, pair<GP_U8, GP_F32, Taps>},
        {GP_U16, GP_U16, false, pair<GP_U16, GP_U16, Taps>},
        {GP_U16, GP_F32, false, pair<GP_U16, GP_F32, Taps>},
        {GP_F16, GP_F16, false, pair<GP_F16, GP_F16, Taps>},
        {GP_F16, GP_F32, false, pair<GP_F16, GP_F32, Taps>},
        {GP_F32, GP_F32, false, pair<GP_F32, GP_F32, Taps>},
    };
    for (const auto &entry : table) {
        if (entry.in == in && entry.out == out && entry.rgba == rgba)
            return &entry.kernels;
    }
    return nullptr;
}

void narrow(gp_step *step) {
    const gp_load &load = step->load;
    const gp_store &store = step->store;
    const bool srgb = load.srgb_white != 0.0F || store.srgb_white != 0.0F;
    if (load.alpha == 4 && store.alpha == 4 && !srgb && !store.gains &&
        find_kernels<2>(load.dtype, store.dtype, true))
        return;
    if (!gp_is_native(load.dtype) || load.alpha || load.srgb_white != 0.0F)
        step->load = GP_LOAD_PLAIN;
    /* Only the kernels that change the dtype spend instructions on a gain. */
    const bool gain_fits = !store.gains || (store.channels.count == 1 && load.dtype != store.dtype);
    if (store.alpha || store.srgb_white != 0.0F || !gain_fits ||
        !find_kernels<2>(load.dtype, store.dtype, false))
        step->store = GP_STORE_PLAIN;
}

int prepare_strips(const gp_step *step, int taps, const int *offsets, grow_state *state,
                   gp_error *err) {
    grow_args &args = state->args;
    const int64_t width = WARP * grow_samples(taps);
    args.strips = (int)gp_ceil_div(args.out_samples, width);
    const gp_host_table<grow_strip> strips(args.strips);
    if (!strips.items)
        return GP_FAIL_MEMORY(err);
    int64_t widest = 0;
    for (int strip = 0; strip < args.strips; strip++) {
        gp_range span = {INT64_MAX, 0};
        for (int64_t i = strip * width; i < gp_min((strip + 1) * width, args.out_samples); i++)
            span = {gp_min(span.begin, offsets[i]), gp_max(span.end, offsets[i])};
        const int64_t firsts = span.end - span.begin + gp_dtype_size(step->load.dtype);
        strips[strip] = {(int)span.begin,
                         (int)(firsts + (step->resample.x.taps - 1) * args.pixel_bytes)};
        widest = gp_max(widest, firsts + (int64_t)(taps - 1) * args.pixel_bytes);
    }
    /* The pieces of one row must not reach those of the next. */
    args.shared_pitch = (int)(gp_round_up(widest, GROW_COPY_BYTES) + GROW_COPY_BYTES +
                              args.in_row_bytes % GROW_COPY_BYTES);
    return gp_tables_add(&state->tables, &args.strip_table, strips.items, args.strips, err);
}

int prepare_x(const gp_step *step, int taps, grow_state *state, gp_error *err) {
    const gp_resample &plan = step->resample;
    grow_args &args = state->args;
    const int64_t count = args.out_samples;
    const gp_host_table<int> offsets(count);
    const gp_host_table<float> weights(count * taps);
    if (!offsets.items || !weights.items)
        return GP_FAIL_MEMORY(err);
    const float scale = gp_first_pass_scale(step->load.dtype);
    for (int64_t i = 0; i < count; i++) {
        const int64_t o = i / plan.inner;
        offsets[i] =
            (int)(plan.x.first[o] * plan.inner + i % plan.inner) * gp_dtype_size(step->load.dtype);
        for (int t = 0; t < plan.x.taps; t++)
            weights[t * count + i] = plan.x.weights[o * plan.x.taps + t] * scale;
    }
    int rc = prepare_strips(step, taps, offsets.items, state, err);
    if (rc == GP_OK)
        rc = gp_tables_add(&state->tables, &args.x_offsets, offsets.items, count, err);
    if (rc == GP_OK)
        rc = gp_tables_add(&state->tables, &args.x_weights, weights.items, count * taps, err);
    return rc;
}

int prepare_y(const gp_step *step, int taps, grow_state *state, gp_error *err) {
    const gp_axis &axis = step->resample.y;
    const gp_host_table<int> first(axis.out);
    const gp_host_table<float> weights(axis.out * taps);
    if (!first.items || !weights.items)
        return GP_FAIL_MEMORY(err);
    const float scale = gp_second_pass_scale(step->load.dtype);
    for (int64_t o = 0; o < axis.out; o++) {
        first[o] = (int)axis.first[o];
        for (int t = 0; t < axis.taps; t++)
            weights[o * taps + t] = axis.weights[o * axis.taps + t] * scale;
    }
    const int rc = gp_tables_add(&state->tables, &state->args.y_first, first.items, axis.out, err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &state->args.y_weights, weights.items,
                                  axis.out * taps, err);
}

/* For the most input rows under a band, wherever it starts. */
int64_t warp_shared_bytes(const grow_args &args, const gp_axis &axis, int64_t taps) {
    int64_t rows = 0;
    for (int64_t o = 0; o < axis.out; o++)
        rows = gp_max(rows,
                      axis.first[gp_min(o + args.band_rows, axis.out) - 1] - axis.first[o] + taps);
    return gp_round_up(rows * args.shared_pitch + GROW_COPY_BYTES, GROW_COPY_BYTES);
}

void describe(const gp_step *step, grow_args *args) {
    const gp_resample &plan = step->resample;
    gp_frame_args_size(args, step);
    args->pixel_bytes = (int)plan.inner * gp_dtype_size(step->load.dtype);
    args->out_samples = (int)step->row_samples;
    args->y_taps = (int)plan.y.taps;
    args->has_gain = step->store.gains != nullptr;
    if (args->has_gain)
        args->gain = step->store.gains[0];
}

int prepare(const gp_cuda *cuda, const gp_step *step, void **opaque, gp_error *err) {
    const gp_resample &plan = step->resample;
    const int64_t taps = gp_round_up(gp_max(plan.x.taps, plan.y.taps), 2);
    if (taps > GROW_MAX_TAPS || plan.inner > cuda->shared_limit || !gp_resample_fits_int(plan))
        return GP_UNFIT;
    grow_state *state = gp_cuda_new_state<grow_state>(&cuda->base, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    grow_args &args = state->args;
    describe(step, &args);
    state->kernels =
        *(taps == 2   ? find_kernels<2>
          : taps == 4 ? find_kernels<4>
                      : find_kernels<GROW_MAX_TAPS>)(step->load.dtype, step->store.dtype,
                                                     step->load.alpha != 0);
    const int rc = prepare_x(step, (int)taps, state, err);
    if (rc < 0)
        return rc;
    args.band_rows = GROW_MAX_BAND;
    while (args.band_rows > MIN_BAND && warp_shared_bytes(args, plan.y, taps) > WARP_SHARED_WANTED)
        args.band_rows -= MIN_BAND;
    const int64_t shared = warp_shared_bytes(args, plan.y, taps);
    if (GROW_WARPS * shared > cuda->shared_limit)
        return GP_UNFIT;
    args.warp_shared_bytes = (int)shared;
    return prepare_y(step, (int)taps, state, err);
}

int run(gp_cuda *cuda, const gp_step *step, const void *opaque, const gp_frame &frame,
        gp_error *err) {
    const grow_state *state = static_cast<const grow_state *>(opaque);
    const gp_block &block = frame.block;
    grow_args args = state->args;
    gp_frame_args_place(&args, step, frame);
    const bool aligned = ((uintptr_t)args.out | args.out_row_bytes) % 4 == 0;
    args.bands = (int)gp_ceil_div(block.y.end - block.y.begin, args.band_rows);
    args.tiles = (uint32_t)((block.images.end - block.images.begin) * args.bands * args.strips);
    return gp_cuda_launch(cuda, aligned ? state->kernels.aligned : state->kernels.shifted,
                          (unsigned)gp_ceil_div(args.tiles, GROW_WARPS), GROW_WARPS * WARP,
                          GROW_WARPS * args.warp_shared_bytes, args, err);
}

} // namespace

const gp_resample_method gp_resample_grow = {narrow, prepare, run};
