/* GP_STEP_CHANNELS on CUDA. A block reads its pixels through the cache and builds their results in
 * shared memory, so that it can store 16 aligned bytes at a time whatever a pixel's size. */
#include "kernels/cuda/runtime/device.cuh"
#include "kernels/math/channels.h"

namespace {

constexpr int THREADS = 256;
constexpr int CHUNK = sizeof(uint4);
constexpr int MAX_CHANNELS = 4;

/* Stands for every type that is converted in float64. */
constexpr gp_dtype ANY = GP_DTYPE_COUNT;

template <gp_dtype T> constexpr int MAX_SAMPLE_BYTES = T == GP_U8 ? 1 : T == GP_U16 ? 2 : 8;
template <gp_dtype T> constexpr int PIXELS_PER_THREAD = 16 / MAX_SAMPLE_BYTES<T>;

struct channels_args {
    gp_channel_conversion plan;
    gp_levels background;
    gp_dtype dtype;
    int sample_bytes;
    const char *in;
    char *out;
    int64_t pixels;
};

/* Copies bytes `begin` to `end` of the tile to the same places after `out`, which is aligned. */
GP_INLINE void store_tile(char *out, const uint4 *tile, int begin, int end) {
    for (int at = threadIdx.x * CHUNK; at < end; at += THREADS * CHUNK) {
        if (at >= begin && at + CHUNK <= end) {
            *reinterpret_cast<uint4 *>(out + at) = tile[at / CHUNK];
        } else {
            for (int i = max(at, begin); i < min(at + CHUNK, end); i++)
                out[i] = reinterpret_cast<const char *>(tile)[i];
        }
    }
}

/* `From` and `To` are not used for ANY. */
template <gp_dtype T, int From, int To>
__global__ void __launch_bounds__(THREADS)
    channels_kernel(const __grid_constant__ channels_args args) {
    constexpr int most = THREADS * PIXELS_PER_THREAD<T>;
    __shared__ uint4 tile[most * To * MAX_SAMPLE_BYTES<T> / CHUNK + 1];
    const int sample_bytes = T == ANY ? args.sample_bytes : MAX_SAMPLE_BYTES<T>;
    const int64_t in_bytes = (T == ANY || From == 3 ? args.plan.stride : From) * sample_bytes;
    const int out_bytes = (T == ANY ? args.plan.to : To) * sample_bytes;
    const int64_t first = (int64_t)blockIdx.x * most;
    const int count = (int)min(args.pixels - first, (int64_t)most);
    const char *in = args.in + first * in_bytes;
    char *out = args.out + first * out_bytes;
    const int lead = (int)(reinterpret_cast<uintptr_t>(out) % CHUNK);
#pragma unroll
    for (int k = 0; k < PIXELS_PER_THREAD<T>; k++) {
        /* Repeating the last pixel needs no branch, so that all the loads can start together. */
        const int i = k * THREADS + threadIdx.x;
        const char *pixel = in + min(i, count - 1) * in_bytes;
        char *result = reinterpret_cast<char *>(tile) + lead + i * out_bytes;
        if constexpr (T == ANY)
            gp_convert_values(args.dtype, &args.plan, result, pixel);
        else
            gp_convert_levels(T, From, To, args.background, result, pixel);
    }
    __syncthreads();
    store_tile(out - lead, tile, lead, lead + count * out_bytes);
}

using kernel_type = void (*)(channels_args);

template <gp_dtype T, int From> kernel_type kernel_from(int to) {
    return to == 1   ? channels_kernel<T, From, 1>
           : to == 3 ? channels_kernel<T, From, 3>
                     : channels_kernel<T, From, 4>;
}

template <gp_dtype T> kernel_type kernel_for(const gp_channel_conversion &plan) {
    if constexpr (T == ANY)
        return channels_kernel<T, MAX_CHANNELS, MAX_CHANNELS>;
    else
        return plan.from == 1   ? kernel_from<T, 1>(plan.to)
               : plan.from == 2 ? kernel_from<T, 2>(plan.to)
               : plan.from == 3 ? kernel_from<T, 3>(plan.to)
                                : kernel_from<T, 4>(plan.to);
}

template <gp_dtype T> int launch(const gp_cuda *cuda, const channels_args &args, gp_error *err) {
    const unsigned blocks = (unsigned)gp_ceil_div(args.pixels, THREADS * PIXELS_PER_THREAD<T>);
    return gp_cuda_launch(cuda, kernel_for<T>(args.plan), blocks, THREADS, 0, args, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const gp_channel_conversion &plan = step->channels;
    const gp_dtype dtype = step->load.dtype;
    const channels_args args = {
        .plan = plan,
        .background = gp_has_levels(dtype) ? gp_background_levels(&plan) : gp_levels{},
        .dtype = dtype,
        .sample_bytes = gp_dtype_size(dtype),
        .in = static_cast<const char *>(gp_work_input(work, step, work->rows.begin * plan.stride)),
        .out = static_cast<char *>(work->out[0]),
        .pixels = gp_length(work->rows)};
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    return dtype == GP_U8    ? launch<GP_U8>(cuda, args, err)
           : dtype == GP_U16 ? launch<GP_U16>(cuda, args, err)
                             : launch<ANY>(cuda, args, err);
}

} // namespace

const gp_kernel gp_channels_cuda = {nullptr, run};
