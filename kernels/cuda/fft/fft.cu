/* GP_STEP_FFT on CUDA: batches of tiles are gathered into planes, transformed, multiplied by the
 * kernel's spectrum, transformed back and scattered.
 *
 * A batch takes about 400 MB at most, unless one tile is larger. A NaN goes through the transforms
 * as 0 with a mark, and is then added back tap by tap. */
#include "kernels/cuda/fft/cufft.cuh"
#include "kernels/cuda/fft/kernels.cuh"

namespace {

constexpr gp_tile_costs costs = {
    .longest_side = 1024, .most_samples = 4 << 20, .per_doubling = 0.02, .least_saving = 3 << 20};

constexpr int64_t MAX_UNITS = 1 << 15; /* fits a grid's y */

enum { PLANES, SPECTRA, MARKS }; /* in the device's scratch */

struct fft_state {
    gp_tables tables;
    gp_gain *gains;
    float *weights;
    gp_tiling tiling;
};

/* Smaller batches lose more to launches than they gain from the cache. But a step is run in parts
 * to save memory, and then waits for files anyway. */
int64_t batch_samples(const gp_step *step, gp_range rows) {
    return gp_length(rows) == step->rows ? 96 << 20 : 4 << 20;
}

/* Complex numbers in a plane's spectrum. */
int64_t points_of(const gp_cufft_batch &batch) {
    const gp_tiling &tiling = batch.tiling;
    return tiling.samples / 2 + (batch.packed ? 0 : tiling.samples / tiling.size[GP_X]);
}

int64_t mark_bytes(const gp_cufft_batch &batch) {
    return (1 + batch.planes * batch.tiling.samples / GP_MARK_BITS) * (int64_t)sizeof(uint32_t);
}

gp_cufft_batch inverse_of(gp_cufft_batch batch) {
    batch.inverse = true;
    return batch;
}

int reserve_batch(gp_cuda *cuda, const gp_cufft_batch &batch, gp_error *err) {
    gp_buffer *scratch = cuda->scratch;
    int rc =
        gp_cuda_reserve(&scratch[PLANES], batch.planes * batch.tiling.samples * sizeof(float), err);
    if (rc == GP_OK && !batch.packed)
        rc = gp_cuda_reserve(&scratch[SPECTRA],
                             batch.planes * points_of(batch) * sizeof(gp_complex), err);
    return rc < 0 ? rc : gp_cuda_reserve(&scratch[MARKS], mark_bytes(batch), err);
}

struct spectrum_order {
    gp_cufft_batch batch;
    const gp_stencil *stencil;
};

/* Divided by the points in a transform. */
int make_spectrum(gp_device *device, const void *context, gp_buffer *values, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    auto [one, stencil] = *static_cast<const spectrum_order *>(context);
    one.planes = 1;
    const gp_host_table<float> plane(one.tiling.samples);
    if (!plane.items)
        return GP_FAIL_MEMORY(err);
    const double points = (double)one.tiling.samples / (one.packed ? 2 : 1);
    gp_tiling_place_kernel(&one.tiling, stencil, 1 / points, plane.items);
    void *copy = cuda->scratch[PLANES].data;
    int rc = gp_cuda_reserve(values, points_of(one) * sizeof(gp_complex), err);
    if (rc == GP_OK)
        rc = gp_cuda_check(cudaMemcpyAsync(copy, plane.items, one.tiling.samples * sizeof(float),
                                           cudaMemcpyHostToDevice, cuda->stream),
                           "uploading a kernel", err);
    return rc < 0 ? rc : gp_cufft_run(cuda, one, copy, values->data, err);
}

/* Calls `body` with each batch of these rows, once its memory and the kernel's spectrum are there.
 */
template <class Body>
int for_batches(gp_cuda *cuda, const gp_step *step, const fft_state *state, const gp_work *work,
                gp_error *err, Body body) {
    const gp_convolve *plan = &step->convolve;
    gp_batch_args args = {};
    args.lines = gp_line_args_of(step, state->gains, work);
    args.lines.plan.passes[0].weights = state->weights;
    for (gp_range rows = work->rows; rows.begin < rows.end;) {
        const gp_box box = gp_take_box(plan->size, &rows);
        const gp_tile_cover cover = gp_fft_tiles_cover(plan, &costs, &state->tiling, &box);
        for (int i = 0; i < cover.count; i++) {
            args.grid = cover.grids[i];
            const gp_tiling &tiling = args.grid.tiling;
            const int64_t units = args.grid.total * args.lines.groups;
            const int64_t most =
                gp_clamp(batch_samples(step, work->rows) / (tiling.samples * args.lines.group), 1,
                         MAX_UNITS);
            for (args.first_unit = 0; args.first_unit < units; args.first_unit += most) {
                args.plane_count = gp_min(most, units - args.first_unit) * args.lines.group;
                const gp_cufft_batch batch = {tiling, args.plane_count, plan->packed, false};
                const spectrum_order order = {batch, plan->passes};
                const void *kernel;
                int rc = reserve_batch(cuda, batch, err);
                if (rc < 0 ||
                    (rc = gp_spectrum_cache_get(&cuda->spectrum_cache, &cuda->base, plan, &tiling,
                                                make_spectrum, &order, &kernel, err)) < 0 ||
                    (rc = body(args, batch, kernel)) < 0)
                    return rc;
            }
        }
    }
    return GP_OK;
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    fft_state *state = gp_cuda_new_state<fft_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_stencil *stencil = &step->convolve.passes[0];
    state->tiling = gp_tiling_choose(&step->convolve, &costs);
    const int rc = gp_tables_add(&state->tables, &state->gains, step->store.gains,
                                 step->store.channels.count, err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &state->weights, stencil->weights,
                                  gp_stencil_taps(stencil), err);
}

int ready(const gp_program *program, gp_range rows, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(program->device);
    const gp_work work = {.rows = rows};
    return for_batches(cuda, program->step, static_cast<fft_state *>(program->state), &work, err,
                       [&](const gp_batch_args &, const gp_cufft_batch &batch, const void *) {
                           const int status = gp_cufft_prepare(cuda, batch, err);
                           return status < 0 ? status
                                             : gp_cufft_prepare(cuda, inverse_of(batch), err);
                       });
}

/* A batch's planes, their spectra, cuFFT's work area and the marks; and the kernel's spectra. */
int64_t memory(const gp_program *program, gp_range rows) {
    const gp_convolve *plan = &program->step->convolve;
    const gp_tiling &tiling = static_cast<fft_state *>(program->state)->tiling;
    const int64_t planes = gp_min(gp_fft_tiles_most(plan, &costs, &tiling, rows) * plan->inner,
                                  gp_max(batch_samples(program->step, rows) / tiling.samples,
                                         gp_min(plan->inner, MAX_GROUP)));
    return (planes * 13 / 4 + GP_SPECTRA_PLANES) * tiling.samples * sizeof(float);
}

gp_range widen(const gp_program *program, gp_range rows) {
    return gp_fft_tiles_widen(&program->step->convolve,
                              &static_cast<fft_state *>(program->state)->tiling, rows);
}

/* Runs a kernel whose threads are the lines in this extent of each tile. */
int launch_lines(const gp_cuda *cuda, void (*kernel)(gp_batch_args), gp_batch_args args,
                 const int64_t *extent, gp_error *err) {
    const dim3 block(args.lines.tile_pixels * args.lines.group, extent[GP_Y] > LINE ? 2 : 1);
    args.strips = (unsigned)gp_ceil_div(extent[GP_X], args.lines.tile_pixels);
    args.bands = (unsigned)gp_ceil_div(extent[GP_Y], block.y * LINE);
    const dim3 grid(args.strips * args.bands * (unsigned)extent[GP_Z],
                    (unsigned)(args.plane_count / args.lines.group));
    return gp_cuda_launch(cuda, kernel, grid, block, 0, args, err);
}

int convolve_planes(gp_cuda *cuda, const gp_cufft_batch &batch, const void *kernel, gp_error *err) {
    void *planes = cuda->scratch[PLANES].data;
    void *spectra = batch.packed ? planes : cuda->scratch[SPECTRA].data;
    const gp_multiply_args args = {batch.tiling, static_cast<gp_complex *>(spectra),
                                   static_cast<const gp_complex *>(kernel), points_of(batch),
                                   batch.planes};
    const int64_t rows = batch.tiling.samples / batch.tiling.size[GP_X];
    const int64_t threads = batch.packed ? args.points / 2 + rows : args.points;
    const dim3 grid((unsigned)gp_ceil_div(threads, FFT_THREADS),
                    (unsigned)gp_ceil_div(batch.planes, PLANES_PER_THREAD));
    int rc = gp_cufft_run(cuda, batch, planes, spectra, err);
    if (rc == GP_OK)
        rc =
            gp_cuda_launch(cuda, batch.packed ? gp_multiply_packed_kernel : gp_multiply_real_kernel,
                           grid, FFT_THREADS, 0, args, err);
    return rc < 0 ? rc : gp_cufft_run(cuda, inverse_of(batch), spectra, planes, err);
}

int run_batch(gp_cuda *cuda, gp_batch_args args, const gp_cufft_batch &batch, const void *kernel,
              gp_error *err) {
    constexpr int repair_blocks_each = 4;
    args.planes = static_cast<float *>(cuda->scratch[PLANES].data);
    args.any_wild = static_cast<uint32_t *>(cuda->scratch[MARKS].data);
    args.marks = args.any_wild + 1;
    int rc = gp_cuda_check(cudaMemsetAsync(args.any_wild, 0, mark_bytes(batch), cuda->stream),
                           "clearing memory", err);
    if (rc < 0 || (rc = launch_lines(cuda, gp_gather_kernel, args, batch.tiling.size, err)) < 0 ||
        (rc = convolve_planes(cuda, batch, kernel, err)) < 0 ||
        (rc = gp_cuda_launch(cuda, gp_repair_kernel, repair_blocks_each * cuda->multiprocessors,
                             FFT_THREADS, 0, args, err)) < 0)
        return rc;
    return launch_lines(cuda, gp_scatter_kernel, args, batch.tiling.step, err);
}

int run(gp_device *device, const gp_step *step, void *state, const gp_work *work, gp_error *err) {
    gp_cuda *cuda = reinterpret_cast<gp_cuda *>(device);
    return for_batches(
        cuda, step, static_cast<fft_state *>(state), work, err,
        [&](const gp_batch_args &args, const gp_cufft_batch &batch, const void *kernel) {
            return run_batch(cuda, args, batch, kernel, err);
        });
}

} // namespace

const gp_kernel gp_fft_cuda = {prepare, run, gp_cuda_free_state, memory, ready, widen};
