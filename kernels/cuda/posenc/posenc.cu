/* GP_STEP_POSENC on CUDA. A block builds a tile of rows in shared memory, so that any order of
 * columns is stored 16 bytes at a time. Rows of more than 12,288 columns do not fit, and are
 * written directly. Fourier features are a tiled matrix product in float64 (projected.cuh). */
#include "kernels/cuda/common/async.cuh"
#include "kernels/cuda/common/divisor.cuh"
#include "kernels/cuda/posenc/projected.cuh"

#include <type_traits>

namespace {

constexpr int THREADS = 128; /* at most; with more, each does too little for its set-up */
constexpr int TILE_SAMPLES = 8192;
constexpr int MAX_SHARED = 48 << 10;
constexpr int BAND_LANES = 4; /* share a channel whose bands are neighbours, and store together */

struct posenc_args : gp_projected_args {
    gp_divisor columns; /* row_samples */
    int tile_shift;     /* a tile has 1 << this many rows */
    int pitch;          /* of its rows in shared memory */
    bool quads;         /* every tile of the output starts on one */
};

/* Writes the columns that one channel of a row gives: every band, or this lane's share of them. */
template <gp_dtype T, int Lanes, class Sample>
GP_INLINE void make_channel(const posenc_args &args, int64_t row, int channel, int lane,
                            Sample *columns) {
    const auto put = [](Sample *to, float value) {
        gp_store_result<T>(reinterpret_cast<char *>(to), value);
    };
    const gp_posenc &plan = args.plan;
    double value = gp_sample_load_wide(args.in_dtype, args.in, row * plan.width + channel);
    if (plan.copy >= 0 && lane == 0)
        put(columns + plan.copy + channel, gp_canonical((float)value));
    const float offset = gp_sincos_offset(value);
    const float *weight = plan.weights + lane;
    Sample *sine = columns + plan.first + channel * plan.channel_stride + lane * plan.band_stride;
    if (plan.frequencies) {
#pragma unroll 1
        for (int k = lane; k < plan.bands; k += Lanes, sine += Lanes * plan.band_stride) {
            const uint64_t phase = gp_phase_at(value, plan.frequencies[k], plan.turns);
            const gp_sincos pair = gp_sincos_at(gp_band_angle(phase, 0), plan.weights[k], offset);
            put(sine, pair.sine);
            put(sine + plan.cosine_stride, pair.cosine);
        }
        return;
    }
#pragma unroll 1
    for (int left = plan.bands; left > 0; left -= GP_PHASE_BANDS) {
        const uint64_t phase = gp_next_phase(&value, plan.turns);
        const int count = min(left, GP_PHASE_BANDS);
#pragma unroll 2
        for (int k = lane; k < count; k += Lanes) {
            const gp_sincos pair = gp_sincos_at(gp_band_angle(phase, k), __ldg(weight), offset);
            put(sine, pair.sine);
            put(sine + plan.cosine_stride, pair.cosine);
            weight += Lanes;
            sine += Lanes * plan.band_stride;
        }
    }
}

template <gp_dtype Out>
GP_INLINE void store_tile(const posenc_args &args, const float *tile, int count, char *out) {
    const int padding = args.pitch - (int)args.columns.value;
    const int quads = args.quads ? count & -QUAD : 0;
    for (int i = threadIdx.x * QUAD; i < quads; i += blockDim.x * QUAD) {
        const float4 v =
            *reinterpret_cast<const float4 *>(tile + i + gp_divide(i, args.columns) * padding);
        gp_store_quad<Out>(out + i * gp_size_of<Out>, v);
    }
    for (int i = quads + threadIdx.x; i < count; i += blockDim.x)
        gp_store_result<Out>(out + i * gp_size_of<Out>,
                             tile[i + gp_divide(i, args.columns) * padding]);
}

template <gp_dtype Out>
__global__ void __launch_bounds__(THREADS) staged_kernel(const __grid_constant__ posenc_args args) {
    extern __shared__ __align__(16) float tile[];
    const int64_t top = (int64_t)blockIdx.x << args.tile_shift;
    const int rows = (int)min(args.rows - top, (int64_t)1 << args.tile_shift);
    for (int i = threadIdx.x; i < args.plan.channels << args.tile_shift; i += blockDim.x) {
        const int row = i & ((1 << args.tile_shift) - 1);
        if (row < rows)
            make_channel<GP_F32, 1>(args, top + row, i >> args.tile_shift, 0,
                                    tile + row * args.pitch);
    }
    __syncthreads();
    store_tile<Out>(args, tile, rows * args.columns.value,
                    args.out + top * args.columns.value * gp_size_of<Out>);
}

template <gp_dtype Out, int Lanes>
__global__ void direct_kernel(const __grid_constant__ posenc_args args) {
    using Sample = std::conditional_t<Out == GP_F16, __half, float>;
    for (int64_t row = (int64_t)blockIdx.y * blockDim.y + threadIdx.y; row < args.rows;
         row += (int64_t)gridDim.y * blockDim.y) {
        Sample *out = reinterpret_cast<Sample *>(args.out) + row * args.columns.value;
        for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
             i / Lanes < (unsigned)args.plan.channels; i += gridDim.x * blockDim.x)
            make_channel<Out, Lanes>(args, row, i / Lanes, i % Lanes, out);
    }
}

