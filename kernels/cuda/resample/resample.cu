/* GP_STEP_RESAMPLE on CUDA. It takes the first of these methods that fits.
 *
 * 1. pairs.cu takes up to two taps along each axis and no alpha, unless the step grows an image of
 * u8, u16, f16 or f32.
 *
 * 2. shrink.cu takes steps that filter y first, with up to 4 channels and up to 128 taps. grow.cu
 * takes steps that filter x first, with up to 6 taps.
 *
 * 3. passes.cu takes anything else.
 *
 * Every method reads and writes u8, u16, f16 and f32, and shrink and grow also premultiply 8-bit
 * RGBA. shrink takes bytes without alpha into linear light and back. A type that the method lacks,
 * and any other alpha or linear light, are converted through
 * float32 scratch memory, before or after the method runs. */
#include "kernels/cuda/resample/resample.cuh"

#include "kernels/cuda/convert/convert.cuh"

bool gp_resample_fits_int(const gp_resample &plan) {
    constexpr int64_t limit = 1 << 28;
    return gp_max(plan.x.in, plan.x.out) * plan.inner < limit &&
           gp_max(plan.y.in, plan.y.out) < limit;
}

void gp_frame_args_size(gp_frame_args *args, const gp_step *step) {
    const gp_resample &plan = step->resample;
    args->in_row_bytes = (uint32_t)(plan.x.in * plan.inner * gp_dtype_size(step->load.dtype));
    args->out_row_bytes = (uint32_t)gp_step_row_bytes(step);
    args->in_image_bytes = plan.y.in * args->in_row_bytes;
    args->out_image_bytes = plan.y.out * args->out_row_bytes;
}

void gp_frame_args_place(gp_frame_args *args, const gp_step *step, const gp_frame &frame) {
    const gp_range y = frame.block.y;
    args->in =
        static_cast<const char *>(frame.in) - step->resample.y.first[y.begin] * args->in_row_bytes;
    args->out = static_cast<char *>(frame.out) - y.begin * args->out_row_bytes;
    args->y_begin = (int)y.begin;
    args->y_end = (int)y.end;
}

