/* GP_STEP_RESIDUAL on CUDA. The vectors are one run of samples, whatever their width, and each
 * part of one counts as a row. */
#include "kernels/cuda/centroid/centroid_search.cuh"
#include "kernels/cuda/common/async.cuh"
#include "kernels/cuda/common/divisor.cuh"
#include "kernels/cuda/common/quads.cuh"
#include "kernels/math/centroid_search.h"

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
    gp_divisor row_units, subspaces;
    unsigned book_units;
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
    unsigned columns[count]; /* counted from the first centroid of the first book */
#pragma unroll
    for (int k = 0; k < count; k++) {
        const unsigned i = min(first + k * THREADS, args.units - 1);
        const unsigned row = gp_divide(i, args.row_units);
        columns[k] = i - row * args.row_units.value;
        columns[k] +=
            (row - gp_divide(row, args.subspaces) * args.subspaces.value) * args.book_units;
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
    const gp_quantiser &quantiser = step->residual.quantiser;
    args.row_units = gp_divisor_of(quantiser.width / Unit);
    args.subspaces = gp_divisor_of(quantiser.subspaces);
    args.book_units = (unsigned)(quantiser.count * quantiser.width / Unit);
    args.units = (unsigned)(rows * step->row_samples / Unit);
    const auto kernel = step->store.dtype == GP_F16 ? kernel_for<GP_F16, Unit>(step->load.dtype)
                                                    : kernel_for<GP_F32, Unit>(step->load.dtype);
    const int64_t blocks = gp_ceil_div(args.units, THREADS * units_per_thread<Unit>);
    return gp_cuda_launch(cuda, kernel, (unsigned)blocks, THREADS, 0, args, err);
}

struct wide_args {
    gp_residual plan;
    const double *in;
    const int32_t *ids;
    void *out;
    int64_t samples;
};

__global__ void __launch_bounds__(THREADS) wide_kernel(const __grid_constant__ wide_args args) {
    if (const int64_t i = (int64_t)blockIdx.x * THREADS + threadIdx.x; i < args.samples)
        gp_sample_store_wide(GP_F64, args.out, i,
                             gp_wide_residual(&args.plan, args.in, args.ids, i));
}

int subtract(const gp_cuda *cuda, const gp_step *step, const gp_quantiser &quantiser,
             const gp_vectors &vectors, void *out, gp_error *err) {
    if (vectors.dtype == GP_F64) {
        const wide_args args = {{quantiser, step->residual.sign},
                                reinterpret_cast<const double *>(vectors.data),
                                vectors.ids,
                                out,
                                vectors.count * step->row_samples};
        return gp_cuda_launch(cuda, wide_kernel, (unsigned)gp_ceil_div(args.samples, THREADS),
                              THREADS, 0, args, err);
    }
    const subtract_args args = {.in = vectors.data,
                                .out = static_cast<char *>(out),
                                .ids = vectors.ids,
                                .centroids = quantiser.centroids,
                                .sign = step->residual.sign};
    const bool quads = quantiser.width % QUAD == 0 &&
                       (uintptr_t)args.in % (QUAD * gp_dtype_size(step->load.dtype)) == 0 &&
                       (uintptr_t)args.out % (QUAD * gp_dtype_size(step->store.dtype)) == 0;
    return (quads ? launch<QUAD> : launch<1>)(cuda, step, args, vectors.count, err);
}

int run(gp_device *device, const gp_step *step, void *opaque, const gp_work *work, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    const gp_search_state &state = *static_cast<gp_search_state *>(opaque);
    const int64_t most = gp_min(LAUNCH_SAMPLES / step->row_samples, GP_MOST_SEARCHED);
    int rc = GP_OK;
    for (int64_t row = work->rows.begin; row < work->rows.end && rc == GP_OK; row += most) {
        const gp_vectors vectors =
            gp_work_vectors(work, step, {row, gp_min(row + most, work->rows.end)});
        if (!state.quantiser.books ||
            (rc = gp_search_run(cuda, state, vectors, GP_PACK_ONCE, err)) == GP_OK)
            rc = subtract(cuda, step, state.quantiser, vectors, gp_work_output(work, step, row),
                          err);
    }
    return rc;
}

} // namespace

const gp_kernel gp_residual_cuda = {gp_search_prepare, run, gp_cuda_free_state, gp_search_memory,
                                    gp_search_ready};
