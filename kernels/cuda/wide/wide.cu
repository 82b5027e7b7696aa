/* The float64 steps on CUDA. A thread makes its samples straight from global memory, and leaves
 * reuse to the caches. Neighbouring threads take neighbouring samples of a row. */
#include "kernels/cuda/runtime/device.cuh"

#include "kernels/math/wide/convert.h"
#include "kernels/math/wide/convolve.h"
#include "kernels/math/wide/resample.h"
#include "kernels/math/wide/warp.h"

namespace {

constexpr int THREADS = 256;
constexpr int ROWS_PER_THREAD = 8; /* They share their place, and may share their loads. */
constexpr int64_t MAX_BLOCKS = 1 << 20;

struct wide_args {
    gp_step step; /* with its tables in device memory */
    gp_samples in[GP_MAX_PORTS];
    gp_range rows;
    void *out;
    gp_extent extent;
};

__global__ void __launch_bounds__(THREADS) convert_kernel(const __grid_constant__ wide_args args) {
    const gp_step &step = args.step;
    const int64_t first = args.rows.begin * step.row_samples;
    const int64_t count = args.rows.end * step.row_samples - first;
    for (int64_t i = (int64_t)blockIdx.x * THREADS + threadIdx.x; i < count;
         i += (int64_t)gridDim.x * THREADS)
        gp_wide_convert_sample(&step.wide_convert, args.in, first + i, step.store.dtype, args.out,
                               i);
}

/* Each of these can `make` sample `i` of the output, which lies at `place`. Some can also make a
 * strip: that sample and those below it in one slice, with the same sums and fewer loads. */
using strip = double[ROWS_PER_THREAD];

GP_INLINE void add_row(const double *weights, int taps, const double *samples, int64_t stride,
                       int64_t pitch, strip &sums) {
    for (int t = 0; t < taps; t++, samples += stride) {
        const double weight = weights[t];
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; r++)
            sums[r] = gp_wide_tap(weight, samples[r * pitch], sums[r]);
    }
}

template <bool Bilinear> struct resampler {
    GP_INLINE void make(const wide_args &args, gp_place place, int64_t i) {
        gp_sample_store_wide(
            GP_F64, args.out, i,
            gp_wide_resample_sample(&args.step.wide_resample, Bilinear, args.in, place));
    }

    /* The sums of a strip go side by side, which keeps several loads in flight. */
    GP_INLINE bool filter_one_axis(const wide_args &args, gp_place place, strip &sums) {
        const gp_wide_resample &plan = args.step.wide_resample;
        const gp_axis &x = plan.axes[GP_X];
        const gp_axis &y = plan.axes[GP_Y];
        if (plan.axes[GP_Z].first || !x.first == !y.first)
            return false;
        const int64_t pitch = x.in * plan.inner;
        const int64_t slice = place.image * plan.axes[GP_Z].in + place.at[GP_Z];
        const gp_taps across = gp_axis_taps(&x, place.at[GP_X]);
        const double *left =
            gp_wide_at(args.in, slice * y.in * pitch + across.first * plan.inner + place.channel);
        if (x.first) {
            add_row(across.weights, (int)x.taps, left + place.at[GP_Y] * pitch, plan.inner, pitch,
                    sums);
            return true;
        }
        const double *samples[ROWS_PER_THREAD];
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; r++)
            samples[r] = left + y.first[place.at[GP_Y] + r] * pitch;
        const double *weights = y.wide_weights + place.at[GP_Y] * y.taps;
        for (int t = 0; t < (int)y.taps; t++) {
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; r++)
                sums[r] = gp_wide_tap(weights[r * y.taps + t], samples[r][t * pitch], sums[r]);
        }
        return true;
    }

    GP_INLINE bool make_strip(const wide_args &args, gp_place place, strip &sums) {
        const gp_wide_resample &plan = args.step.wide_resample;
        const gp_axis &x = plan.axes[GP_X];
        const gp_axis &y = plan.axes[GP_Y];
        if (!Bilinear)
            return filter_one_axis(args, place, sums);
        const int64_t pitch = x.in * plan.inner;
        const int64_t slice = place.image * plan.axes[GP_Z].in + place.at[GP_Z];
        const double *left = gp_wide_at(
            args.in, slice * y.in * pitch + x.first[place.at[GP_X]] * plan.inner + place.channel);
        const double2 across = reinterpret_cast<const double2 *>(x.wide_weights)[place.at[GP_X]];
        const auto mix = [](double2 weights, double a, double b) {
            return gp_wide_tap(weights.y, b, gp_wide_tap(weights.x, a, 0));
        };
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; r++) {
            const double *upper = left + y.first[place.at[GP_Y] + r] * pitch;
            const double *lower = upper + pitch;
            sums[r] = mix(reinterpret_cast<const double2 *>(y.wide_weights)[place.at[GP_Y] + r],
                          mix(across, upper[0], upper[plan.inner]),
                          mix(across, lower[0], lower[plan.inner]));
        }
        return true;
    }
};

