/* GP_STEP_REMAP on CUDA. */
#include "kernels/cuda/device.cuh"

namespace {

constexpr int ROWS_PER_THREAD = 8; /* loads in flight, all sharing one column offset */

struct remap_args {
    gp_remap remap; /* in device memory */
    gp_range rows;
    int64_t row_samples;
    const void *in;
    int64_t in_first;
    void *out;
};

template <class Sample> __global__ void remap_kernel(const __grid_constant__ remap_args args) {
    const gp_remap &remap = args.remap;
    const Sample *in = static_cast<const Sample *>(args.in);
    Sample *out = static_cast<Sample *>(args.out);
    const int64_t first_group = (int64_t)blockIdx.y * blockDim.y + threadIdx.y;
    for (int64_t c = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; c < args.row_samples;
         c += (int64_t)gridDim.x * blockDim.x) {
        const int64_t column = remap.columns[c];
        for (int64_t top = args.rows.begin + first_group * ROWS_PER_THREAD; top < args.rows.end;
             top += (int64_t)gridDim.y * blockDim.y * ROWS_PER_THREAD) {
            int64_t indices[ROWS_PER_THREAD];
            Sample samples[ROWS_PER_THREAD];
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; r++) {
                indices[r] = __ldg(&remap.rows[min(top + r, args.rows.end - 1)]) + column;
                samples[r] = indices[r] >= 0 ? __ldg(&in[indices[r] - args.in_first]) : 0;
            }
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; r++) {
                if (top + r >= args.rows.end)
                    break;
                if (indices[r] < 0)
                    samples[r] = static_cast<const Sample *>(
                        remap.fill)[((top + r) * args.row_samples + c) / remap.channels.stride %
                                    remap.channels.count];
                out[(top + r - args.rows.begin) * args.row_samples + c] = samples[r];
            }
        }
    }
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
                                 host.channels.count * gp_dtype_size(step->encode.dtype), err);
    return rc;
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    const int size = gp_dtype_size(step->encode.dtype);
    const auto kernel = size == 1   ? remap_kernel<uint8_t>
                        : size == 2 ? remap_kernel<uint16_t>
                        : size == 4 ? remap_kernel<uint32_t>
                                    : remap_kernel<uint64_t>;
    const gp_row_grid shape = gp_cuda_row_grid(
        gp_ceil_div(work->rows.end - work->rows.begin, ROWS_PER_THREAD), step->row_samples);
    const remap_args args = {static_cast<remap_state *>(state)->remap,
                             work->rows,
                             step->row_samples,
                             work->in,
                             work->in_first,
                             work->out};
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), kernel, shape.grid, shape.block, 0,
                          args, err);
}

} // namespace

const gp_kernel gp_remap_cuda = {prepare, run, gp_cuda_free_state};
