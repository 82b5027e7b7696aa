/* GP_STEP_CONVERT on CUDA. */
#include "kernels/cuda/convert/convert.cuh"

#include "kernels/cuda/common/dispatch.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int SAMPLES_PER_THREAD = 8;

static_assert(THREADS == UINT8_MAX + 1);

/* The whole block must call this. */
GP_INLINE void adjust(const gp_convert_args &args, int64_t first,
                      float (&values)[SAMPLES_PER_THREAD]) {
    __shared__ float linear_bytes[THREADS];
    const gp_load &load = args.load;
    const gp_store &store = args.store;
    const bool tabled = load.srgb_white != 0.0F && load.dtype == GP_U8;
    if (tabled) {
        linear_bytes[threadIdx.x] = gp_srgb_to_linear((float)threadIdx.x, load.srgb_white);
        __syncthreads();
    }
    const int channels = max(load.alpha, store.alpha);
    const bool colour = channels == 0 || (~threadIdx.x & (channels - 1)) != 0;
#pragma unroll
    for (int k = 0; k < SAMPLES_PER_THREAD; k++) {
        float &value = values[k];
        const float alpha = channels ? gp_alpha_lane(value, channels) : 0.0F;
        if (colour && load.srgb_white != 0.0F)
            value = tabled ? linear_bytes[(int)value] : gp_srgb_to_linear(value, load.srgb_white);
        if (colour && load.alpha)
            value *= alpha;
        if (colour && store.alpha)
            value = gp_unpremultiply(value, alpha);
        if (colour && store.srgb_white != 0.0F)
            value = gp_linear_to_srgb(value, store.srgb_white);
        value = gp_apply_gain(store, args.index + first + k * THREADS, value);
    }
}

__global__ void convert_kernel(const __grid_constant__ gp_convert_args args) {
    const gp_load &load = args.load;
    const gp_store &store = args.store;
    const int64_t first = (int64_t)blockIdx.x * THREADS * SAMPLES_PER_THREAD + threadIdx.x;
    const int left = (int)min(args.count - first, (int64_t)THREADS * SAMPLES_PER_THREAD);
    float values[SAMPLES_PER_THREAD];
    gp_with_dtype(load.dtype, [&]<gp_dtype T>() {
#pragma unroll
        for (int k = 0; k < SAMPLES_PER_THREAD; k++)
            values[k] = k * THREADS < left ? gp_sample_load(T, args.in, first + k * THREADS) : 0.0F;
    });
    if (load.alpha || store.alpha || load.srgb_white != 0.0F || store.srgb_white != 0.0F ||
        store.gains)
        adjust(args, first, values);
    gp_with_dtype(store.dtype, [&]<gp_dtype T>() {
#pragma unroll
        for (int k = 0; k < SAMPLES_PER_THREAD; k++) {
            if (k * THREADS < left)
                gp_store_result<T>(static_cast<char *>(args.out) +
                                       (first + k * THREADS) * gp_size_of<T>,
                                   gp_canonical(values[k]));
        }
    });
}

struct convert_state {
    gp_tables tables;
    gp_gain *gains;
};

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    convert_state *state = gp_cuda_new_state<convert_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    return gp_tables_add(&state->tables, &state->gains, step->store.gains,
                         step->store.channels.count, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const gp_range samples = gp_step_needs(step, work->rows);
    gp_convert_args args = {.load = step->load,
                            .store = step->store,
                            .in = gp_work_input(work, step, samples.begin),
                            .out = work->out[0],
                            .index = samples.begin,
                            .count = samples.end - samples.begin};
    args.store.gains = static_cast<convert_state *>(state)->gains;
    return gp_cuda_convert(reinterpret_cast<gp_cuda *>(device), args, err);
}

} // namespace

int gp_cuda_convert(const gp_cuda *cuda, const gp_convert_args &args, gp_error *err) {
    const unsigned blocks = (unsigned)gp_ceil_div(args.count, THREADS * SAMPLES_PER_THREAD);
    return gp_cuda_launch(cuda, convert_kernel, blocks, THREADS, 0, args, err);
}

const gp_kernel gp_convert_cuda = {prepare, run, gp_cuda_free_state};
