/* The kernels around the transforms of GP_STEP_WIDE_FFT; see kernels/math/wide/fft_check.h. In each
 * grid, x covers a plane, y is the unit, and z its channel. A plane that holds a NaN or an infinity
 * is summed directly throughout. */
#ifndef GP_KERNELS_CUDA_FFT_WIDE_CUH
#define GP_KERNELS_CUDA_FFT_WIDE_CUH

#include "kernels/cuda/fft/kernels.cuh"
#include "kernels/math/wide/fft_check.h"

constexpr int WIDE_SAMPLES_PER_THREAD = 16; /* They share the work of finding the tile. */
constexpr int WIDE_BLOCK_SAMPLES = WIDE_SAMPLES_PER_THREAD * FFT_THREADS;

struct gp_wide_measures {
    unsigned long long peak; /* the bits of the greatest magnitude, with NaN above infinity */
    double squares;          /* of the scaled samples */
};

struct gp_wide_batch_args {
    gp_batch_args batch;
    gp_wide_convolve plan; /* with the weights in device memory */
    gp_wide_measures *measures;
};

struct gp_wide_plane {
    gp_tile tile;
    int64_t index, channel; /* The last group's channels may not all exist. */
    int64_t begin, end;     /* This thread takes every FFT_THREADS-th sample of these. */
    double *samples;
};

GP_INLINE gp_wide_plane gp_wide_plane_of(const gp_batch_args &args) {
    const int64_t unit = gp_unit_of(args);
    const int64_t index = (int64_t)blockIdx.y * args.lines.group + blockIdx.z;
    const int64_t first = (int64_t)blockIdx.x * WIDE_BLOCK_SAMPLES;
    const int64_t samples = args.grid.tiling.samples;
    return {gp_tile_at(&args.grid, unit / args.lines.groups),
            index,
            unit % args.lines.groups * MAX_GROUP + blockIdx.z,
            first + threadIdx.x,
            min(first + WIDE_BLOCK_SAMPLES, samples),
            static_cast<double *>(args.planes) + index * samples};
}

/* The place of the output whose first tap lies on a plane's sample `i`. Returns whether the tile
 * has that output, or with `inputs`, whether it needs that sample. */
GP_INLINE bool gp_wide_place_of(const gp_wide_batch_args &args, const gp_wide_plane &plane,
                                int64_t i, bool inputs, gp_place *place) {
    bool inside = plane.channel < args.plan.grid.inner;
    place->image = plane.tile.image;
    place->channel = plane.channel;
#pragma unroll
    for (int axis = 0; axis < GP_MAX_SPATIAL; axis++) {
        const int64_t length = args.batch.grid.tiling.size[axis]; /* a power of two */
        const int64_t at = i & (length - 1);
        const int64_t halo = inputs ? args.plan.grid.passes[0].size[axis] - 1 : 0;
        inside &= at < plane.tile.outputs[axis] + halo;
        place->at[axis] = plane.tile.first[axis] + at;
        i >>= __ffsll(length) - 1;
    }
    return inside;
}

static __global__ void __launch_bounds__(FFT_THREADS)
    gp_wide_gather_kernel(const __grid_constant__ gp_wide_batch_args args) {
    const gp_wide_plane plane = gp_wide_plane_of(args.batch);
    const int64_t *before = args.plan.grid.passes[0].before;
    unsigned long long peak = 0;
    for (int64_t i = plane.begin; i < plane.end; i += FFT_THREADS) {
        gp_place place;
        double sample = 0;
        if (gp_wide_place_of(args, plane, i, true, &place)) {
            const int64_t row =
                gp_extended_row(&args.plan.grid, place.image, place.at[GP_Y] - before[GP_Y],
                                place.at[GP_Z] - before[GP_Z]);
            sample = gp_wide_extended_sample(&args.plan, &args.batch.lines.in, row,
                                             place.at[GP_X] - before[GP_X], place.channel);
        }
        plane.samples[i] = sample;
        peak = max(peak, (unsigned long long)(__double_as_longlong(sample) & INT64_MAX));
    }
    peak = gp_reduce_channels(1, peak,
                              [](unsigned long long a, unsigned long long b) { return max(a, b); });
    if (threadIdx.x % WARP == 0)
        atomicMax(&args.measures[plane.index].peak, peak);
}

static __global__ void __launch_bounds__(FFT_THREADS)
    gp_wide_scale_kernel(const __grid_constant__ gp_wide_batch_args args) {
    const gp_wide_plane plane = gp_wide_plane_of(args.batch);
    const double peak = __longlong_as_double((long long)args.measures[plane.index].peak);
    const double scale = gp_plane_scale(peak);
    double squares = 0;
    for (int64_t i = plane.begin; i < plane.end; i += FFT_THREADS) {
        const double sample = plane.samples[i] = isfinite(peak) ? plane.samples[i] * scale : 0;
        squares = fma(sample, sample, squares);
    }
    squares = gp_reduce_channels(1, squares, [](double a, double b) { return a + b; });
    if (threadIdx.x % WARP == 0)
        atomicAdd(&args.measures[plane.index].squares, squares);
}

static __global__ void __launch_bounds__(FFT_THREADS)
    gp_wide_scatter_kernel(const __grid_constant__ gp_wide_batch_args args) {
    const gp_line_args &lines = args.batch.lines;
    const gp_convolve &grid = args.plan.grid;
    const gp_wide_plane plane = gp_wide_plane_of(args.batch);
    const gp_wide_measures measures = args.measures[plane.index];
    const double peak = __longlong_as_double((long long)measures.peak);
    const double unscale = 1 / gp_plane_scale(peak);
    const double error = gp_wide_error(&args.batch.bounds, peak, measures.squares);
    const double *results = gp_plane_output<double>(args.batch, plane.index, 0, 0, 0);
#pragma unroll 1
    for (int64_t i = plane.begin; i < plane.end; i += FFT_THREADS) {
        gp_place place;
        if (!gp_wide_place_of(args, plane, i, false, &place))
            continue;
        double sum = results[i] * unscale;
        if (!isfinite(peak) ||
            !gp_wide_settles(&args.plan, &args.batch.bounds, &lines.in, place, sum, error))
            gp_wide_convolve_samples(&args.plan, &lines.in, place, 1, &sum);
        const int64_t row =
            gp_row_index(&grid, place.image * grid.size[GP_Z] + place.at[GP_Z], place.at[GP_Y]);
        gp_sample_store_wide(GP_F64, lines.out,
                             row + place.at[GP_X] * grid.inner + place.channel - lines.out_first,
                             gp_wide_round(args.plan.quantum, sum));
    }
}

#endif