struct convolver {
    GP_INLINE void make(const wide_args &args, gp_place place, int64_t i) {
        double sum;
        gp_wide_convolve_samples(&args.step.wide_convolve, args.in, place, 1, &sum);
        gp_sample_store_wide(GP_F64, args.out, i, sum);
    }

    /* Down a column, each sample is loaded once for all the sums. */
    GP_INLINE void add_column(const double *weights, int taps, const double *samples, int64_t pitch,
                              strip &sums) {
        strip window;
#pragma unroll
        for (int r = 1; r < ROWS_PER_THREAD; r++, samples += pitch)
            window[r] = *samples;
#pragma unroll ROWS_PER_THREAD
        for (int t = 0; t < taps; t++, samples += pitch) {
            const double weight = weights[t];
#pragma unroll
            for (int r = 0; r < ROWS_PER_THREAD; r++) {
                window[r] = r + 1 < ROWS_PER_THREAD ? window[r + 1] : *samples;
                sums[r] = gp_wide_tap(weight, window[r], sums[r]);
            }
        }
    }

    /* Only where no tap needs the border. */
    GP_INLINE bool make_strip(const wide_args &args, gp_place place, strip &sums) {
        const gp_convolve &grid = args.step.wide_convolve.grid;
        const int64_t *size = grid.passes->size;
        int64_t corner = place.image;
#pragma unroll
        for (int axis = GP_Z; axis >= GP_X; axis--) {
            const int64_t first = place.at[axis] - grid.passes->before[axis];
            const int64_t reach = size[axis] + (axis == GP_Y ? ROWS_PER_THREAD - 1 : 0);
            if (first < 0 || first + reach > grid.size[axis])
                return false;
            corner = corner * grid.size[axis] + first;
        }
        const int64_t pitch = grid.size[GP_X] * grid.inner;
        const double *slice = gp_wide_at(args.in, corner * grid.inner + place.channel);
        const double *weights = args.step.wide_convolve.weights;
        for (int z = 0; z < (int)size[GP_Z]; z++, slice += grid.size[GP_Y] * pitch) {
            if (size[GP_X] == 1) {
                add_column(weights, (int)size[GP_Y], slice, pitch, sums);
                weights += size[GP_Y];
                continue;
            }
            for (int y = 0; y < (int)size[GP_Y]; y++, weights += size[GP_X])
                add_row(weights, (int)size[GP_X], slice + y * pitch, grid.inner, pitch, sums);
        }
        return true;
    }
};

template <int Axes, int Taps> struct warper {
    /* Only for two taps along two axes, where none needs the border. */
    GP_INLINE bool make_strip(const wide_args &args, gp_place place, strip &sums) {
        const gp_wide_warp &plan = args.step.wide_warp;
        gp_place last = place;
        last.at[GP_Y] += ROWS_PER_THREAD - 1;
        if (Axes != 2 || Taps != 2 || !gp_is_well_inside(&plan, place) ||
            !gp_is_well_inside(&plan, last))
            return false;
        const int inner = (int)plan.grid.inner;
        const int pitch = (int)plan.grid.in[GP_X] * inner;
        const double *image =
            gp_wide_at(args.in, place.image * plan.grid.in[GP_Y] * pitch + place.channel);
#pragma unroll
        for (int r = 0; r < ROWS_PER_THREAD; r++, place.at[GP_Y]++) {
            const double x = gp_snapped(gp_wide_product(plan.matrix[GP_X], 2, place));
            const double y = gp_snapped(gp_wide_product(plan.matrix[GP_Y], 2, place));
            const double *upper = image + ((int)y * pitch + (int)x * inner);
            const double *lower = upper + pitch;
            sums[r] = gp_mix_two(y - floor(y), gp_mix_two(x - floor(x), upper[0], upper[inner]),
                                 gp_mix_two(x - floor(x), lower[0], lower[inner]));
        }
        return true;
    }

    GP_INLINE void make(const wide_args &args, gp_place place, int64_t i) {
        gp_sample_store_wide(GP_F64, args.out, i,
                             gp_wide_warp_sample(&args.step.wide_warp, Axes, Taps, args.in, place));
    }
};

struct voter {
    GP_INLINE bool make_strip(const wide_args &args, gp_place place, strip &sums) {
        return false;
    }

    GP_INLINE void make(const wide_args &args, gp_place place, int64_t i) {
        const gp_step &step = args.step;
        gp_raw_store(step.store.dtype, args.out, i,
                     step.kind == GP_STEP_WIDE_WARP
                         ? gp_warp_vote(&step.wide_warp, args.in, place)
                         : gp_resample_vote(&step.wide_resample, args.in, place));
    }
};

