/* GP_STEP_RESIDUAL on CUDA. The vectors are one run of samples, whatever their width. */
#include "kernels/cuda/centroid/centroid_search.cuh"
#include "kernels/cuda/common/async.cuh"
#include "kernels/cuda/common/divisor.cuh"
#include "kernels/cuda/common/quads.cuh"

namespace {

constexpr int THREADS = 128;
constexpr int64_t LAUNCH_SAMPLES = 1 << 30; /* so that indices fit 31 bits */
constexpr unsigned ID_LEAD = 2 << 20;       /* samples; more than the GPU has in flight */

/* A unit is a sample or a quad of them. */
struct subtract_args {
    const char *in;
    char *out;
    const int32_t *ids;
    const float *centroids;
    gp_divisor row_units;
    unsigned units;
    float sign;
};

template <int Unit> constexpr int units_per_thread = Unit == QUAD ? 3 : 4;

template <gp_dtype In, gp_dtype Out, int Unit>
__global__ void __launch_bounds__(THREADS) subtract_kernel(const subtract_args args) {
    constexpr int count = units_per_thread<Unit>;
    const unsigned first = blockIdx.x * THREADS * count + threadIdx.x;
    /* Single samples are too few in flight to hide a wait for the id and then for the centroid. */
    if (Unit == 1 && threadIdx.x == 0)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(
            args.ids + gp_divide(min(first + ID_LEAD, args.units - 1), args.row_units)));
    float4 vectors[count];
    float4 centroids[count];
    int ids[count];
    unsigned columns[count];
#pragma unroll
    for (int k = 0; k < count; k++) {
        const unsigned i = min(first + k * THREADS, args.units - 1);
        const unsigned row = gp_divide(i, args.row_units);
        columns[k] = i - row * args.row_units.value;
        ids[k] = __ldg(args.ids + row);
        if constexpr (Unit == QUAD)
            vectors[k] = gp_unpack_quad<In>(
                gp_load_aligned_quad<In>((uintptr_t)args.in + (size_t)i * QUAD * gp_size_of<In>),
                0);
        else
            vectors[k].x = gp_sample_load(In, args.in, i);
    }
#pragma unroll
    for (int k = 0; k < count; k++) {
        const size_t i = (size_t)(unsigned)max(ids[k], 0) * args.row_units.value + columns[k];
        if constexpr (Unit == QUAD)
            centroids[k] = __ldg(reinterpret_cast<const float4 *>(args.centroids) + i);
        else
            centroids[k].x = __ldg(args.centroids + i);
    }
#pragma unroll
    for (int k = 0; k < count; k++) {
        const unsigned i = first + k * THREADS;
        if (i >= args.units)
            break;
        const float f = ids[k] < 0 ? NAN : args.sign;
        const float4 &v = vectors[k];
        const float4 &c = centroids[k];
        char *out = args.out + (size_t)i * Unit * gp_size_of<Out>;
        if constexpr (Unit == QUAD)
            gp_store_quad<Out>(out, make_float4(fmaf(f, c.x, v.x), fmaf(f, c.y, v.y),
                                                fmaf(f, c.z, v.z), fmaf(f, c.w, v.w)));
        else
            gp_store_result<Out>(out, fmaf(f, c.x, v.x));
    }
}

template <gp_dtype Out, int Unit> auto kernel_for(gp_dtype in) {
    return in == GP_U8    ? subtract_kernel<GP_U8, Out, Unit>
           : in == GP_F16 ? subtract_kernel<GP_F16, Out, Unit>
                          : subtract_kernel<GP_F32, Out, Unit>;
}

template <int Unit>
int launch(const gp_cuda *cuda, const gp_step *step, subtract_args args, int64_t rows,
           gp_error *err) {
    args.row_units = gp_divisor_of(step->row_samples / Unit);
    args.units = (unsigned)rows * args.row_units.value;
    const auto kernel = step->store.dtype == GP_F16 ? kernel_for<GP_F16, Unit>(step->load.dtype)
                                                    : kernel_for<GP_F32, Unit>(step->load.dtype);
    const int64_t blocks = gp_ceil_div(args.units, THREADS * units_per_thread<Unit>);
    return gp_cuda_launch(cuda, kernel, (unsigned)blocks, THREADS, 0, args, err);
}

struct residual_state {
    gp_tables tables;
    gp_search search;
};

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    residual_state *state = gp_cuda_new_state<residual_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_codebook &host = step->residual.book;
    state->search.book = host;
    const int rc = gp_tables_add(&state->tables, &state->search.book.centroids, host.centroids,
                                 host.count * host.width, err);
    if (rc < 0 || !gp_residual_finds_ids(&step->residual))
        return rc;
    return gp_search_prepare(reinterpret_cast<gp_cuda *>(device), &state->tables, &state->search,
                             err);
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_search &search = static_cast<residual_state *>(opaque)->search;
    const int64_t width = step->row_samples;
    const int64_t most = LAUNCH_SAMPLES / width;
    int rc = gp_residual_finds_ids(&step->residual) ? gp_search_run(cuda, search, step, work, err)
                                                    : GP_OK;
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK; row += most) {
        subtract_args args = {};
        args.in = static_cast<const char *>(gp_work_input(work, step, row * width));
        args.out = static_cast<char *>(gp_work_output(work, step, row));
        args.ids = gp_work_ids(work, row);
        args.centroids = search.book.centroids;
        args.sign = step->residual.sign;
        const bool quads = width % QUAD == 0 &&
                           (uintptr_t)args.in % (QUAD * gp_dtype_size(step->load.dtype)) == 0 &&
                           (uintptr_t)args.out % (QUAD * gp_dtype_size(step->store.dtype)) == 0;
        rc = (quads ? launch<QUAD> : launch<1>)(cuda, step, args,
                                                gp_min(most, work->rows.end - row), err);
    }
    return rc;
}

int64_t memory(const gp_program *program, gp_range rows) {
    if (!gp_residual_finds_ids(&program->step->residual))
        return 0;
    const gp_search &search = static_cast<residual_state *>(program->state)->search;
    return gp_search_table_bytes(search.book) + gp_search_scratch_bytes(search, gp_length(rows));
}

int ready(const gp_program *program, gp_range rows, gp_error *err) {
    if (!gp_residual_finds_ids(&program->step->residual))
        return GP_OK;
    const gp_search &search = static_cast<residual_state *>(program->state)->search;
    return gp_cuda_reserve(reinterpret_cast<gp_cuda *>(program->device)->scratch,
                           gp_search_scratch_bytes(search, gp_length(rows)), err);
}

} // namespace

const gp_kernel gp_residual_cuda = {.prepare = prepare,
                                    .run = run,
                                    .release = gp_cuda_free_state,
                                    .memory = memory,
                                    .ready = ready};