namespace {

constexpr int64_t SLAB_SAMPLES = 64 << 20; /* bounds each float32 scratch buffer */

struct resample_state {
    gp_tables tables;
    gp_gain *gains;
    const gp_resample_method *method;
    void *method_state;
    gp_step core; /* what the method does; borrows the step's tables */
    bool load_first, store_last;
};

void release_method(resample_state *state) {
    if (state->method_state && state->method->release)
        state->method->release(state->method_state);
    if (state->method_state)
        gp_cuda_free_state(state->method_state);
    state->method_state = nullptr;
}

int try_method(const gp_cuda *cuda, const gp_step *step, const gp_resample_method *method,
               resample_state *state, gp_error *err) {
    release_method(state);
    state->method = method;
    state->core = *step;
    method->narrow(&state->core);
    const gp_load &load = state->core.load;
    const gp_store &store = state->core.store;
    state->load_first = load.dtype != step->load.dtype || load.alpha != step->load.alpha ||
                        load.srgb_white != step->load.srgb_white;
    state->store_last = store.dtype != step->store.dtype || store.alpha != step->store.alpha ||
                        store.srgb_white != step->store.srgb_white ||
                        store.gains != step->store.gains;
    return method->prepare(cuda, &state->core, &state->method_state, err);
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    resample_state *state = gp_cuda_new_state<resample_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const bool shrinks = step->resample.y_first;
    int rc = GP_UNFIT;
    /* Growing repays the fused kernel's staging, and so does alpha, which it premultiplies itself.
     */
    if (!step->load.alpha && (shrinks || !gp_is_native(step->load.dtype)))
        rc = try_method(cuda, step, &gp_resample_pairs, state, err);
    if (rc == GP_UNFIT)
        rc = try_method(cuda, step, shrinks ? &gp_resample_shrink : &gp_resample_grow, state, err);
    if (rc == GP_UNFIT)
        rc = try_method(cuda, step, &gp_resample_passes, state, err);
    if (rc == GP_OK && state->store_last)
        rc = gp_tables_add(&state->tables, &state->gains, step->store.gains,
                           step->store.channels.count, err);
    return rc;
}

int run_block(gp_cuda *cuda, const gp_step *step, const resample_state *state, const gp_work *work,
              const gp_block &block, gp_error *err) {
    const int64_t height = step->resample.y.out;
    const gp_range rows = {block.images.begin * height + block.y.begin,
                           (block.images.end - 1) * height + block.y.end};
    const gp_range needs = gp_step_needs(step, rows);
    const int64_t in_count = needs.end - needs.begin;
    const int64_t out_count = (rows.end - rows.begin) * step->row_samples;
    void *const out = gp_work_output(work, step, rows.begin);
    gp_frame frame = {block, gp_work_input(work, step, needs.begin), out};
    int rc = GP_OK;
    if (state->load_first) {
        gp_buffer *loaded = &cuda->scratch[0];
        if ((rc = gp_cuda_reserve(loaded, in_count * sizeof(float), err)) < 0)
            return rc;
        rc = gp_cuda_convert(
            cuda, {step->load, GP_STORE_PLAIN, frame.in, loaded->data, 0, in_count}, err);
        frame.in = loaded->data;
    }
    if (rc == GP_OK && state->store_last) {
        rc = gp_cuda_reserve(&cuda->scratch[1], out_count * sizeof(float), err);
        frame.out = cuda->scratch[1].data;
    }
    if (rc == GP_OK)
        rc = state->method->run(cuda, &state->core, state->method_state, frame, err);
    if (rc == GP_OK && state->store_last) {
        gp_store store = step->store;
        store.gains = state->gains;
        rc = gp_cuda_convert(
            cuda, {GP_LOAD_PLAIN, store, frame.out, out, rows.begin * step->row_samples, out_count},
            err);
    }
    return rc;
}

/* Output rows to do at a time: whole images where they fit. */
int64_t slab_rows(const gp_step *step, const resample_state *state) {
    if (!state->load_first && !state->store_last && !state->method->scratch_samples)
        return step->rows;
    const gp_resample &plan = step->resample;
    const int64_t rows_read = state->load_first ? gp_ceil_div(plan.y.in, plan.y.out) : 1;
    const int64_t row_cost = gp_max(plan.x.in * plan.inner * rows_read, step->row_samples);
    const int64_t rows = gp_max(SLAB_SAMPLES / row_cost, 1);
    return rows > plan.y.out ? rows - rows % plan.y.out : rows;
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    const resample_state *state = static_cast<resample_state *>(opaque);
    const int64_t slab = slab_rows(step, state);
    int rc = GP_OK;
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK;) {
        gp_range rows = {row, gp_min(row + slab, work->rows.end)};
        const gp_block block = gp_take_block(step->resample.y.out, &rows);
        rc = run_block(reinterpret_cast<gp_cuda *>(device), step, state, work, block, err);
        row = rows.begin;
    }
    return rc;
}

void release(void *opaque) {
    resample_state *state = static_cast<resample_state *>(opaque);
    release_method(state);
    gp_cuda_free_state(state);
}

int64_t memory(const gp_program *program, gp_range rows) {
    const gp_step *step = program->step;
    const resample_state *state = static_cast<resample_state *>(program->state);
    const gp_resample &plan = step->resample;
    const int64_t height = gp_min(gp_length(rows), slab_rows(step, state));
    const int64_t in_pitch = plan.x.in * plan.inner;
    const int64_t in_height = gp_min(gp_length(gp_step_needs(step, rows)) / in_pitch,
                                     height * gp_ceil_div(plan.y.in, plan.y.out) + plan.y.taps);
    int64_t samples = state->load_first ? in_height * in_pitch : 0;
    if (state->store_last)
        samples += height * step->row_samples;
    if (state->method->scratch_samples)
        samples += state->method->scratch_samples(step, in_height, height);
    return samples * sizeof(float);
}

} // namespace

const gp_kernel gp_resample_cuda = {prepare, run, release, memory};