template <class Maker>
__global__ void __launch_bounds__(THREADS, 2) grid_kernel(const __grid_constant__ wide_args args) {
    const int64_t width = args.step.row_samples;
    const int64_t rows = args.rows.end - args.rows.begin;
    for (int64_t top = ((int64_t)blockIdx.y * blockDim.y + threadIdx.y) * ROWS_PER_THREAD;
         top < rows; top += (int64_t)gridDim.y * blockDim.y * ROWS_PER_THREAD) {
        const int count = (int)min(rows - top, (int64_t)ROWS_PER_THREAD);
        for (int64_t column = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; column < width;
             column += (int64_t)gridDim.x * blockDim.x) {
            gp_place place = gp_place_at(&args.extent, args.rows.begin + top, column);
            strip sums = {};
            if (count == ROWS_PER_THREAD && place.at[GP_Y] + count <= args.extent.size[GP_Y] &&
                Maker::make_strip(args, place, sums)) {
#pragma unroll
                for (int r = 0; r < ROWS_PER_THREAD; r++)
                    gp_sample_store_wide(GP_F64, args.out, (top + r) * width + column, sums[r]);
                continue;
            }
#pragma unroll 1
            for (int r = 0; r < count; r++, gp_next_row(&args.extent, &place))
                Maker::make(args, place, (top + r) * width + column);
        }
    }
}

template <int Taps> auto warp_kernel_for(int axes) {
    return axes == 1   ? grid_kernel<warper<1, Taps>>
           : axes == 2 ? grid_kernel<warper<2, Taps>>
                       : grid_kernel<warper<3, Taps>>;
}

auto resample_kernel_for(const gp_wide_resample *plan) {
    return gp_is_bilinear(plan) ? grid_kernel<resampler<true>> : grid_kernel<resampler<false>>;
}

auto grid_kernel_for(const gp_step *step) {
    return gp_step_votes(step)                   ? grid_kernel<voter>
           : step->kind == GP_STEP_WIDE_RESAMPLE ? resample_kernel_for(&step->wide_resample)
           : step->kind != GP_STEP_WIDE_WARP     ? grid_kernel<convolver>
           : step->warp.taps == 2                ? warp_kernel_for<2>(step->warp.axes)
                                                 : warp_kernel_for<4>(step->warp.axes);
}

struct wide_state {
    gp_tables tables;
    gp_step step;
};

/* Replaces a table with its copy on the device. */
template <class T> int upload(wide_state *state, T **table, int64_t count, gp_error *err) {
    return gp_tables_add<T>(&state->tables, table, *table, count, err);
}

int upload_axes(wide_state *state, gp_error *err) {
    int rc = GP_OK;
    for (gp_axis &axis : state->step.wide_resample.axes) {
        if (rc == GP_OK && (rc = upload(state, &axis.first, axis.out, err)) == GP_OK)
            rc = upload(state, &axis.wide_weights, axis.out * axis.taps, err);
    }
    return rc;
}

int prepare(gp_device *device, const gp_step *host, void **opaque, gp_error *err) {
    wide_state *state = gp_cuda_new_state<wide_state>(device, opaque);
    if (!state)
        return GP_FAIL_MEMORY(err);
    gp_step &step = state->step = *host;
    switch (step.kind) {
    case GP_STEP_WIDE_CONVERT:
        return upload(state, &step.wide_convert.gains, step.wide_convert.channels.count, err);
    case GP_STEP_WIDE_RESAMPLE:
        return upload_axes(state, err);
    case GP_STEP_WIDE_WARP:
        return GP_OK;
    default:
        return upload(state, &step.wide_convolve.weights, gp_stencil_taps(step.convolve.passes),
                      err);
    }
}

wide_args args_of(void *state, const gp_work *work) {
    wide_args args = {};
    args.step = static_cast<wide_state *>(state)->step;
    args.in[0] = {args.step.load, work->in[0], work->in_first[0]};
    args.rows = work->rows;
    args.out = work->out[0];
    return args;
}

int launch(gp_device *device, void (*kernel)(wide_args), int64_t threads, const wide_args &args,
           gp_error *err) {
    const unsigned blocks = (unsigned)gp_min(gp_ceil_div(threads, THREADS), MAX_BLOCKS);
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), kernel, blocks, THREADS, 0, args,
                          err);
}

int run_convert(gp_device *device, const gp_step *step, void *state, const gp_work *work,
                gp_error *err) {
    wide_args args = args_of(state, work);
    args.in[1] = {{step->wide_convert.second_dtype}, work->in[1], work->in_first[1]};
    return launch(device, convert_kernel, gp_length(work->rows) * step->row_samples, args, err);
}

int run_grid(gp_device *device, const gp_step *step, void *state, const gp_work *work,
             gp_error *err) {
    wide_args args = args_of(state, work);
    args.extent = gp_wide_extent(step);
    const gp_row_grid shape =
        gp_cuda_tile_grid(gp_ceil_div(gp_length(work->rows), ROWS_PER_THREAD), step->row_samples);
    return gp_cuda_launch(reinterpret_cast<gp_cuda *>(device), grid_kernel_for(step), shape.grid,
                          shape.block, 0, args, err);
}

} // namespace

const gp_kernel gp_wide_convert_cuda = {prepare, run_convert, gp_cuda_free_state};
const gp_kernel gp_wide_resample_cuda = {prepare, run_grid, gp_cuda_free_state};
const gp_kernel gp_wide_convolve_cuda = {prepare, run_grid, gp_cuda_free_state};
const gp_kernel gp_wide_warp_cuda = {prepare, run_grid, gp_cuda_free_state};
