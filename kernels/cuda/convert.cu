/* GP_STEP_CONVERT on CUDA. */
#include "kernels/cuda/convert.cuh"

namespace {

constexpr int THREADS = 256;
constexpr int SAMPLES_PER_THREAD = 4;

__device__ float convert_sample(const gp_convert_args &args, int64_t i, float value) {
    const gp_decode &decode = args.decode;
    const gp_encode &encode = args.encode;
    const int channels = max(decode.alpha, encode.alpha);
    const int64_t alpha_index = channels ? i | (channels - 1) : -1;
    if (i != alpha_index) {
        const float alpha = channels ? gp_sample_load(decode.dtype, args.in, alpha_index) : 0.0F;
        if (decode.srgb_white != 0.0F)
            value = gp_srgb_to_linear(value, decode.srgb_white);
        if (decode.alpha)
            value *= alpha;
        if (encode.alpha)
            value = gp_unpremultiply(value, alpha);
        if (encode.srgb_white != 0.0F)
            value = gp_linear_to_srgb(value, encode.srgb_white);
    }
    return gp_apply_gain(encode, args.index + i, value);
}

__global__ void convert_kernel(const __grid_constant__ gp_convert_args args) {
    const int64_t first = (int64_t)blockIdx.x * THREADS * SAMPLES_PER_THREAD + threadIdx.x;
    float values[SAMPLES_PER_THREAD];
#pragma unroll
    for (int k = 0; k < SAMPLES_PER_THREAD; k++)
        values[k] =
            gp_sample_load(args.decode.dtype, args.in, min(first + k * THREADS, args.count - 1));
#pragma unroll
    for (int k = 0; k < SAMPLES_PER_THREAD; k++) {
        const int64_t i = first + k * THREADS;
        if (i < args.count)
            gp_sample_store(args.encode.dtype, args.out, i, convert_sample(args, i, values[k]));
    }
}

__global__ void convert_wide_kernel(const __grid_constant__ gp_convert_args args) {
    for (int k = 0; k < SAMPLES_PER_THREAD; k++) {
        const int64_t i = ((int64_t)blockIdx.x * SAMPLES_PER_THREAD + k) * THREADS + threadIdx.x;
        if (i < args.count)
            gp_sample_store_wide(args.encode.dtype, args.out, i,
                                 gp_sample_load_wide(args.decode.dtype, args.in, i));
    }
}

struct convert_state {
    gp_tables tables;
    gp_gain *gains;
};

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    convert_state *state = gp_cuda_new_state<convert_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    return gp_tables_add(&state->tables, &state->gains, step->encode.gains,
                         step->encode.channels.count, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const gp_range samples = gp_step_needs(step, work->rows);
    gp_convert_args args = {.decode = step->decode,
                            .encode = step->encode,
                            .wide = step->convert.wide,
                            .in = gp_work_input(work, step, samples.begin),
                            .out = work->out,
                            .index = samples.begin,
                            .count = samples.end - samples.begin};
    args.encode.gains = static_cast<convert_state *>(state)->gains;
    return gp_cuda_convert(reinterpret_cast<gp_cuda *>(device), args, err);
}

} // namespace

int gp_cuda_convert(const gp_cuda *cuda, const gp_convert_args &args, gp_error *err) {
    const unsigned blocks = (unsigned)gp_ceil_div(args.count, THREADS * SAMPLES_PER_THREAD);
    return gp_cuda_launch(cuda, args.wide ? convert_wide_kernel : convert_kernel, blocks, THREADS,
                          0, args, err);
}

const gp_kernel gp_convert_cuda = {prepare, run, gp_cuda_free_state};
