/* One kernel for windows of at most two taps along each axis. A thread reads each output's four
 * inputs through the cache, so a shrink touches no other inputs. The kernel takes any number of
 * channels, and i16 besides the four types that every method takes. */
#include "kernels/cuda/common/dispatch.cuh"
#include "kernels/cuda/common/divisor.cuh"
#include "kernels/cuda/convert/convert.cuh"
#include "kernels/cuda/resample/resample.cuh"

namespace {

/* A thread makes a column of one band, so many samples wide. */
constexpr __host__ __device__ int band_rows(int samples) {
    return samples == 1 ? 6 : samples == QUAD ? 4 : 2;
}

struct alignas(16) tap_pair {
    unsigned places[2]; /* bytes, within an image or a row */
    float weights[2];
};

struct pairs_args : gp_frame_args {
    tap_pair *x, *y;
    gp_divisor inner, bands; /* of an image */
    unsigned row_samples, all_bands;
    gp_store store;
    int64_t first_row, height; /* of the first image in the whole output, and of each */
};

/* A quad is of aligned bytes. */
template <gp_dtype In, int N> GP_INLINE void load_samples(const char *at, float (&samples)[N]) {
    if constexpr (N == QUAD) {
        const uint32_t word = __ldg(reinterpret_cast<const uint32_t *>(at));
#pragma unroll
        for (int c = 0; c < N; c++)
            samples[c] = gp_widen<In>(__byte_perm(word, 0, 0x4440 + c));
    } else {
#pragma unroll
        for (int c = 0; c < N; c++)
            samples[c] = gp_load_widened<In>(at + c * gp_size_of<In>);
    }
}

template <gp_dtype Out, int N> GP_INLINE void store_samples(char *at, const float (&values)[N]) {
    if constexpr (N == QUAD && Out == GP_U8) {
        *reinterpret_cast<uint32_t *>(at) = gp_pack<Out>(values);
    } else if constexpr (N == QUAD && (Out == GP_F32 || Out == GP_F16)) {
        gp_store_quad<Out>(at, make_float4(values[0], values[1], values[2], values[3]));
    } else {
#pragma unroll
        for (int c = 0; c < N; c++)
            gp_store_result<Out>(at + c * gp_size_of<Out>, values[c]);
    }
}

template <gp_dtype In> GP_INLINE float mix(const tap_pair &pair, float first, float second) {
    return gp_native_tap<In>(pair.weights[1], second,
                             gp_native_tap<In>(pair.weights[0], first, 0.0F));
}

GP_INLINE tap_pair load_pair(const tap_pair *pair) {
    const uint4 words = __ldg(reinterpret_cast<const uint4 *>(pair));
    return {{words.x, words.y}, {__uint_as_float(words.z), __uint_as_float(words.w)}};
}

template <gp_dtype In, bool YFirst>
GP_INLINE float filter(const float (&near)[2][2], const tap_pair &x, const tap_pair &y) {
    return YFirst
               ? mix<In>(x, mix<In>(y, near[0][0], near[1][0]), mix<In>(y, near[0][1], near[1][1]))
               : mix<In>(y, mix<In>(x, near[0][0], near[0][1]), mix<In>(x, near[1][0], near[1][1]));
}

__device__ __noinline__ float with_gain(const gp_store &store, int64_t index, float value) {
    return gp_apply_gain(store, index, value);
}

/* N is 1, or the channels. */
template <gp_dtype In, bool YFirst, int N>
__global__ void __launch_bounds__(256, 4) pairs_kernel(const __grid_constant__ pairs_args args) {
    constexpr int ROWS = band_rows(N);
    const unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned sample = column * N;
    const unsigned band = (blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y;
    if (sample >= args.row_samples || band >= args.all_bands)
        return;
    const unsigned pixel = N > 1 ? column : gp_divide(sample, args.inner);
    const unsigned image = gp_divide(band, args.bands);
    const int top = args.y_begin + (int)(band - image * args.bands.value) * ROWS;
    const int rows = args.y_end - top;
    const tap_pair x = load_pair(args.x + pixel);
    const char *in = args.in + image * args.in_image_bytes +
                     (N > 1 ? 0 : sample - pixel * args.inner.value) * gp_size_of<In>;
    const char *columns[] = {in + x.places[0], in + x.places[1]};
    /* Or the compiler adds their parts again for each tap. */
    asm("" : "+l"(columns[0]), "+l"(columns[1]));
    __builtin_assume(__isGlobal(columns[0]) && __isGlobal(columns[1]));
    tap_pair y[ROWS];
    float near[ROWS][N][2][2];
    float values[ROWS][N];
#pragma unroll
    for (int r = 0; r < ROWS; r++)
        y[r] = load_pair(args.y + min(top + r, args.y_end - 1));
#pragma unroll
    for (int i = 0; i < ROWS * 4; i++) {
        float samples[N];
        load_samples<In>(columns[i % 2] + y[i / 4].places[i / 2 % 2], samples);
#pragma unroll
        for (int c = 0; c < N; c++)
            near[i / 4][c][i / 2 % 2][i % 2] = samples[c];
    }
#pragma unroll
    for (int i = 0; i < ROWS * N; i++)
        values[i / N][i % N] = filter<In, YFirst>(near[i / N][i % N], x, y[i / N]);
    if (args.store.gains) {
        const int64_t row = args.first_row + image * args.height + top;
#pragma unroll
        for (int i = 0; i < ROWS * N; i++)
            values[i / N][i % N] =
                with_gain(args.store, (row + i / N) * args.row_samples + sample + i % N,
                          values[i / N][i % N]);
    }
    char *row = args.out + image * args.out_image_bytes + (int64_t)top * args.out_row_bytes;
    gp_with_dtype(args.store.dtype, [&]<gp_dtype T>() {
        char *out = row + sample * gp_size_of<T>;
#pragma unroll
        for (int r = 0; r < ROWS; r++, out += args.out_row_bytes) {
            if (r < rows)
                store_samples<T>(out, values[r]);
        }
    });
}

using kernel_fn = void (*)(pairs_args);

/* Bytes are too light to be bound by memory, so a pixel's channels share their addresses. Four
 * channels also share a load. */
int thread_samples(const gp_step *step, const gp_frame &frame) {
    const int64_t inner = step->resample.inner;
    const bool aligned = (uintptr_t)frame.in % QUAD == 0 &&
                         (uintptr_t)frame.out % (QUAD * gp_dtype_size(step->store.dtype)) == 0;
    return step->load.dtype == GP_U8 && (inner == 3 || (inner == QUAD && aligned)) ? (int)inner : 1;
}

template <bool YFirst> kernel_fn kernel_for(gp_dtype in, int samples) {
    return samples == 3      ? pairs_kernel<GP_U8, YFirst, 3>
           : samples == QUAD ? pairs_kernel<GP_U8, YFirst, QUAD>
           : in == GP_U8     ? pairs_kernel<GP_U8, YFirst, 1>
           : in == GP_U16    ? pairs_kernel<GP_U16, YFirst, 1>
           : in == GP_I16    ? pairs_kernel<GP_I16, YFirst, 1>
           : in == GP_F16    ? pairs_kernel<GP_F16, YFirst, 1>
           : in == GP_F32    ? pairs_kernel<GP_F32, YFirst, 1>
                             : nullptr;
}

struct pairs_state {
    gp_tables tables;
    pairs_args args;
};

void narrow(gp_step *step) {
    if (!kernel_for<true>(step->load.dtype, 1) || step->load.alpha || step->load.srgb_white != 0.0F)
        step->load = GP_LOAD_PLAIN;
    if (step->store.alpha || step->store.srgb_white != 0.0F)
        step->store = GP_STORE_PLAIN;
}

int add_axis(gp_tables *tables, tap_pair **copy, const gp_axis &axis, int64_t unit, float scale,
             gp_error *err) {
    const gp_host_table<tap_pair> pairs(axis.out);
    if (!pairs.items)
        return GP_FAIL_MEMORY(err);
    for (int64_t o = 0; o < axis.out; o++) {
        for (int64_t t = 0; t < 2; t++) {
            pairs[o].places[t] = (unsigned)((axis.first[o] + gp_min(t, axis.taps - 1)) * unit);
            pairs[o].weights[t] = t < axis.taps ? axis.weights[o * axis.taps + t] * scale : 0.0F;
        }
    }
    return gp_tables_add(tables, copy, pairs.items, axis.out, err);
}

int prepare(const gp_cuda *cuda, const gp_step *step, void **opaque, gp_error *err) {
    const gp_resample &plan = step->resample;
    if (gp_max(plan.x.taps, plan.y.taps) > 2 || plan.x.steep || plan.y.steep ||
        !gp_resample_fits_int(plan) || step->rows >= 1 << 30 ||
        plan.y.in * plan.x.in * plan.inner * gp_dtype_size(step->load.dtype) > UINT32_MAX)
        return GP_UNFIT;
    pairs_state *state = gp_cuda_new_state<pairs_state>(&cuda->base, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    pairs_args &args = state->args;
    gp_frame_args_size(&args, step);
    args.inner = gp_divisor_of(plan.inner);
    args.row_samples = (unsigned)step->row_samples;
    args.height = plan.y.out;
    args.store = step->store;
    const gp_dtype in = step->load.dtype;
    const float scales[] = {gp_first_pass_scale(in), gp_second_pass_scale(in)};
    int rc = add_axis(&state->tables, &args.x, plan.x, plan.inner * gp_dtype_size(in),
                      scales[plan.y_first], err);
    if (rc == GP_OK)
        rc = add_axis(&state->tables, &args.y, plan.y, args.in_row_bytes, scales[!plan.y_first],
                      err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &args.store.gains, step->store.gains,
                                  step->store.channels.count, err);
}

int run(gp_cuda *cuda, const gp_step *step, const void *opaque, const gp_frame &frame,
        gp_error *err) {
    const gp_block &block = frame.block;
    const int samples = thread_samples(step, frame);
    const int64_t columns = step->row_samples / samples;
    pairs_args args = static_cast<const pairs_state *>(opaque)->args;
    gp_frame_args_place(&args, step, frame);
    args.bands = gp_divisor_of(gp_ceil_div(gp_length(block.y), band_rows(samples)));
    args.all_bands = (unsigned)gp_length(block.images) * args.bands.value;
    args.first_row = block.images.begin * args.height;
    gp_row_grid shape = gp_cuda_row_grid(args.all_bands, columns);
    shape.grid.x = (unsigned)gp_ceil_div(columns, shape.block.x);
    shape.grid.z = (unsigned)gp_ceil_div(args.all_bands, (int64_t)shape.grid.y * shape.block.y);
    const auto kernels = step->resample.y_first ? kernel_for<true> : kernel_for<false>;
    return gp_cuda_launch(cuda, kernels(step->load.dtype, samples), shape.grid, shape.block, 0,
                          args, err);
}

} // namespace

const gp_resample_method gp_resample_pairs = {narrow, prepare, run};