struct posenc_state {
    gp_tables tables;
    gp_posenc plan;
};

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    posenc_state *state = gp_cuda_new_state<posenc_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_posenc &host = step->posenc;
    state->plan = host;
    int rc = gp_tables_add(&state->tables, &state->plan.weights, host.weights, host.bands, err);
    if (rc == GP_OK)
        rc = gp_tables_add(&state->tables, &state->plan.frequencies, host.frequencies, host.bands,
                           err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &state->plan.projection, host.projection,
                                  (int64_t)host.width * host.channels, err);
}

int launch_staged(const gp_cuda *cuda, gp_dtype out, posenc_args args, gp_error *err) {
    while ((int64_t)args.pitch << (args.tile_shift + 1) <= TILE_SAMPLES)
        args.tile_shift++;
    args.quads = ((int64_t)args.columns.value << args.tile_shift) % QUAD == 0 &&
                 (uintptr_t)args.out % (QUAD * gp_dtype_size(out)) == 0;
    /* Each thread takes as many channels as the others. */
    const int64_t items = (int64_t)args.plan.channels << args.tile_shift;
    const int64_t rounds = gp_ceil_div(items, THREADS);
    const int64_t threads = gp_round_up(gp_ceil_div(items, rounds), WARP);
    const int64_t blocks = gp_ceil_div(args.rows, (int64_t)1 << args.tile_shift);
    return gp_cuda_launch(cuda, out == GP_F16 ? staged_kernel<GP_F16> : staged_kernel<GP_F32>,
                          (unsigned)blocks, (unsigned)threads,
                          (args.pitch << args.tile_shift) * sizeof(float), args, err);
}

template <int Lanes>
int launch_direct(const gp_cuda *cuda, gp_dtype out, const posenc_args &args, gp_error *err) {
    const gp_row_grid shape = gp_cuda_row_grid(args.rows, (int64_t)args.plan.channels * Lanes);
    return gp_cuda_launch(
        cuda, out == GP_F16 ? direct_kernel<GP_F16, Lanes> : direct_kernel<GP_F32, Lanes>,
        shape.grid, shape.block, 0, args, err);
}

int launch_projected(const gp_cuda *cuda, gp_dtype out, const gp_projected_args &args,
                     gp_error *err) {
    const int64_t blocks = gp_ceil_div(args.rows, PROJECTED_ROWS) *
                           gp_ceil_div(args.plan.channels, PROJECTED_CHANNELS);
    return gp_cuda_launch(cuda,
                          out == GP_F16 ? gp_projected_kernel<GP_F16> : gp_projected_kernel<GP_F32>,
                          (unsigned)blocks, dim3(WARP, PROJECTING_WARPS), 0, args, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_dtype out = step->store.dtype;
    posenc_args args = {};
    args.plan = static_cast<posenc_state *>(state)->plan;
    args.in_dtype = step->load.dtype;
    args.in = gp_work_input(work, step, work->rows.begin * args.plan.width);
    args.out = static_cast<char *>(work->out[0]);
    args.rows = gp_length(work->rows);
    args.row_samples = step->row_samples;
    if (args.plan.projection)
        return launch_projected(cuda, out, args, err);
    args.columns = gp_divisor_of(step->row_samples);
    /* A warp writes one column of many rows; this keeps it to four in a bank, and quads aligned. */
    args.pitch = (int)step->row_samples + (step->row_samples % (2 * QUAD) ? 0 : QUAD);
    if (args.pitch * sizeof(float) <= MAX_SHARED)
        return launch_staged(cuda, out, args, err);
    const bool shared = args.plan.band_stride < args.plan.channel_stride;
    return (shared ? launch_direct<BAND_LANES> : launch_direct<1>)(cuda, out, args, err);
}

} // namespace

const gp_kernel gp_posenc_cuda = {prepare, run, gp_cuda_free_state};
