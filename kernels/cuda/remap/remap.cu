/* GP_STEP_REMAP on CUDA. */
#include "kernels/cuda/runtime/device.cuh"

namespace {

constexpr int ROWS_PER_THREAD = 8; /* loads in flight for each column */

struct remap_args {
    gp_remap remap; /* in device memory */
    gp_range rows;
    int64_t row_samples;
    const void *in;
    int64_t in_first;
    void *out;
};

/* A thread takes a word's worth of columns, a block's width apart, so that narrow samples keep as
 * many bytes in flight as wide ones. */
constexpr __host__ __device__ int columns_each(int size) {
    return size < 4 ? 4 / size : 1;
}

template <class Sample>
__device__ __noinline__ Sample fill_at(const gp_remap &remap, int64_t index) {
    return static_cast<const Sample *>(
        remap.fill)[index / remap.channels.stride % remap.channels.count];
}

template <class Sample, bool Fills>
__global__ void remap_kernel(const __grid_constant__ remap_args args) {
    constexpr int across = columns_each(sizeof(Sample));
    const gp_remap &remap = args.remap;
    const Sample *in = static_cast<const Sample *>(args.in) - args.in_first;
    const int64_t first_group = (int64_t)blockIdx.y * blockDim.y + threadIdx.y;
    for (int64_t c = (int64_t)blockIdx.x * blockDim.x * across + threadIdx.x; c < args.row_samples;
         c += (int64_t)gridDim.x * blockDim.x * across) {
        /* Samples beyond an edge repeat one within it. */
        unsigned places[across];
        int64_t columns[across];
#pragma unroll
        for (int k = 0; k < across; k++) {
            places[k] = c + k * blockDim.x < args.row_samples ? k * blockDim.x : 0;
            columns[k] = __ldg(&remap.columns[c + places[k]]);
        }
        for (int64_t top = args.rows.begin + first_group * ROWS_PER_THREAD; top < args.rows.end;
             top += (int64_t)gridDim.y * blockDim.y * ROWS_PER_THREAD) {
            const int last = (int)min(args.rows.end - top, (int64_t)ROWS_PER_THREAD) - 1;
            Sample samples[ROWS_PER_THREAD][across];
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; r++) {
                const int64_t row = top + min(r, last);
                const int64_t start = __ldg(&remap.rows[row]);
#pragma unroll
                for (int k = 0; k < across; k++)
                    samples[r][k] =
                        !Fills || start + columns[k] >= 0
                            ? __ldg(in + start + columns[k])
                            : fill_at<Sample>(remap, row * args.row_samples + c + places[k]);
            }
            Sample *out =
                static_cast<Sample *>(args.out) + (top - args.rows.begin) * args.row_samples + c;
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; r++, out += args.row_samples) {
#pragma unroll
                for (int k = 0; k < across; k++) {
                    if (r <= last)
                        out[places[k]] = samples[r][k];
                }
            }
        }
    }
}

template <bool Fills> auto kernel_for(int size) {
    return size == 1   ? remap_kernel<uint8_t, Fills>
           : size == 2 ? remap_kernel<uint16_t, Fills>
           : size == 4 ? remap_kernel<uint32_t, Fills>
                       : remap_kernel<uint64_t, Fills>;
}

struct remap_state {
    gp_tables tables;
    gp_remap remap;
};

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    remap_state *state = gp_cuda_new_state<remap_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_remap &host = step->remap;
    state->remap = host;
    int rc = gp_tables_add(&state->tables, &state->remap.rows, host.rows, step->rows, err);
    if (rc == GP_OK)
        rc = gp_tables_add(&state->tables, &state->remap.columns, host.columns, step->row_samples,
                           err);
    if (rc == GP_OK && host.fill)
        rc = gp_tables_add_bytes(&state->tables, &state->remap.fill, host.fill,
                                 host.channels.count * gp_dtype_size(step->store.dtype), err);
    return rc;
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const int size = gp_dtype_size(step->store.dtype);
    const auto kernel = step->remap.fill ? kernel_for<true>(size) : kernel_for<false>(size);
    const gp_row_grid shape =
        gp_cuda_row_grid(gp_ceil_div(work->rows.end - work->rows.begin, ROWS_PER_THREAD),
                         gp_ceil_div(step->row_samples, columns_each(size)));
    const remap_args args = {static_cast<remap_state *>(state)->remap,
                             work->rows,
                             step->row_samples,
                             work->in[0],
                             work->in_first[0],
                             work->out[0]};
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), kernel, shape.grid, shape.block, 0,
                          args, err);
}

} // namespace

const gp_kernel gp_remap_cuda = {prepare, run, gp_cuda_free_state};
