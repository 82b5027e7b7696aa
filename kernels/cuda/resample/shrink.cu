/* Tables and launch shape for shrink_kernel.cuh. */
#include "kernels/cuda/resample/resample.cuh"
#include "kernels/cuda/resample/shrink_kernel.cuh"
#include "kernels/cuda/resample/shrink_schedule.cuh"

namespace {

using kernel_fn = void (*)(shrink_args);

struct shrink_state {
    gp_tables tables;
    shrink_args args;
    kernel_fn aligned, unaligned;
    float x_scale; /* undoes the scale of the y pass */
    int threads, shared_bytes;
    int resident;   /* blocks that the GPU runs at once */
    int start_rows; /* what starting a band costs, in output rows */
};

/* Linear light is a float, though it is made from a byte. */
gp_dtype summed_type(const gp_load &load) {
    return load.srgb_white != 0.0F ? GP_F32 : load.dtype;
}

uint32_t visit_weight(const gp_step *step, const shrink_turn &visit, int k, bool paired) {
    const auto weight = [&](int r) {
        return r < visit.rows ? shrink_weight(step->resample.y, visit.oldest + k, visit.row + r)
                              : 0.0F;
    };
    if (!paired)
        return gp_float_bits(weight(0) * gp_first_pass_scale(summed_type(step->load)));
    const auto units = [&](int r) { return (uint32_t)(uint16_t)(int)(weight(r) * GP_FIXED_ONE); };
    return units(0) | units(1) << 16;
}

template <gp_dtype In, int Open, bool Paired>
void choose_kernels(const gp_step *step, shrink_state *state) {
    state->aligned = shrink_kernel<In, Open, shrink_mode::aligned, Paired>;
    state->unaligned = shrink_kernel<In, Open, shrink_mode::unaligned, Paired>;
    if constexpr (In == GP_U8 && !Paired) {
        if (step->load.alpha)
            state->aligned = shrink_kernel<GP_U8, Open, shrink_mode::rgba, false>;
        if (step->load.srgb_white != 0.0F) {
            state->aligned = shrink_kernel<GP_U8, Open, shrink_mode::srgb, false>;
            state->unaligned = shrink_kernel<GP_U8, Open, shrink_mode::unaligned_srgb, false>;
        }
    }
}

template <int Open, bool Paired>
int prepare_visits(const gp_step *step, const shrink_schedule &plan, shrink_state *state,
                   gp_error *err) {
    const gp_dtype in = step->load.dtype;
    if constexpr (Paired)
        choose_kernels<GP_U8, Open, true>(step, state);
    else
        (in == GP_U8    ? choose_kernels<GP_U8, Open, false>
         : in == GP_U16 ? choose_kernels<GP_U16, Open, false>
         : in == GP_I16 ? choose_kernels<GP_I16, Open, false>
         : in == GP_F16 ? choose_kernels<GP_F16, Open, false>
                        : choose_kernels<GP_F32, Open, false>)(step, state);
    state->x_scale = Paired ? 1.0F / GP_FIXED_ONE : gp_second_pass_scale(summed_type(step->load));
    state->start_rows = (int)plan.open + 1;

    const gp_host_table<shrink_visit<Open>> visits(plan.count);
    if (!visits.items)
        return GP_FAIL_MEMORY(err);
    for (int i = 0; i < plan.count; i++) {
        visits[i].place = (uint32_t)plan.turns[i].row * 2 + plan.turns[i].closes;
        for (int k = 0; k < Open; k++)
            visits[i].weights[k] = visit_weight(step, plan.turns[i], k, Paired);
    }
    /* A band's first batch stages the most visits, since it begins with no sums. */
    const int64_t height = step->resample.y.out;
    for (int64_t o = 0; o < height; o++) {
        const int staged =
            plan.spans[gp_min(o + SHRINK_BATCH, height) - 1].end - plan.spans[o].begin;
        state->args.visit_bytes =
            (int)gp_max(state->args.visit_bytes, (staged + SHRINK_LOOKAHEAD) * sizeof visits[0]);
    }
    const int rc = gp_tables_add(&state->tables, &state->args.spans, plan.spans, height, err);
    return rc < 0 ? rc
                  : gp_tables_add_bytes(&state->tables, &state->args.visits, visits.items,
                                        plan.count * sizeof visits[0], err);
}

int prepare_y(const gp_step *step, const gp_range *windows, shrink_state *state, gp_error *err) {
    const gp_axis &axis = step->resample.y;
    const gp_host_table<shrink_turn> turns(axis.in + axis.out);
    const gp_host_table<shrink_span> spans(axis.out);
    if (!turns.items || !spans.items)
        return GP_FAIL_MEMORY(err);
    shrink_schedule plan = {turns.items, spans.items, 0, 0};

    /* Pairs pay only where most rows can join one. The sizes fit box, linear, cubic and lanczos3.
     */
    if (gp_resample_sums_bytes(&step->resample, &step->load)) {
        shrink_make_schedule(windows, axis.out, false, &plan);
        const int single_count = plan.count;
        shrink_make_schedule(windows, axis.out, true, &plan);
        if (plan.open <= 7 && plan.count * 5LL <= single_count * 3LL)
            return (plan.open <= 2   ? prepare_visits<2, true>
                    : plan.open == 3 ? prepare_visits<3, true>
                    : plan.open <= 5 ? prepare_visits<5, true>
                                     : prepare_visits<7, true>)(step, plan, state, err);
    }
    shrink_make_schedule(windows, axis.out, false, &plan);
    if (plan.open > 6)
        return GP_UNFIT;
    return (plan.open <= 2   ? prepare_visits<2, false>
            : plan.open <= 4 ? prepare_visits<4, false>
                             : prepare_visits<6, false>)(step, plan, state, err);
}

int shared_bytes(const gp_step *step, const shrink_state *state, int threads, int strip_float4s) {
    return (shrink_place(threads * shrink_quads(step->load.dtype), state->args.channels) +
            strip_float4s) *
               (int)sizeof(float4) +
           state->args.visit_bytes + (state->args.curve ? BYTE_VALUES * (int)sizeof(float) : 0);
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

/* Picks the block size that covers a row with the fewest threads; those that run best win near
 * ties. */
bool choose_strips(const gp_cuda *cuda, const gp_step *step, const int *starts,
                   shrink_state *state) {
    constexpr int block_sizes[] = {128, 64, SHRINK_MAX_THREADS, 32};
    constexpr int max_weights_per_thread = 24; /* binds only where x grows */
    shrink_args &args = state->args;
    const int64_t width = args.out_width;
    int64_t best = INT64_MAX;
    for (const int threads : block_sizes) {
        const int capacity = threads * shrink_quads(step->load.dtype) * QUAD / args.channels;
        if (!strips_fit(args, starts, 1, capacity))
            continue;
        const int64_t advance = capacity - args.steps * QUAD + QUAD;
        int64_t strips = gp_max((starts[width - 1] - starts[0]) / advance,
                                gp_ceil_div(width * args.steps, max_weights_per_thread * threads));
        while (!strips_fit(args, starts, (int)gp_ceil_div(width, strips), capacity))
            strips += 1 + strips / 64;
        const int pixels = (int)gp_ceil_div(width, strips);
        const int float4s = pixels * args.steps + (int)gp_ceil_div(pixels, QUAD);
        const int shared = shared_bytes(step, state, threads, float4s);
        if (shared <= cuda->shared_limit && strips * threads < best - best / 8) {
            best = strips * threads;
            state->threads = threads;
            state->shared_bytes = shared;
            args.strip_pixels = pixels;
            args.strip_float4s = float4s;
            args.strips = (int)gp_ceil_div(width, pixels);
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
    for (int64_t i = 0; i < args.steps * axis.out; i++) {
        const int64_t o = i % axis.out;
        const auto at = [&](int k) {
            return shrink_weight(axis, o, starts[o] + i / axis.out * QUAD + k) * state->x_scale;
        };
        weights[i] = make_float4(at(0), at(1), at(2), at(3));
    }
    const int rc = gp_tables_add(&state->tables, &args.starts, starts.items, axis.out, err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &args.weights, weights.items,
                                  args.steps * axis.out, err);
}

bool has_kernels(gp_dtype dtype) {
    return gp_is_native(dtype) || dtype == GP_I16;
}

void narrow(gp_step *step) {
    const gp_load &load = step->load;
    const gp_store &store = step->store;
    const bool srgb = load.srgb_white != 0.0F && load.dtype == GP_U8 && !load.alpha;
    if (!has_kernels(load.dtype) || (load.srgb_white != 0.0F && !srgb) ||
        (load.alpha && (load.alpha != 4 || load.dtype != GP_U8)))
        step->load = GP_LOAD_PLAIN;
    const bool gains_in_pixel =
        !store.gains || store.channels.count == 1 ||
        (store.channels.stride == 1 && store.channels.count == step->resample.inner);
    if (!has_kernels(store.dtype) || (store.srgb_white != 0.0F && !srgb) || store.alpha == 2 ||
        !gains_in_pixel)
        step->store = GP_STORE_PLAIN;
}

void describe(const gp_step *step, shrink_args *args) {
    const gp_resample &plan = step->resample;
    gp_frame_args_size(args, step);
    args->channels = (int)plan.inner;
    args->out_width = (int)plan.x.out;
    args->out_white = step->store.srgb_white;
    args->out_dtype = step->store.dtype;
    args->unpremultiply = step->store.alpha != 0;
    args->has_gains = step->store.gains != nullptr;
    for (int c = 0; args->has_gains && c < args->channels; c++)
        args->gains[c] = step->store.gains[c % step->store.channels.count];
}

int prepare_curve(float white, shrink_state *state, gp_error *err) {
    float curve[BYTE_VALUES];
    for (int i = 0; i < BYTE_VALUES; i++)
        curve[i] = gp_srgb_to_linear((float)i, white);
    return gp_tables_add(&state->tables, &state->args.curve, curve, BYTE_VALUES, err);
}

int prepare(const gp_cuda *cuda, const gp_step *step, void **opaque, gp_error *err) {
    const gp_resample &plan = step->resample;
    if (plan.inner > 4 || plan.x.steep || plan.y.steep || !gp_resample_fits_int(plan))
        return GP_UNFIT;
    shrink_state *state = gp_cuda_new_state<shrink_state>(&cuda->base, opaque);
    const gp_host_table<gp_range> windows(gp_max(plan.x.out, plan.y.out));
    if (!state || !windows.items)
        return GP_FAIL_MEMORY(err);
    describe(step, &state->args);

    shrink_find_windows(plan.y, windows.items);
    int rc = prepare_y(step, windows.items, state, err);
    if (rc == GP_OK && step->load.srgb_white != 0.0F)
        rc = prepare_curve(step->load.srgb_white, state, err);
    if (rc != GP_OK)
        return rc;
    shrink_find_windows(plan.x, windows.items);
    if ((rc = prepare_x(cuda, step, windows.items, state, err)) != GP_OK)
        return rc;
    return gp_cuda_resident_blocks(cuda, reinterpret_cast<const void *>(state->aligned),
                                   state->threads, state->shared_bytes, &state->resident, err);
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
    gp_frame_args_place(&args, step, frame);
    const gp_range inputs = gp_axis_needs(&step->resample.y, block.y);
    args.first_row = (uint32_t)inputs.begin;
    args.last_row = (uint32_t)inputs.end - 1;

    const unsigned quad_bytes = QUAD * gp_dtype_size(step->load.dtype);
    const bool aligned = ((uintptr_t)args.in | args.in_row_bytes) % quad_bytes == 0;
    const int64_t height = block.y.end - block.y.begin;
    const int64_t columns = (block.images.end - block.images.begin) * args.strips;
    args.band_rows = choose_band(state, columns, height);
    args.bands = (int)gp_ceil_div(height, args.band_rows);
    return gp_cuda_launch(cuda, aligned ? state->aligned : state->unaligned,
                          (unsigned)(columns * args.bands), state->threads, state->shared_bytes,
                          args, err);
}

} // namespace

const gp_resample_method gp_resample_shrink = {narrow, prepare, run};
