/* Tables and launch shape for shrink_kernel.cuh. */
#include "kernels/cuda/resample.cuh"
#include "kernels/cuda/shrink_kernel.cuh"

namespace {

using kernel_fn = void (*)(shrink_args);

struct shrink_state {
    gp_tables tables;
    shrink_args args;
    kernel_fn aligned, unaligned;
    int threads;
    int resident;    /* blocks that the GPU runs at once */
    int start_rows;  /* what starting a band costs, in output rows */
    int visit_bytes; /* of shared memory */
};

/* The inputs of nonzero weight under each output, widened so that neither end ever falls. */
void find_windows(const gp_axis &axis, gp_range *windows) {
    for (int64_t o = 0; o < axis.out; o++) {
        const float *weights = axis.weights + o * axis.taps;
        int64_t begin = 0;
        int64_t end = axis.taps;
        while (end > 1 && weights[end - 1] == 0.0F)
            end--;
        while (begin < end - 1 && weights[begin] == 0.0F)
            begin++;
        windows[o] = {axis.first[o] + begin,
                      gp_max(axis.first[o] + end, o > 0 ? windows[o - 1].end : 0)};
    }
    for (int64_t o = axis.out - 2; o >= 0; o--)
        windows[o].begin = gp_min(windows[o].begin, windows[o + 1].begin);
}

float weight_of(const gp_axis &axis, int64_t o, int64_t input) {
    if (o >= axis.out || input < axis.first[o] || input >= axis.first[o] + axis.taps)
        return 0.0F;
    return axis.weights[o * axis.taps + input - axis.first[o]];
}

/* The most outputs that are open at once. */
int64_t count_open(const gp_range *windows, int64_t outputs) {
    int64_t most = 0;
    for (int64_t oldest = 0, o = 0; o < outputs; o++) {
        while (windows[oldest].end <= windows[o].begin)
            oldest++;
        most = gp_max(most, o - oldest + 1);
    }
    return most;
}

template <gp_dtype In, int Open> void choose_kernels(const gp_step *step, shrink_state *state) {
    state->aligned = shrink_kernel<In, Open, shrink_mode::aligned>;
    state->unaligned = shrink_kernel<In, Open, shrink_mode::unaligned>;
    if (In == GP_U8 && step->decode.alpha)
        state->aligned = shrink_kernel<GP_U8, Open, shrink_mode::rgba>;
}

/* Rows that no output reads get no visit; a row that closes several outputs gets one for each. */
template <int Open>
int prepare_y(const gp_step *step, const gp_range *windows, shrink_state *state, gp_error *err) {
    const gp_axis &axis = step->resample.y;
    const gp_host_table<shrink_visit<Open>> visits(axis.in + axis.out);
    const gp_host_table<shrink_span> spans(axis.out);
    if (!visits.items || !spans.items)
        return GP_FAIL_MEMORY(err);
    const float scale = gp_first_pass_scale(step->decode.dtype);
    int count = 0;
    for (int64_t oldest = 0, unopened = 0, row = 0; oldest < axis.out; row++) {
        row = gp_max(row, windows[oldest].begin);
        for (; unopened < axis.out && windows[unopened].begin <= row; unopened++)
            spans[unopened] = {count, 0, (int)oldest};
        for (int k = 0; k < Open; k++)
            visits[count].weights[k] = weight_of(axis, oldest + k, row) * scale;
        do {
            visits[count].row = (uint32_t)row;
            visits[count].closes = windows[oldest].end <= row + 1;
            if (visits[count++].closes)
                spans[oldest++].end = count;
        } while (oldest < axis.out && windows[oldest].end <= row + 1);
    }
    for (int64_t o = 0; o < axis.out; o++) {
        const int staged = spans[gp_min(o + SHRINK_BATCH, axis.out) - 1].end - spans[o].begin;
        /* A later batch goes on from the end of the one before, which is never further back. */
        state->visit_bytes = (int)gp_max(state->visit_bytes,
                                         (staged + SHRINK_LOOKAHEAD) * sizeof(shrink_visit<Open>));
    }

    const gp_dtype in = step->decode.dtype;
    (in == GP_U8    ? choose_kernels<GP_U8, Open>
     : in == GP_U16 ? choose_kernels<GP_U16, Open>
     : in == GP_F16 ? choose_kernels<GP_F16, Open>
                    : choose_kernels<GP_F32, Open>)(step, state);
    const int rc = gp_tables_add(&state->tables, &state->args.spans, spans.items, axis.out, err);
    return rc < 0 ? rc
                  : gp_tables_add_bytes(&state->tables, &state->args.visits, visits.items,
                                        count * sizeof(shrink_visit<Open>), err);
}

int shared_bytes(const gp_step *step, const shrink_state *state, int threads) {
    return SHRINK_PITCH * threads * shrink_quads(step->decode.dtype) * (int)sizeof(float4) +
           state->visit_bytes;
}

/* Whether strips of `pixels` outputs all fit in `capacity` input pixels. */
bool strips_fit(const shrink_args &args, const int *starts, int pixels, int capacity) {
    for (int x = 0; x < args.out_width; x += pixels) {
        const int last = (int)gp_min(x + pixels, args.out_width) - 1;
        if (starts[last] + args.steps * QUAD - starts[x] > capacity)
            return false;
    }
    return true;
}

/* Picks the block size that covers a row with the fewest threads. */
bool choose_strips(const gp_cuda *cuda, const gp_step *step, const int *starts,
                   shrink_state *state) {
    shrink_args &args = state->args;
    const int64_t width = args.out_width;
    int64_t best = INT64_MAX;
    for (int threads = TUNE("S_MIN", WARP); threads <= TUNE("S_MAX", SHRINK_MAX_THREADS); threads += WARP) {
        const int capacity = threads * shrink_quads(step->decode.dtype) * QUAD / args.channels;
        if (shared_bytes(step, state, threads) > cuda->shared_limit ||
            !strips_fit(args, starts, 1, capacity))
            continue;
        const int64_t advance = capacity - args.steps * QUAD + QUAD;
        int64_t strips = gp_max((starts[width - 1] - starts[0]) / advance, 1);
        while (!strips_fit(args, starts, (int)gp_ceil_div(width, strips), capacity))
            strips += 1 + strips / 64;
        if (strips * threads < best) {
            best = strips * threads;
            state->threads = threads;
            args.strip_pixels = (int)gp_ceil_div(width, strips);
            args.strips = (int)gp_ceil_div(width, args.strip_pixels);
        }
    }
    return best != INT64_MAX;
}

int prepare_x(const gp_cuda *cuda, const gp_step *step, const gp_range *windows,
              shrink_state *state, gp_error *err) {
    const gp_axis &axis = step->resample.x;
    shrink_args &args = state->args;
    const gp_host_table<int> starts(axis.out);
    if (!starts.items)
        return GP_FAIL_MEMORY(err);
    for (int64_t o = 0; o < axis.out; o++) {
        starts[o] = (int)(windows[o].begin / QUAD * QUAD);
        args.steps = (int)gp_max(args.steps, gp_ceil_div(windows[o].end - starts[o], QUAD));
    }
    if (!choose_strips(cuda, step, starts.items, state))
        return GP_UNFIT;

    const gp_host_table<float4> weights(args.steps * axis.out);
    if (!weights.items)
        return GP_FAIL_MEMORY(err);
    const float scale = gp_second_pass_scale(step->decode.dtype);
    for (int64_t i = 0; i < args.steps * axis.out; i++) {
        const int64_t o = i % axis.out;
        const auto at = [&](int k) {
            return weight_of(axis, o, starts[o] + i / axis.out * QUAD + k) * scale;
        };
        weights[i] = make_float4(at(0), at(1), at(2), at(3));
    }
    const int rc = gp_tables_add(&state->tables, &args.starts, starts.items, axis.out, err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &args.weights, weights.items,
                                  args.steps * axis.out, err);
}

void narrow(gp_step *step) {
    const gp_decode &decode = step->decode;
    const gp_encode &encode = step->encode;
    if (!gp_is_native(decode.dtype) || decode.srgb_white != 0.0F ||
        (decode.alpha && (decode.alpha != 4 || decode.dtype != GP_U8)))
        step->decode = GP_DECODE_PLAIN;
    const bool gains_in_pixel =
        !encode.gains || encode.channels.count == 1 ||
        (encode.channels.stride == 1 && encode.channels.count == step->resample.inner);
    if (!gp_is_native(encode.dtype) || encode.srgb_white != 0.0F || encode.alpha == 2 ||
        !gains_in_pixel)
        step->encode = GP_ENCODE_PLAIN;
}

void describe(const gp_step *step, shrink_args *args) {
    const gp_resample &plan = step->resample;
    args->channels = (int)plan.inner;
    args->out_width = (int)plan.x.out;
    args->in_row_bytes = (uint32_t)(plan.x.in * plan.inner * gp_dtype_size(step->decode.dtype));
    args->out_row_bytes = (uint32_t)gp_step_row_bytes(step);
    args->in_image_bytes = plan.y.in * args->in_row_bytes;
    args->out_image_bytes = plan.y.out * args->out_row_bytes;
    args->out_dtype = step->encode.dtype;
    args->unpremultiply = step->encode.alpha != 0;
    args->has_gains = step->encode.gains != nullptr;
    for (int c = 0; args->has_gains && c < args->channels; c++)
        args->gains[c] = step->encode.gains[c % step->encode.channels.count];
}

int prepare(const gp_cuda *cuda, const gp_step *step, void **opaque, gp_error *err) {
    const gp_resample &plan = step->resample;
    if (plan.inner > 4 || plan.x.steep || plan.y.steep || !gp_resample_fits_int(plan))
        return GP_UNFIT;
    shrink_state *state = gp_cuda_new_state<shrink_state>(opaque);
    const gp_host_table<gp_range> windows(gp_max(plan.x.out, plan.y.out));
    if (!state || !windows.items)
        return GP_FAIL_MEMORY(err);
    describe(step, &state->args);

    find_windows(plan.y, windows.items);
    const int64_t open = count_open(windows.items, plan.y.out);
    if (open > SHRINK_MAX_OPEN)
        return GP_UNFIT;
    int rc = (open == 1   ? prepare_y<1>
                    : open == 2 ? prepare_y<2>
                    : open <= 4 ? prepare_y<4>
                                : prepare_y<SHRINK_MAX_OPEN>)(step, windows.items, state, err);
    if (rc < 0)
        return rc;
    find_windows(plan.x, windows.items);
    if ((rc = prepare_x(cuda, step, windows.items, state, err)) != GP_OK)
        return rc;
    state->start_rows = (int)open + 1;
    return gp_cuda_resident_blocks(cuda, reinterpret_cast<const void *>(state->aligned), state->threads,
                                   shared_bytes(step, state, state->threads), &state->resident, err);
}

/* Short bands fill the GPU evenly, but each pays again to start. This picks the height whose waves
 * of blocks end soonest. */
int choose_band(const shrink_state *state, int64_t columns, int64_t height) {
    int64_t best_rows = 0;
    int64_t best_time = INT64_MAX;
    for (int64_t rows = SHRINK_BATCH;; rows += gp_round_up(rows / 8 + 1, SHRINK_BATCH)) {
        const int64_t waves = gp_ceil_div(columns * gp_ceil_div(height, rows), state->resident);
        const int64_t time = waves * (rows + state->start_rows);
        if (time < best_time) {
            best_time = time;
            best_rows = rows;
        }
        if (rows >= height)
            return (int)best_rows;
    }
}

int run(gp_cuda *cuda, const gp_step *step, const void *opaque, const gp_frame &frame,
        gp_error *err) {
    const shrink_state *state = static_cast<const shrink_state *>(opaque);
    const gp_block &block = frame.block;
    shrink_args args = state->args;
    args.in = static_cast<const char *>(frame.in) -
              step->resample.y.first[block.y.begin] * args.in_row_bytes;
    args.out = static_cast<char *>(frame.out) - block.y.begin * args.out_row_bytes;
    args.y_begin = (int)block.y.begin;
    args.y_end = (int)block.y.end;

    const unsigned quad_bytes = QUAD * gp_dtype_size(step->decode.dtype);
    const bool aligned = ((uintptr_t)args.in | args.in_row_bytes) % quad_bytes == 0;
    const int64_t height = block.y.end - block.y.begin;
    const int64_t columns = (block.images.end - block.images.begin) * args.strips;
    args.band_rows = TUNE("S_BAND", choose_band(state, columns, height));
    args.bands = (int)gp_ceil_div(height, args.band_rows);
    return gp_cuda_launch(cuda, aligned ? state->aligned : state->unaligned,
                          (unsigned)(columns * args.bands), state->threads,
                          shared_bytes(step, state, state->threads), args, err);
}

} // namespace

const gp_resample_method gp_resample_shrink = {narrow, prepare, run, false};
