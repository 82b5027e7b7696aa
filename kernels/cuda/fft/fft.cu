/* Both kinds of FFT step on CUDA: batches of tiles are gathered into planes, transformed,
 * multiplied by the kernel's spectrum, transformed back and scattered.
 *
 * A batch takes about 400 MB at most, unless one tile is larger. A checked step that tries float32
 * flags the units that need float64. The host reads those flags once, after all the batches. */
#include "kernels/cuda/fft/cufft.cuh"
#include "kernels/cuda/fft/multiply.cuh"
#include "kernels/cuda/fft/repair.cuh"
#include "kernels/cuda/fft/wide.cuh"

extern "C" {
#include "kernels/common/fft_bounds.h"
}

namespace {

constexpr gp_tile_costs costs = {
    .longest_side = 1024, .most_samples = 4 << 20, .per_doubling = 0.02, .least_saving = 3 << 20};

constexpr int64_t MAX_UNITS = 1 << 15; /* fits a grid's y */

/* In the device's scratch. A checked step is packed and has no marks, so it reuses their buffers.
 */
enum { PLANES, SPECTRA, MARKS, UNITS = SPECTRA, MEASURES = MARKS };

struct fft_state {
    gp_tables tables;
    gp_gain *gains;
    float *weights;
    double *wide_weights;
    gp_tiling tiling;
    gp_fft_bounds bounds;
    gp_fft_way first_way;
};

/* Smaller batches lose more to launches than they gain from the cache. But a step is run in parts
 * to save memory, and then waits for files anyway. */
int64_t batch_samples(const gp_step *step, gp_range rows, bool wide) {
    return (gp_length(rows) == step->rows ? 96 << 20 : 4 << 20) / (wide ? 2 : 1);
}

/* Complex numbers in a plane's spectrum. */
int64_t points_of(const gp_cufft_batch &batch) {
    const gp_tiling &tiling = batch.tiling;
    return tiling.samples / 2 + (batch.packed ? 0 : tiling.samples / tiling.size[GP_X]);
}

int64_t real_bytes(const gp_cufft_batch &batch) {
    return batch.wide ? sizeof(double) : sizeof(float);
}

/* The marks, or the measures. */
int64_t note_bytes(const gp_cufft_batch &batch, gp_fft_way way) {
    return way == UNCHECKED
               ? (1 + batch.planes * batch.tiling.samples / GP_MARK_BITS) * sizeof(uint32_t)
               : batch.planes * sizeof(gp_plane_measures);
}

gp_cufft_batch inverse_of(gp_cufft_batch batch) {
    batch.inverse = true;
    return batch;
}

int reserve_batch(gp_cuda *cuda, const gp_cufft_batch &batch, gp_fft_way way, gp_error *err) {
    gp_buffer *scratch = cuda->scratch;
    int rc = gp_cuda_reserve(&scratch[PLANES],
                             batch.planes * batch.tiling.samples * real_bytes(batch), err);
    if (rc == GP_OK && !batch.packed)
        rc = gp_cuda_reserve(&scratch[SPECTRA],
                             batch.planes * points_of(batch) * 2 * real_bytes(batch), err);
    return rc < 0 ? rc : gp_cuda_reserve(&scratch[MARKS], note_bytes(batch, way), err);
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
    const int64_t bytes = one.tiling.samples * real_bytes(one);
    const gp_host_table<char> plane(bytes);
    if (!plane.items)
        return GP_FAIL_MEMORY(err);
    const double points = (double)one.tiling.samples / (one.packed ? 2 : 1);
    gp_tiling_place_kernel(&one.tiling, stencil, 1 / points, one.wide, plane.items);
    void *copy = cuda->scratch[PLANES].data;
    int rc = gp_cuda_reserve(values, points_of(one) * 2 * real_bytes(one), err);
    if (rc == GP_OK)
        rc = gp_cuda_check(
            cudaMemcpyAsync(copy, plane.items, bytes, cudaMemcpyHostToDevice, cuda->stream),
            "uploading a kernel", err);
    return rc < 0 ? rc : gp_cufft_run(cuda, one, copy, values->data, err);
}

/* One run of a step. */
struct fft_run {
    gp_cuda *cuda;
    const gp_step *step;
    const fft_state *state;
    const gp_work *work;
};

/* Calls `body` with the arguments that all batches share, and each cover of the run's rows. */
template <class Body> int for_covers(const fft_run &run, Body body) {
    const gp_convolve *plan = &run.step->convolve;
    gp_batch_args args = {};
    args.lines = gp_line_args_of(run.step, run.state->gains, run.work);
    args.lines.plan.passes[0].weights = run.state->weights;
    args.bounds = run.state->bounds;
    int rc = GP_OK;
    for (gp_range rows = run.work->rows; rows.begin < rows.end && rc == GP_OK;) {
        const gp_box box = gp_take_box(plan->size, &rows);
        rc = body(args, gp_fft_tiles_cover(plan, &costs, &run.state->tiling, &box));
    }
    return rc;
}

typedef int batch_action(const fft_run &run, gp_batch_args args, const gp_cufft_batch &batch,
                         const void *kernel, gp_error *err);

/* Acts on each batch of so many of a grid's units, once its memory and the kernel's spectrum are
 * there. */
int for_batches(const fft_run &run, gp_batch_args args, int64_t units, gp_fft_way way,
                batch_action *action, gp_error *err) {
    gp_cuda *cuda = run.cuda;
    const gp_convolve *plan = &run.step->convolve;
    const gp_tiling &tiling = args.grid.tiling;
    const bool wide = way == IN_FLOAT64;
    const int64_t most = gp_clamp(batch_samples(run.step, run.work->rows, wide) /
                                      (tiling.samples * args.lines.group),
                                  1, MAX_UNITS);
    for (args.first_unit = 0; args.first_unit < units;) {
        int64_t count = gp_min(most, units - args.first_unit);
        /* The data decides how many are chosen, and each size of batch needs a plan of cuFFT's. */
        while (args.chosen && (count & (count - 1)))
            count &= count - 1;
        args.plane_count = count * args.lines.group;
        const gp_cufft_batch batch = {tiling, args.plane_count, plan->packed, wide, false};
        const spectrum_order order = {batch, plan->passes};
        const void *kernel;
        int rc = reserve_batch(cuda, batch, way, err);
        if (rc < 0 ||
            (rc = gp_spectrum_cache_get(&cuda->spectrum_cache, &cuda->base, plan, &tiling, wide,
                                        make_spectrum, &order, &kernel, err)) < 0 ||
            (rc = action(run, args, batch, kernel, err)) < 0)
            return rc;
        args.first_unit += count;
    }
    return GP_OK;
}

/* The same for every unit of a cover. Any doubts lie grid after grid. */
int for_grids(const fft_run &run, gp_batch_args args, const gp_tile_cover &cover, gp_fft_way way,
              batch_action *action, gp_error *err) {
    int rc = GP_OK;
    for (int i = 0; i < cover.count && rc == GP_OK; i++) {
        args.grid = cover.grids[i];
        const int64_t units = args.grid.total * args.lines.groups;
        rc = for_batches(run, args, units, way, action, err);
        if (args.doubts)
            args.doubts += units;
    }
    return rc;
}

int prepare(gp_device *device, const gp_step *step, void **opaque, gp_error *err) {
    fft_state *state = gp_cuda_new_state<fft_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    const gp_stencil *stencil = &step->convolve.passes[0];
    state->tiling = gp_tiling_choose(&step->convolve, &costs);
    state->bounds = gp_fft_bounds_of(&step->convolve);
    state->first_way = !step->convolve.checked       ? UNCHECKED
                       : state->bounds.tries_float32 ? IN_FLOAT32
                                                     : IN_FLOAT64;
    if (step->kind == GP_STEP_WIDE_FFT)
        return gp_tables_add(&state->tables, &state->wide_weights, stencil->wide_weights,
                             gp_stencil_taps(stencil), err);
    const int rc = gp_tables_add(&state->tables, &state->gains, step->store.gains,
                                 step->store.channels.count, err);
    return rc < 0 ? rc
                  : gp_tables_add(&state->tables, &state->weights, stencil->weights,
                                  gp_stencil_taps(stencil), err);
}

int plan_transforms(const fft_run &run, gp_batch_args, const gp_cufft_batch &batch, const void *,
                    gp_error *err) {
    const int rc = gp_cufft_prepare(run.cuda, batch, err);
    return rc < 0 ? rc : gp_cufft_prepare(run.cuda, inverse_of(batch), err);
}

/* It holds a flag for each unit, and later the chosen ones. */
int reserve_units(gp_cuda *cuda, int64_t units, gp_error *err) {
    return gp_cuda_reserve(&cuda->scratch[UNITS], units * sizeof(int64_t), err);
}

int ready(const gp_program *program, gp_range rows, gp_error *err) {
    const gp_work work = {.rows = rows};
    const fft_run run = {reinterpret_cast<gp_cuda *>(program->device), program->step,
                         static_cast<fft_state *>(program->state), &work};
    return for_covers(run, [&](const gp_batch_args &args, const gp_tile_cover &cover) {
        const int rc =
            reserve_units(run.cuda, gp_tile_cover_total(&cover) * args.lines.groups, err);
        return rc < 0 ? rc
                      : for_grids(run, args, cover, run.state->first_way, plan_transforms, err);
    });
}

/* A batch's planes, their spectra, cuFFT's work area and the marks; and the kernel's spectra. A
 * plane of doubles counts twice, and has only the work area beside it. */
int64_t memory(const gp_program *program, gp_range rows) {
    const gp_convolve *plan = &program->step->convolve;
    const gp_tiling &tiling = static_cast<fft_state *>(program->state)->tiling;
    const auto planes = [&](bool wide) {
        return gp_min(gp_fft_tiles_most(plan, &costs, &tiling, rows) * plan->inner,
                      gp_max(batch_samples(program->step, rows, wide) / tiling.samples,
                             gp_min(plan->inner, MAX_GROUP)));
    };
    const int64_t batch = gp_max(planes(false) * 13 / 4, plan->checked ? planes(true) * 4 : 0);
    return (batch + GP_SPECTRA_PLANES * gp_fft_spectrum_floats(plan)) * tiling.samples *
           sizeof(float);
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

template <class Real>
int convolve_planes(gp_cuda *cuda, const gp_cufft_batch &batch, const void *kernel, gp_error *err) {
    void *planes = cuda->scratch[PLANES].data;
    void *spectra = batch.packed ? planes : cuda->scratch[SPECTRA].data;
    const gp_multiply_args<Real> args = {batch.tiling, static_cast<gp_complex<Real> *>(spectra),
                                         static_cast<const gp_complex<Real> *>(kernel),
                                         points_of(batch), batch.planes};
    const int64_t rows = batch.tiling.samples / batch.tiling.size[GP_X];
    const int64_t threads = batch.packed ? args.points / 2 + rows : args.points;
    const dim3 grid((unsigned)gp_ceil_div(threads, FFT_THREADS),
                    (unsigned)gp_ceil_div(batch.planes, PLANES_PER_THREAD));
    int rc = gp_cufft_run(cuda, batch, planes, spectra, err);
    if (rc == GP_OK)
        rc = gp_cuda_launch(
            cuda, batch.packed ? gp_multiply_packed_kernel<Real> : gp_multiply_real_kernel<Real>,
            grid, FFT_THREADS, 0, args, err);
    return rc < 0 ? rc : gp_cufft_run(cuda, inverse_of(batch), spectra, planes, err);
}

/* Puts right what the transforms could not give. */
int repair(const gp_cuda *cuda, const gp_batch_args &args, gp_fft_way way, gp_error *err) {
    constexpr int blocks_each = 4;
    if (way == IN_FLOAT32)
        return GP_OK;
    if (way == UNCHECKED)
        return gp_cuda_launch(cuda, gp_add_wild_kernel, blocks_each * cuda->multiprocessors,
                              FFT_THREADS, 0, args, err);
    const int64_t *step = args.grid.tiling.step;
    const int64_t strips = gp_ceil_div(step[GP_X], REPAIR_STRIP) * step[GP_Y] * step[GP_Z];
    const dim3 grid((unsigned)gp_ceil_div(strips, REPAIR_WARPS * STRIPS_PER_WARP),
                    (unsigned)(args.plane_count / args.lines.group), args.lines.group);
    return gp_cuda_launch(cuda, gp_repair_kernel, grid, dim3(WARP, REPAIR_WARPS), 0, args, err);
}

template <gp_fft_way Way>
int run_batch(const fft_run &run, gp_batch_args args, const gp_cufft_batch &batch,
              const void *kernel, gp_error *err) {
    gp_cuda *cuda = run.cuda;
    args.planes = cuda->scratch[PLANES].data;
    args.any_wild = static_cast<uint32_t *>(cuda->scratch[MARKS].data);
    args.marks = args.any_wild + 1;
    args.measures = static_cast<gp_plane_measures *>(cuda->scratch[MEASURES].data);
    int rc = gp_cuda_clear(cuda, cuda->scratch[MARKS].data, note_bytes(batch, Way), err);
    if (rc < 0 ||
        (rc = launch_lines(cuda, gp_gather_kernel<Way>, args, batch.tiling.size, err)) < 0 ||
        (rc = convolve_planes<gp_real_of<Way>>(cuda, batch, kernel, err)) < 0 ||
        (rc = repair(cuda, args, Way, err)) < 0)
        return rc;
    return launch_lines(cuda, gp_scatter_kernel<Way>, args, batch.tiling.step, err);
}

int run_wide_batch(const fft_run &run, gp_batch_args args, const gp_cufft_batch &batch,
                   const void *kernel, gp_error *err) {
    static_assert(sizeof(gp_wide_measures) == sizeof(gp_plane_measures));
    gp_cuda *cuda = run.cuda;
    args.planes = cuda->scratch[PLANES].data;
    gp_wide_batch_args wide = {args, run.step->wide_convolve,
                               static_cast<gp_wide_measures *>(cuda->scratch[MEASURES].data)};
    wide.plan.weights = run.state->wide_weights;
    const dim3 grid((unsigned)gp_ceil_div(batch.tiling.samples, WIDE_BLOCK_SAMPLES),
                    (unsigned)(args.plane_count / args.lines.group), args.lines.group);
    int rc = gp_cuda_clear(cuda, wide.measures, note_bytes(batch, IN_FLOAT64), err);
    if (rc < 0 ||
        (rc = gp_cuda_launch(cuda, gp_wide_gather_kernel, grid, FFT_THREADS, 0, wide, err)) < 0 ||
        (rc = gp_cuda_launch(cuda, gp_wide_scale_kernel, grid, FFT_THREADS, 0, wide, err)) < 0 ||
        (rc = convolve_planes<double>(cuda, batch, kernel, err)) < 0)
        return rc;
    return gp_cuda_launch(cuda, gp_wide_scatter_kernel, grid, FFT_THREADS, 0, wide, err);
}

/* Does a grid's units that are in doubt again, in float64. `doubts` is in host memory. */
int redo_units(const fft_run &run, gp_batch_args args, const bool *doubts, gp_error *err) {
    const int64_t units = args.grid.total * args.lines.groups;
    const gp_host_table<int64_t> chosen(units);
    if (!chosen.items)
        return GP_FAIL_MEMORY(err);
    int64_t count = 0;
    for (int64_t unit = 0; unit < units; unit++) {
        if (doubts[unit])
            chosen[count++] = unit;
    }
    int rc = GP_OK;
    if (count > 0 && count < units) {
        void *copy = run.cuda->scratch[UNITS].data;
        args.chosen = static_cast<const int64_t *>(copy);
        rc = gp_cuda_check(cudaMemcpyAsync(copy, chosen.items, count * sizeof(int64_t),
                                           cudaMemcpyHostToDevice, run.cuda->stream),
                           "uploading a list of tiles", err);
    }
    return rc < 0 ? rc : for_batches(run, args, count, IN_FLOAT64, run_batch<IN_FLOAT64>, err);
}

int try_float32(const fft_run &run, gp_batch_args args, const gp_tile_cover &cover, gp_error *err) {
    gp_cuda *cuda = run.cuda;
    const int64_t units = gp_tile_cover_total(&cover) * args.lines.groups;
    const gp_host_table<bool> doubts(units);
    int rc = doubts.items ? reserve_units(cuda, units, err) : GP_FAIL_MEMORY(err);
    args.doubts = static_cast<bool *>(cuda->scratch[UNITS].data);
    if (rc < 0 || (rc = for_grids(run, args, cover, IN_FLOAT32, run_batch<IN_FLOAT32>, err)) < 0)
        return rc;
    const cudaError_t status =
        cudaMemcpyAsync(doubts.items, args.doubts, units, cudaMemcpyDeviceToHost, cuda->stream);
    rc = gp_cuda_check(status == cudaSuccess ? cudaStreamSynchronize(cuda->stream) : status,
                       "checking an FFT", err);
    const bool *own = doubts.items;
    for (int i = 0; i < cover.count && rc == GP_OK; i++) {
        args.grid = cover.grids[i];
        rc = redo_units(run, args, own, err);
        own += args.grid.total * args.lines.groups;
    }
    return rc;
}

int run_step(gp_device *device, const gp_step *step, void *state, const gp_work *work,
             gp_error *err) {
    const fft_run run = {reinterpret_cast<gp_cuda *>(device), step, static_cast<fft_state *>(state),
                         work};
    return for_covers(run, [&](const gp_batch_args &args, const gp_tile_cover &cover) {
        const gp_fft_way way = run.state->first_way;
        if (step->kind == GP_STEP_WIDE_FFT)
            return for_grids(run, args, cover, way, run_wide_batch, err);
        return way == IN_FLOAT32
                   ? try_float32(run, args, cover, err)
                   : for_grids(run, args, cover, way,
                               way == UNCHECKED ? run_batch<UNCHECKED> : run_batch<IN_FLOAT64>,
                               err);
    });
}

} // namespace

const gp_kernel gp_fft_cuda = {prepare, run_step, gp_cuda_free_state, memory, ready, widen};
const gp_kernel gp_wide_fft_cuda = {prepare, run_step, gp_cuda_free_state, memory, ready, widen};
